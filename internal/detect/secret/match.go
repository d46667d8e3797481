package secret

import (
	"cmp"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// match is a secret that a more exact rule may yet claim.
type match struct {
	shape      *shape
	start, end int
}

// release returns the pending matches that start before the given offset, less
// those that another with the same start makes redundant.
func (s *stream) release(before int) []detect.Finding {
	if len(s.pending) == 0 {
		return nil
	}
	slices.SortFunc(s.pending, func(a, b match) int {
		if a.start != b.start {
			return a.start - b.start
		}
		return cmp.Or(b.end-a.end, cmp.Compare(b.shape.rank, a.shape.rank),
			b.shape.rule.precedence-a.shape.rule.precedence, b.shape.severity.Rank()-a.shape.severity.Rank())
	})
	ready, _ := slices.BinarySearchFunc(s.pending, before, func(m match, at int) int { return m.start - at })
	found, first := slices.Grow([]detect.Finding(nil), ready), 0
	for n, m := range s.pending[:ready] {
		if m.start != s.pending[first].start {
			first = n
		}
		if !slices.ContainsFunc(s.pending[first:n], m.yieldsTo) {
			found = append(found, detect.Finding{
				Type: detect.Secret, Kind: m.shape.rule.kind, Severity: m.shape.severity,
				Score: m.shape.rank.score(), Start: m.start, End: m.end,
			})
		}
	}
	s.pending = slices.Delete(s.pending, 0, ready)
	return found
}

// yieldsTo reports whether other, which covers m, says all that m does.
func (m match) yieldsTo(other match) bool {
	a, b := m.shape, other.shape
	return b.rank > a.rank || b.rule.kind == a.rule.kind || a.rank == byContext && b.severity.Rank() > a.severity.Rank()
}
