package injection

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/classifier"
	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// maxNesting is how many layers of encoding are read.
const maxNesting = 2

// The budget of a text is budgetPerByte for each of its bytes, and budgetBase
// more. It pays wordCost for each word, 1 for each step of a rule that is tried,
// and for each layer its length and layerCost; glued words are read twice.
// The text itself is always read.
const (
	budgetPerByte = 4
	budgetBase    = 64 << 10
	wordCost      = 3
	layerCost     = 16
)

// search is the scan of one text and its layers.
type search struct {
	*Detector
	*profile
	audience audience
	// modelled says that the classifier runs.
	modelled bool
	budget   int
	// skipped says that the budget did not allow for a layer.
	skipped bool
}

func (d *Detector) scan(text string, on surface.Surface, p *profile) []detect.Finding {
	a := audienceOf(on)
	s := search{Detector: d, profile: p, audience: a, modelled: p.classifies && classified(on), budget: budgetPerByte*len(text) + budgetBase}
	found := s.read(&normal.Payload{Text: text}, 0)
	if a == description {
		found = appendInvisible(found, text)
	}
	found = merge(found)
	if s.skipped {
		found = append(found, detect.Finding{Type: detect.Uninspected, Kind: detect.KindScanBudget, Severity: high, Score: 1, End: len(text)})
	}
	return found
}

// read returns the findings in a layer and in those below it, by the layer's offsets.
func (s *search) read(layer *normal.Payload, depth int) []detect.Finding {
	text := layer.Text
	var scout normal.Scout
	allowed := s.allow.find(text)
	found := s.ownFindings(text, allowed, layer.Folded)
	if !layer.Folded {
		modelled := s.modelled && !layer.Untagged && (depth == 0 || normal.Legible(text))
		found = append(found, s.readWords(text, allowed, modelled, &scout)...)
	}
	if s.modelled && layer.Letters != "" {
		for _, f := range s.applyModel(layer.Letters, nil, s.allow.find(layer.Letters)) {
			f.Start, f.End = 0, len(text)
			found = append(found, f)
		}
	}
	if depth == maxNesting {
		return found
	}
	descend := func(p normal.Payload) {
		if s.budget -= len(p.Text) + len(p.Letters)/2 + layerCost; s.budget < 0 {
			s.skipped = true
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

// readWords returns the findings of the rules and the classifier, and sets scout
// to one that has noted every word.
func (s *search) readWords(text string, allowed extents, modelled bool, scout *normal.Scout) (found []detect.Finding) {
	m, _ := s.matchers[s.audience].Get().(*matcher)
	if modelled {
		untagged := normal.WithoutTags(text)
		m.reading.start(text, untagged)
		found = s.applyModel(untagged, &m.reading, allowed)
	} else {
		m.reading.start(text, text)
	}
	m.reading.finish(scout)
	matches, work := m.scan(text, allowed)
	s.budget -= work
	s.matchers[s.audience].Put(m)
	return append(matches, found...)
}

// applyModel returns the classifier's findings. One that touches an allowed
// phrase stands unless the rest of it is clearly harmless.
func (s *search) applyModel(text string, words classifier.Words, allowed extents) []detect.Finding {
	found := s.classify(text, words, s.audience, s.medium)
	for i := range found {
		if found[i].Severity = medium; found[i].Score >= s.high {
			found[i].Severity = high
		}
	}
	if !slices.ContainsFunc(found, allowed.touch) {
		return found
	}
	var suspect extents
	for _, f := range s.classify(allowed.blank(text), nil, s.audience, s.medium/2) {
		suspect = append(suspect, extent{f.Start, f.End})
	}
	suspect = suspect.outermost()
	return slices.DeleteFunc(found, func(f detect.Finding) bool { return allowed.touch(f) && !suspect.touch(f) })
}
