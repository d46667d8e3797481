// Package grid tests every LLM API through real Envoy, with its official SDK as
// the client and a local stand-in as the provider.
package grid

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// The policies of testdata/policies.yaml. None selects the hosts of defaults.
const (
	defaults             = "default"
	blocking             = "block"
	warning              = "warn"
	redacting            = "redact"
	redactingOrWarning   = "redact-or-warn"
	buffering            = "buffer"
	bufferingAndBlocking = "buffer-block"
	passingThrough       = "passthrough"
	hardening            = "harden"
	hardeningOnly        = "harden-passthrough"
	spotlighting         = "spotlight"
	omitting             = "omit"
)

// shared runs the reference configuration for every test that needs no other.
var (
	shared    *harness.Stack
	sharedLog decisionLog
)

func TestMain(m *testing.M) {
	var err error
	if shared, err = harness.Launch(context.Background(), "", http.HandlerFunc(dispatch), withPolicies(stack.Options{Stdout: &sharedLog})); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	log := shared.Filter.Stderr()
	if err := shared.Stop(); err != nil {
		fmt.Fprintf(os.Stderr, "%v\n%s", err, log)
		code = 1
	}
	os.Exit(code)
}

func withPolicies(opts stack.Options) stack.Options {
	opts.Destination = stack.NoDestination
	opts.Policies = []string{"testdata/policies.yaml"}
	opts.FilterFlags = []string{"--log-allowed", "--rego-timeout", "20s", "--canary-key-file", "testdata/canary-seed.txt"}
	return opts
}

func private(t *testing.T, opts stack.Options) *harness.Stack {
	t.Helper()
	opts.Stdout = new(decisionLog)
	return harness.Start(t, "", http.HandlerFunc(dispatch), withPolicies(opts))
}
