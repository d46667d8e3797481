package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// seams remembers the texts that a model reads as going on in the next part: all
// that the user has said, and the tool results since anyone last spoke.
type seams struct{ said, results []scan.Text }

// examine finds the injections that p completes. They count against p alone, so
// that a later turn never changes the edit of an earlier one.
func (s *seams) examine(t *trial, p *flaggedPart) {
	var earlier *[]scan.Text
	switch on := p.part.Surface; {
	case on == surface.Assistant:
		s.results = s.results[:0]
		return
	case !isContent(p.part):
		return
	case on == surface.User:
		earlier, s.results = &s.said, s.results[:0]
	case on == surface.ToolResult:
		earlier = &s.results
	default:
		return
	}
	for i := range t.cases {
		c := &t.cases[i]
		found, err := c.boundScanner.ScanSeam(*earlier, &p.text, p.part.Surface)
		c.fail(decision.CauseDetector, err)
		for _, f := range found {
			p.hits = append(p.hits, hit{f, c, t.observeMatch(c, p.part, f, passage{text: p.text.String()})})
		}
	}
	if len(*earlier) == scan.SeamTexts {
		*earlier = slices.Delete(*earlier, 0, 1)
	}
	*earlier = append(*earlier, new(p.text))
}

// isContent tells a message's text from the names and settings around it.
func isContent(p *wire.Part) bool {
	if p.Result || p.Encoded {
		return true
	}
	switch string(p.Value.Name().Bytes()) {
	case "", "text", "content", "data", "input", "prompt":
		return p.Value.Kind() == jsondoc.String
	default:
		return false
	}
}
