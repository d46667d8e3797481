//go:build conformance

// Package conformance runs other people's MCP programs through Envoy and the filter.
// `make conformance` installs them.
package conformance

import (
	"bytes"
	"encoding/json"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// patience turns a hang into a failure.
const patience = 2 * time.Minute

func installed(t *testing.T, path string) string {
	root, err := stack.Root()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(root, ".tools", path)
}

// command returns a program that ends with the test. It has an empty environment,
// since one tool of server-everything prints it.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), installed(t, program), args...)
	cmd.Env = []string{}
	return cmd
}

func npmPackage(t *testing.T, path string) string {
	return installed(t, "conformance/node_modules/@modelcontextprotocol/"+path)
}

func freeAddress(t *testing.T) string {
	address, release, err := stack.ReserveAddress()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return address
}

// serve starts a server, and returns its URL once it listens on address.
func serve(t *testing.T, cmd *exec.Cmd, address string) string {
	var log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; `make conformance` installs it", err)
	}
	t.Cleanup(func() {
		if err := cmd.Wait(); t.Failed() {
			t.Logf("The server ended with %v. Its log:\n%s", err, &log)
		}
	})
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			return "http://" + address
		}
	}
	t.Fatal("the server does not listen")
	return ""
}

// guarded puts Envoy and the filter, with the default policy, in front of upstream.
func guarded(t *testing.T, upstream string) *stack.Stack {
	s, err := stack.Start(t.Context(), stack.Options{Upstream: upstream, FilterFlags: []string{"--log-allowed", "--rego-timeout", "20s"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// wantNoFalseFinding checks that the filter decided on at least minimum messages, and
// found nothing in them but media and what excused names.
func wantNoFalseFinding(t *testing.T, s *stack.Stack, minimum int, excused func(decision.Finding) bool) {
	lines, err := s.Decisions()
	if err != nil || len(lines) < minimum {
		t.Errorf("the filter made %d decisions, want at least %d (error: %v)", len(lines), minimum, err)
	}
	for _, line := range lines {
		var record decision.Record
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		}
		for _, policy := range record.Policies {
			if policy.Failure != nil {
				t.Errorf("failure: %s", line)
			}
			for _, f := range policy.Findings {
				if isMedia := f.Kind == "image" || f.Kind == "audio" || f.Kind == "file"; !isMedia && !excused(f) {
					t.Errorf("false finding: %s", line)
				}
			}
		}
	}
	t.Logf("the filter decided on %d messages", len(lines))
}
