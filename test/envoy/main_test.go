// Package envoy tests the filter's contract with Envoy, through the real binaries of both.
package envoy

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// The policies of testdata/policies.yaml. None selects the hosts of defaults.
const (
	defaults   = "default"
	auditing   = "audit"
	warning    = "warn"
	redacting  = "redact"
	blocking   = "block"
	tunnelling = "websocket"
	ignoring   = "ignore"
)

var (
	enforcingModes = []stack.Mode{stack.Duplex, stack.Buffered, stack.Streamed, stack.StreamedResponse}
	readingModes   = []stack.Mode{stack.Duplex, stack.Buffered, stack.Streamed, stack.StreamedResponse, stack.Observability}
	// unbufferedModes are those in which Envoy streams a request, or lets the filter ask for that.
	unbufferedModes = []stack.Mode{stack.Duplex, stack.Buffered, stack.Streamed, stack.Observability}
)

// holdsReplyHeaders reports whether the filter can still change a reply's status
// once it has seen the body.
func holdsReplyHeaders(mode stack.Mode) bool { return mode == stack.Duplex || mode == stack.Buffered }

// launches maps each shared stack's name to the function that returns it.
var launches sync.Map

type launch = func() (*harness.Stack, error)

func TestMain(m *testing.M) {
	code := m.Run()
	for name, running := range launches.Range {
		s, err := running.(launch)()
		if err != nil {
			continue // Its tests have said why.
		}
		log := s.Filter.Stderr()
		if err := s.Stop(); err != nil {
			fmt.Fprintf(os.Stderr, "stack %s: %v\n%s", name, err, log)
			code = 1
		}
	}
	os.Exit(code)
}

func withTestPolicies(opts stack.Options) stack.Options {
	opts.Destination = stack.NoDestination
	opts.Policies = append(opts.Policies, "testdata/policies.yaml")
	opts.FilterFlags = append([]string{"--log-allowed", "--rego-timeout", "20s"}, opts.FilterFlags...)
	return opts
}

// shared returns the stack of that name, which it starts on first use.
func shared(t *testing.T, name string, opts stack.Options) *harness.Stack {
	t.Helper()
	running, _ := launches.LoadOrStore(name, sync.OnceValues(func() (*harness.Stack, error) {
		return harness.Launch(context.WithoutCancel(t.Context()), "", http.HandlerFunc(dispatch), withTestPolicies(opts))
	}))
	s, err := running.(launch)()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func inMode(t *testing.T, mode stack.Mode) *harness.Stack {
	t.Helper()
	return shared(t, string(mode), stack.Options{Mode: mode})
}

// private returns a stack for a test that stops it, or reads its totals.
func private(t *testing.T, opts stack.Options) *harness.Stack {
	t.Helper()
	return harness.Start(t, "", http.HandlerFunc(dispatch), withTestPolicies(opts))
}

func eachMode(t *testing.T, modes []stack.Mode, test func(t *testing.T, mode stack.Mode)) {
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}
