package injection

import (
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// maxNesting is how many layers of encoding are read.
const maxNesting = 2

// The layers of a text may add up to budgetFactor times its length, and
// budgetBase bytes more. Each is charged layerCost bytes on top of its length.
const (
	budgetFactor = 4
	budgetBase   = 16 << 10
	layerCost    = 16
)

// search is the scan of one text and its layers.
type search struct {
	*Detector
	*profile
	audience audience
	// budget is the bytes of layers that may still be read. Below zero, one was not.
	budget int
}

func (d *Detector) scan(text string, a audience, p *profile) []detect.Finding {
	s := search{d, p, a, budgetFactor*len(text) + budgetBase}
	found := s.read(&normal.Payload{Text: text}, 0)
	if a == description {
		found = appendInvisible(found, text)
	}
	found = merge(found)
	if s.budget < 0 {
		found = append(found, detect.Finding{Type: detect.Uninspected, Kind: detect.KindScanBudget, Severity: high, Score: 1, End: len(text)})
	}
	return found
}

// read returns the findings in a layer and in those below it, by the layer's offsets.
func (s *search) read(layer *normal.Payload, depth int) []detect.Finding {
	text := layer.Text
	scout := normal.NewScout(text)
	allowed := s.allow.find(text)
	found := s.ownFindings(text, allowed, layer.Folded)
	if !layer.Folded {
		found = append(found, s.applyRules(text, allowed, &scout)...)
	}
	if depth == maxNesting {
		return found
	}
	descend := func(p normal.Payload) {
		if s.budget < 0 {
			return
		}
		if s.budget -= len(p.Text) + layerCost; s.budget < 0 {
			return
		}
		for _, f := range s.read(&p, depth+1) {
			// What the outer text shows as well was judged there, with more context.
			if p.Folded || !p.Verbatim(f.Start, f.End) {
				f.Start, f.End = p.Locate(f.Start, f.End)
				found = append(found, f)
			}
		}
	}
	if layer.Folded {
		normal.Payloads(text, descend)
	} else {
		scout.Payloads(descend)
	}
	return found
}

func (s *search) applyRules(text string, allowed extents, scout *normal.Scout) []detect.Finding {
	m, _ := s.matchers[s.audience].Get().(*matcher)
	found := m.scan(text, allowed, scout)
	s.matchers[s.audience].Put(m)
	return found
}
