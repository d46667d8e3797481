package main

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// A demo that passed whatever the filter did would show nothing.
func TestOnlyTheCleanCallPassesWithoutTheFilter(t *testing.T) {
	echo, err := stack.Build(t.Context(), "./internal/dev/echofilter")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	s, err := newStage(t.Context(), &out, echo)
	if err != nil {
		t.Fatal(err)
	}
	if err := playAll(t.Context(), s); err == nil {
		t.Error("the demo passed")
	}
	if err := s.close(); err != nil {
		t.Error(err)
	}
	// Each must fail on its own check, not on the way to it.
	if got, want := strings.Count(out.String(), "FAILED      expected: "), len(scenes)-1; got != want {
		t.Errorf("%d scenes failed a check, want %d:\n%s", got, want, &out)
	}
}
