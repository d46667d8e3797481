// Command extproc is the ShieldMesh filter: an Envoy external processor that guards
// LLM and MCP traffic.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// A second signal ends the process without draining.
	context.AfterFunc(ctx, stop)
	// A closed standard output costs decisions, which are counted, but not traffic.
	signal.Ignore(syscall.SIGPIPE)
	go manageMemory(ctx)
	if err := newCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "extproc:", err)
		os.Exit(1)
	}
}
