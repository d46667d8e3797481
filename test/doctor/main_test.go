// Package doctor_test runs shieldctl doctor against real Envoy, with each fault that it should name.
package doctor_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// site is a stack before a provider that has been given no key.
type site struct {
	*harness.Stack
	bodyBytes atomic.Int64
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, _ := io.Copy(io.Discard, r.Body)
	s.bodyBytes.Add(n)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = io.WriteString(w, `{"error":{"message":"no key"}}`)
}

func newSite(t *testing.T, spec string, opts stack.Options) *site {
	t.Helper()
	s := new(site)
	s.Stack = harness.Start(t, harness.Policy(spec), s, opts)
	return s
}

func fileWith(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Must(t, os.WriteFile(path, content, 0o600))
	return path
}

type diagnosis struct {
	Inspected bool
	ID        string
	Checks    []struct{ Status, Name, Detail, Fix string }
	Next      []string

	exit int
	text string
}

// doctor runs the command with no environment but env, so that it finds no cluster, pod or proxy of its own.
func doctor(t *testing.T, env []string, args ...string) diagnosis {
	t.Helper()
	binary, err := stack.Build(t.Context(), "./cmd/shieldctl")
	harness.Must(t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"doctor", "-o", "json"}, args...)...)
	cmd.Env, cmd.Stderr = append([]string{"HOME=" + t.TempDir()}, env...), &stderr
	out, _ := cmd.Output()
	d := diagnosis{exit: cmd.ProcessState.ExitCode(), text: string(out)}
	if err := json.Unmarshal(out, &d); err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return d
}

// want checks all that failed or warned, each as "status name".
func (d diagnosis) want(t *testing.T, inspected bool, faults ...string) {
	t.Helper()
	var got []string
	for _, c := range d.Checks {
		if c.Status == "failed" || c.Status == "warning" {
			got = append(got, c.Status+" "+c.Name)
		}
	}
	exit := 0
	if strings.Contains(strings.Join(faults, " "), "failed") {
		exit = 1
	}
	if d.Inspected != inspected || d.exit != exit || !slices.Equal(slices.Compact(got), faults) || len(faults) > 0 && !strings.Contains(d.text, `"fix"`) {
		t.Errorf("want inspected %t and %q, got exit %d and %s", inspected, faults, d.exit, d.text)
	}
}
