// Demo sends real requests through Envoy and the filter to a stand-in provider
// and an MCP server, and checks what comes back.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// A scene shows one behaviour, and fails unless it happened.
type scene struct {
	title string
	play  func(context.Context, *stage) error
}

var scenes = []scene{
	{"A clean call passes untouched", cleanCall},
	{"A prompt injection is blocked", blockedInjection},
	{"A key is redacted in mid-stream", redactedKey},
	{"A poisoned MCP result is refused", poisonedResult},
	{"An MCP rug pull is caught", rugPull},
	{"An injection that got through cannot send mail", refusedFlow},
	{"Your own Rego rule applies", ownRule},
}

const sceneTimeout = 30 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) error {
	fmt.Fprintln(out, "Starting Envoy and the filter. The first run builds one and downloads the other.")
	s, err := newStage(ctx, out, "")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n  agent ⇄ Envoy (%s) ⇄ stand-in provider, MCP server\n            ⇅\n        ShieldMesh\n", s.stack.URL)
	if err := errors.Join(playAll(ctx, s), s.close()); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nAll %d scenes passed. `make run` puts the same stack in front of your own agent.\n", len(scenes))
	return nil
}

func playAll(ctx context.Context, s *stage) error {
	failed := 0
	for i, scene := range scenes {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		fmt.Fprintf(s.out, "\n%d. %s\n", i+1, scene.title)
		if err := s.play(ctx, scene); err != nil {
			failed++
			s.show("FAILED", err.Error())
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d scenes failed. The filter's log:\n%s", failed, len(scenes), s.stack.Filter.Stderr())
	}
	return nil
}
