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

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Detector finds secrets. It is immutable, and safe for concurrent use.
type Detector struct {
	trigger *trigger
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
	return &Detector{trigger: trigger}, nil
}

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
