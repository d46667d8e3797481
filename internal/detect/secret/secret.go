// Package secret finds credentials in text, whole or as it streams.
//
// The rules are those of betterleaks, adapted to prose. Each is compiled to
// shapes: chains of byte runs that match without backtracking. One automaton,
// the trigger, reads every byte and says where a shape is worth an attempt: at
// a vendor's prefix, or at the value of an assignment. Scan is a stream with a
// single write, so the two cannot disagree.
package secret

import (
	"fmt"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Detector finds secrets. It is immutable, and safe for concurrent use.
type Detector struct {
	trigger *trigger
	kinds   []string
}

// New compiles the rules. Call it once and share the result.
func New() (*Detector, error) {
	rules, err := loadRules()
	if err != nil {
		return nil, fmt.Errorf("load secret rules: %w", err)
	}
	trigger, err := newTrigger(rules)
	if err != nil {
		return nil, fmt.Errorf("compile secret rules: %w", err)
	}
	kinds := make([]string, len(rules))
	for i, r := range rules {
		kinds[i] = r.kind
	}
	slices.Sort(kinds)
	return &Detector{trigger: trigger, kinds: slices.Compact(kinds)}, nil
}

// Kinds returns every kind of finding that d can report, sorted.
func (d *Detector) Kinds() []string { return slices.Clone(d.kinds) }

// Scan returns the secrets in text. They are the same on every surface.
func (d *Detector) Scan(text string, _ surface.Surface) []detect.Finding {
	s := stream{trigger: d.trigger, state: d.trigger.start}
	s.read(text, true)
	return s.release(len(text))
}

// NewStream starts one text.
func (d *Detector) NewStream(surface.Surface) detect.Stream {
	return &stream{trigger: d.trigger, state: d.trigger.start}
}
