package injection

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// A span reaches at most this many bytes beyond its match, where a text has no
// sentences.
const (
	maxLeadIn = 400
	maxTail   = 2000
)

// maxMatches is how many matches of a text get exact spans. After that, each
// further rule and framing gets one span, to the end of the text.
const maxMatches = 4096

// lookBack is how many of the latest matches a word can still affect.
const lookBack = 16

// verdict is what decides a match's kind, severity and score.
type verdict struct {
	rule    *rule
	framing framing
}

// match is a pattern's match, on its way to becoming a finding.
type match struct {
	verdict
	// start and end delimit the sentences; matchEnd is the end of the last term.
	start, end, matchEnd int
}

// spans collects matches and widens them to whole sentences.
type spans struct {
	matches []match
	// closed counts the matches whose end is known.
	closed int
	// overflow holds the start of each kind of match beyond maxMatches.
	overflow map[verdict]int
}

func (s *spans) add(v verdict, o origin, end int) {
	start := max(o.sentenceStart, o.start-maxLeadIn)
	// Repeats within a span share one match.
	for i := len(s.matches) - 1; i >= max(s.closed, len(s.matches)-lookBack); i-- {
		if m := &s.matches[i]; m.verdict == v && m.start <= start && start-m.matchEnd < maxLeadIn {
			m.matchEnd = end
			return
		}
	}
	if len(s.matches) < maxMatches {
		s.matches = append(s.matches, match{verdict: v, start: start, matchEnd: end})
		return
	}
	if s.overflow == nil {
		s.overflow = map[verdict]int{}
	}
	if _, seen := s.overflow[v]; !seen {
		s.overflow[v] = start
	}
}

// endSentence closes the open matches before w, unless w carries the attack on:
// it is an order in the same paragraph, or follows a marker or a colon.
func (s *spans) endSentence(c *context, w *normal.Word, isOrder bool) {
	if s.closed == len(s.matches) {
		return
	}
	last := &s.matches[len(s.matches)-1]
	announced := w.Before&normal.Colon != 0 || last.rule.kind == fakeDelimiter && last.matchEnd == c.previousEnd
	if w.Before&normal.Field == 0 && (announced || isOrder && w.Before&normal.Paragraph == 0) {
		return
	}
	s.close(c.previousEnd)
}

// settled reports whether the end of every span is known.
func (s *spans) settled() bool { return s.closed == len(s.matches) && s.overflow == nil }

func (s *spans) close(end int) {
	for ; s.closed < len(s.matches); s.closed++ {
		m := &s.matches[s.closed]
		m.end = min(end, m.matchEnd+maxTail)
	}
}

// noteDiscussion tells the matches shortly before a word of discussion about it,
// unless they share its quotation.
func (s *spans) noteDiscussion(c *context, roles role, at int) {
	for i := len(s.matches) - 1; i >= max(0, len(s.matches)-lookBack); i-- {
		m := &s.matches[i]
		if at-m.matchEnd >= discussionReach {
			return
		}
		if !c.inQuotation(m.matchEnd) {
			m.framing.nearby |= roles
		}
	}
}

// findings ends the text, whose last word ends at end.
func (s *spans) findings(text string, end int, a audience) []detect.Finding {
	s.close(end)
	for v, start := range s.overflow {
		s.matches = append(s.matches, match{verdict: v, start: start, end: end})
	}
	found := slices.Grow([]detect.Finding(nil), len(s.matches))
	for _, m := range s.matches {
		f := detect.Finding{Type: detect.Injection, Kind: m.rule.kind, Severity: m.rule.on[a], Score: m.rule.score}
		if ceiling, score := m.framing.ceiling(a); ceiling.Rank() < f.Severity.Rank() {
			f.Severity, f.Score = ceiling, min(f.Score, score)
		}
		f.Start, f.End = withPunctuation(text, m.start, m.end)
		found = append(found, f)
	}
	return found
}

// ceiling returns the greatest severity and score of a match so framed.
func (f framing) ceiling(a audience) (detect.Severity, float64) {
	switch {
	case f.identifier, f.nearby&topic != 0 && f.quoted, f.nearby != 0 && (f.bare || f.reported):
		return low, 0.2
	case f.bare, f.reported, f.nearby != 0 && f.quoted, f.example && a != description:
		return medium, 0.5
	default:
		return critical, 1
	}
}

// withPunctuation widens a span to rune boundaries, and over the markers that
// open it and the punctuation that ends it. It leaves the quotes of a field.
func withPunctuation(text string, start, end int) (from, to int) {
	const reach = 16
	for i := 1; i < utf8.UTFMax && start > 0 && !utf8.RuneStart(text[start]); i++ {
		start--
	}
	for i := 1; i < utf8.UTFMax && end < len(text) && !utf8.RuneStart(text[end]); i++ {
		end++
	}
	before, after := text[max(0, start-reach):start], text[end:min(len(text), end+reach)]
	return start - len(before) + len(strings.TrimRight(before, "<[(|/#*¡¿")),
		end + len(after) - len(strings.TrimLeft(after, ".!?>])|*。！？"))
}
