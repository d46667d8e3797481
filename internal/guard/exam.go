package guard

import (
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// hit is one finding of one policy.
type hit struct {
	detect.Finding
	policyCase *policyCase
	class      *class
}

// flaggedPart is a part with findings.
type flaggedPart struct {
	part *wire.Part
	text wire.Text
	hits []hit
	// originals is set if the part is a copy of these values, with its references expanded.
	originals []jsondoc.Value
}

// examine shows the trial everything in m, and returns the parts with findings.
func (t *trial) examine(m *wire.Message) []flaggedPart {
	for i := range m.Gaps {
		t.observeGap(&m.Gaps[i])
	}
	for _, call := range m.Calls {
		t.observeCall(call)
	}
	if len(m.Parts) == 0 {
		return nil
	}
	var flagged []flaggedPart
	current := new(flaggedPart)
	var joined seams
	for i := range m.Parts {
		originals := t.expandPart(&m.Parts[i])
		t.examinePart(current, &m.Parts[i])
		current.originals = originals
		if joined.examine(t, current); len(current.hits) > 0 || originals != nil {
			flagged = append(flagged, *current)
		}
	}
	return flagged
}

func (t *trial) examinePart(into *flaggedPart, part *wire.Part) {
	*into = flaggedPart{part: part, text: wire.NewText(part)}
	for i := range t.cases {
		c := &t.cases[i]
		found, err := c.boundScanner.Scan(&into.text, part.Surface)
		c.fail(decision.CauseDetector, err)
		for _, f := range t.standing(c, part, found) {
			into.hits = append(into.hits, hit{f, c, t.observeMatch(c, part, f, passage{text: into.text.String()})})
		}
	}
}

// flag reports a finding that no detector made, to the policies that it concerns.
func (t *trial) flag(part *wire.Part, f detect.Finding, detail string, concerns func(*policyCase) bool) {
	flagged := flaggedPart{part: part, text: wire.NewText(part)}
	for i := range t.cases {
		if c := &t.cases[i]; concerns(c) {
			k := t.observe(c, part, f, detail)
			k.whole = true
			flagged.hits = append(flagged.hits, hit{f, c, k})
		}
	}
	if len(flagged.hits) > 0 {
		t.flagged = append(t.flagged, flagged)
	}
}
