package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// stage is what the scenes share: the stack, what stands behind it, and the output.
type stage struct {
	out        io.Writer
	stack      *stack.Stack
	model      *model
	billing    *billing
	upstream   *httptest.Server
	policyFile string
}

// newStage starts everything. An empty filterBinary is the real filter.
func newStage(ctx context.Context, out io.Writer, filterBinary string) (*stage, error) {
	root, err := stack.Root()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, "internal", "dev", "demo")
	s := &stage{out: out, model: new(model), billing: newBilling(), policyFile: filepath.Join(dir, "policy.yaml")}

	mux := http.NewServeMux()
	mux.Handle(provider.ChatPath, s.model)
	mux.Handle(mcpPath, overHTTP(ticketServer()))
	mux.Handle(billingPath, overHTTP(s.billing.server))
	s.upstream = httptest.NewServer(mux)

	s.stack, err = stack.Start(ctx, stack.Options{
		Upstream: s.upstream.URL, Destination: "demo.test", FilterBinary: filterBinary,
		Policies: []string{s.policyFile, filepath.Join(dir, "pin.yaml")},
	})
	if err != nil {
		s.upstream.Close()
		return nil, err
	}
	return s, nil
}

func (s *stage) close() error {
	defer s.upstream.Close()
	return s.stack.Stop()
}

func (s *stage) play(ctx context.Context, scene scene) error {
	ctx, cancel := context.WithTimeout(ctx, sceneTimeout)
	defer cancel()
	return scene.play(ctx, s)
}

const (
	labelWidth = 12
	textWidth  = 84
)

// show prints text beside a label, wrapped at spaces.
func (s *stage) show(label, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		for {
			cut := len(line)
			if cut > textWidth {
				if space := strings.LastIndexByte(line[:textWidth], ' '); space > 0 {
					cut = space
				}
			}
			fmt.Fprintln(s.out, strings.TrimRight(fmt.Sprintf("   %-*s%s", labelWidth, label, line[:cut]), " "))
			label = ""
			if cut == len(line) {
				break
			}
			line = line[cut+1:]
		}
	}
}

// confirm prints a claim if it holds, and otherwise returns it as an error.
func (s *stage) confirm(holds bool, claim string) error {
	if !holds {
		return fmt.Errorf("expected: %s", claim)
	}
	s.show("ok", claim)
	return nil
}
