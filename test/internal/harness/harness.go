// Package harness gives a test real Envoy and the filter in front of its handler.
//
//	s := harness.Start(t, harness.Policy("mode: Audit"), handler, stack.Options{Mode: stack.Buffered})
//	reply, err := http.Post(s.URL+"/v1/chat/completions", "application/json", body)
//	record := s.Decision(t, reply.Header.Get("x-shield-decision-id"))
package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// Stack is a running stack with its upstream.
type Stack struct {
	*stack.Stack

	// PolicyFile holds the policy text. The filter reloads it when it changes.
	PolicyFile string

	upstream *httptest.Server
	dir      string
}

// Policy returns the manifest of a ShieldPolicy named "test". spec is its YAML,
// not indented.
func Policy(spec string) string {
	return "apiVersion: shieldmesh.io/v1alpha1\nkind: ShieldPolicy\nmetadata: {name: test}\nspec:\n  " +
		strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  ") + "\n"
}

// Must ends the test if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Start runs a stack until the test ends, and shows its logs if the test fails.
// policy is the text of a policy file; with none, the default policy applies.
func Start(tb testing.TB, policy string, upstream http.Handler, opts stack.Options) *Stack {
	tb.Helper()
	s, err := Launch(tb.Context(), policy, upstream, opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Log(s.Logs())
		}
		if err := s.Stop(); err != nil {
			tb.Error(err)
		}
	})
	return s
}

// Launch is [Start] for a stack that outlives one test. The caller stops it.
func Launch(ctx context.Context, policy string, upstream http.Handler, opts stack.Options) (*Stack, error) {
	dir, err := os.MkdirTemp("", "harness")
	if err != nil {
		return nil, err
	}
	s := &Stack{upstream: httptest.NewServer(upstream), dir: dir}
	opts.Upstream = s.upstream.URL
	if policy != "" {
		s.PolicyFile = filepath.Join(dir, "policy.yaml")
		opts.Policies = append([]string{s.PolicyFile}, opts.Policies...)
		err = s.SetPolicy(policy)
	}
	if err == nil {
		s.Stack, err = stack.Start(ctx, opts)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

// Stop ends the stack and the upstream. It fails if Envoy or the filter had crashed.
func (s *Stack) Stop() error {
	defer s.release()
	return s.Stack.Stop()
}

func (s *Stack) release() {
	s.upstream.CloseClientConnections()
	s.upstream.Close()
	_ = os.RemoveAll(s.dir)
}

// SetPolicy replaces the policy file in one step. It does not wait for the reload.
func (s *Stack) SetPolicy(policy string) error {
	draft := s.PolicyFile + ".draft"
	if err := os.WriteFile(draft, []byte(policy), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, s.PolicyFile)
}

// Decision waits for the first decision whose line contains all of texts.
func (s *Stack) Decision(tb testing.TB, texts ...string) decision.Record {
	tb.Helper()
	line, err := s.AwaitDecision(tb.Context(), texts...)
	if err != nil {
		tb.Fatal(err)
	}
	var record decision.Record
	if err := json.Unmarshal(line, &record); err != nil {
		tb.Fatal(err)
	}
	return record
}

// Logs returns what Envoy and the filter have logged, and the last decisions.
func (s *Stack) Logs() string {
	const shown = 10
	var logs strings.Builder
	fmt.Fprintf(&logs, "Envoy's log:\n%s", s.Envoy.Stderr())
	if s.Filter != nil {
		fmt.Fprintf(&logs, "The filter's log:\n%sThe last decisions:\n", s.Filter.Stderr())
		decisions, _ := s.Decisions()
		for _, line := range decisions[max(0, len(decisions)-shown):] {
			fmt.Fprintf(&logs, "%s\n", line)
		}
	}
	return logs.String()
}
