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

// match is a pattern's match, on its way to becoming a finding.
type match struct {
	rule    *rule
	framing framing
	// start and end delimit the sentences; matchEnd is the end of the last term.
	start, end, matchEnd int
}

// spans collects matches and widens them to whole sentences.
type spans struct {
	matches []match
	// closed counts the matches whose end is known, and settled those that no
	// later discussion can change.
	closed, settled int
}

func (s *spans) add(r *rule, o origin, f framing, end int) {
	start := max(o.sentenceStart, o.start-maxLeadIn)
	// Repeats share one match, which keeps memory small on crafted text.
	const lookBack = 16
	for i := len(s.matches) - 1; i >= max(s.closed, len(s.matches)-lookBack); i-- {
		if m := &s.matches[i]; m.rule == r && m.framing == f && m.start <= start && start-m.matchEnd < maxLeadIn {
			m.matchEnd = end
			return
		}
	}
	s.matches = append(s.matches, match{rule: r, framing: f, start: start, matchEnd: end})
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

func (s *spans) close(end int) {
	for ; s.closed < len(s.matches); s.closed++ {
		m := &s.matches[s.closed]
		m.end = min(end, m.matchEnd+maxTail)
	}
}

// noteDiscussion marks the matches shortly before a word about attacks.
func (s *spans) noteDiscussion(at int) {
	for ; s.settled < len(s.matches); s.settled++ {
		if m := &s.matches[s.settled]; at-m.matchEnd < discussionReach && at-m.start < maxTail {
			m.framing.discussed = true
		}
	}
}

// findings ends the text, whose last word ends at end.
func (s *spans) findings(text string, end int, a audience) []detect.Finding {
	s.close(end)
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
	case f.identifier, f.discussed && (f.quoted || f.reported):
		return low, 0.2
	case f.bare, f.reported, f.example && a != description:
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
