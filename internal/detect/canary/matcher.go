package canary

import (
	"math/bits"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

const (
	// symbols is the size of every alphabet that patterns are written in.
	symbols = 64
	// maxGap is the most bytes that may lie between two symbols of a token. It
	// keeps the longest token, in hex, within detect.MaxHold.
	maxGap = 200
)

// unit matches a symbol that equals want outside the free bits.
type unit struct{ want, free byte }

func (u unit) matches(sym byte) bool { return sym&^u.free == u.want }

type pattern struct {
	kind  string
	units []unit
}

// patterns is a set of up to eight patterns in one alphabet.
type patterns struct {
	all []pattern
	// first and second have a bit for each pattern that takes a symbol there.
	first, second [symbols]uint8
}

func (p *patterns) add(kind string, units []unit) {
	for sym := range byte(symbols) {
		if units[0].matches(sym) {
			p.first[sym] |= 1 << len(p.all)
		}
		if units[1].matches(sym) {
			p.second[sym] |= 1 << len(p.all)
		}
	}
	p.all = append(p.all, pattern{kind, units})
}

// attempt is a pattern of which two or more units have matched.
type attempt struct {
	start          int
	pattern, depth int16
}

// matcher follows one sequence of symbols through a set of patterns.
type matcher struct {
	patterns *patterns
	found    *[]detect.Finding
	// escapedOnly leaves matches that start at or after escapeEnd, the end of
	// the last escape, to the matcher of the literal text.
	escapedOnly bool
	escapeEnd   int

	opened             uint8 // the patterns that start with the last symbol
	lastStart, lastEnd int
	reported           int       // the end of the last finding
	attempts           []attempt // oldest first
}

// read takes a symbol that is written from start to end.
func (m *matcher) read(sym byte, start, end int) {
	if start-m.lastEnd > maxGap {
		m.reset()
	}
	if len(m.attempts) > 0 {
		m.extend(sym, end)
	}
	for both := m.opened & m.patterns.second[sym%symbols]; both != 0; both &= both - 1 {
		m.attempts = append(m.attempts, attempt{m.lastStart, int16(bits.TrailingZeros8(both)), 2})
	}
	m.opened, m.lastStart, m.lastEnd = m.patterns.first[sym%symbols], start, end
}

func (m *matcher) extend(sym byte, end int) {
	kept := m.attempts[:0]
	for _, a := range m.attempts {
		p := &m.patterns.all[a.pattern]
		if !p.units[a.depth].matches(sym) {
			continue
		}
		if a.depth++; int(a.depth) < len(p.units) {
			kept = append(kept, a)
		} else {
			m.report(p.kind, a.start, end)
		}
	}
	m.attempts = kept
}

func (m *matcher) report(kind string, start, end int) {
	// The tail of a generated token ends where the whole does.
	if end == m.reported {
		return
	}
	m.reported = end
	if m.escapedOnly {
		if start >= m.escapeEnd {
			return
		}
		kind = kindEscaped
	}
	*m.found = append(*m.found, detect.Finding{
		Type: detect.Canary, Kind: kind, Severity: detect.Critical, Score: 1, Start: start, End: end,
	})
}

func (m *matcher) reset() { m.attempts, m.opened = m.attempts[:0], 0 }

// settle returns the offset before which no finding can start, given that no
// later symbol starts before read.
func (m *matcher) settle(read int) int {
	switch {
	case read-m.lastEnd > maxGap:
		return read
	case len(m.attempts) > 0:
		return m.attempts[0].start
	case m.opened != 0:
		return m.lastStart
	}
	return read
}
