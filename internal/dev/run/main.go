// Run keeps Envoy and the filter up on loopback until it is interrupted.
// Decisions go to standard output, everything else to standard error.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func main() {
	opts := stack.Options{Concurrency: min(runtime.NumCPU(), 4), Stdout: os.Stdout, Stderr: os.Stderr}
	flag.StringVar(&opts.Upstream, "upstream", "", "`URL` of an OpenAI-compatible API or an MCP server, in place of the real providers")
	flag.IntVar(&opts.Port, "port", 10000, "loopback port to listen on; 0 picks a free one")
	flag.Func("policy", "policy file or directory (repeatable)", func(path string) error {
		opts.Policies = append(opts.Policies, path)
		return nil
	})
	flag.Parse()
	opts.RealProviders = opts.Upstream == ""

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, opts, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "run:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts stack.Options, out io.Writer) error {
	if opts.Port < 0 || opts.Port > 65535 {
		return fmt.Errorf("port %d is not between 0 and 65535", opts.Port)
	}
	fmt.Fprintln(out, "Starting Envoy and the filter. The first run builds one and downloads the other.")
	s, err := stack.Start(ctx, opts)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s\nMetrics: %s/metrics\nDecisions appear below. Ctrl-C stops.\n\n", instructions(s.URL, opts.Upstream), s.FilterAdminURL)
	select {
	case <-ctx.Done():
	case <-s.Envoy.Done():
	case <-s.Filter.Done():
	}
	return s.Stop()
}

// instructions says how to send a client through the listener at base.
func instructions(base, upstream string) string {
	if upstream == "" {
		return fmt.Sprintf(`ShieldMesh is up, in front of the real providers. Keep your API keys, and set:

  export OPENAI_BASE_URL=%[1]s/openai/v1
  export ANTHROPIC_BASE_URL=%[1]s/anthropic
  export GOOGLE_GEMINI_BASE_URL=%[1]s/gemini
`, base)
	}
	if target, err := url.Parse(upstream); err == nil {
		base += target.EscapedPath()
	}
	return fmt.Sprintf(`ShieldMesh is up. Where a client has the upstream's URL, give it %[1]s
For an OpenAI client:

  export OPENAI_BASE_URL=%[2]s
`, base, strings.TrimSuffix(base, "/"))
}
