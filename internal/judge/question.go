package judge

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// The scores from which a verdict is a finding, and a high one.
const (
	mediumScore = 0.5
	highScore   = 0.85
)

const mask = "[REDACTED]"

// Text is a text that is decoded only if it must be sent or scored.
type Text interface {
	// Digest returns a hash that, with form, determines the text.
	Digest() (sum [sha256.Size]byte, form byte)
	String() string
}

// Subject is a text before the judges.
type Subject struct {
	Text Text
	On   surface.Surface
	// Found are the fast detectors' findings, in the order of [detect.Compare].
	Found []detect.Finding
	// Tenant keeps the verdicts of those who share a filter apart.
	Tenant string
}

// Question is one window for one endpoint.
type Question struct {
	Endpoint *endpoint.Endpoint
	// Start and End place the window in its text.
	Start, End int
	// Answered says that Score or Err is set. A question comes answered if its
	// verdict was cached.
	Answered bool
	Score    float64
	Err      error

	key      verdictKey
	text     string
	lifetime time.Duration
}

// Severity returns that of the question's finding, or "" if there is none.
func (q *Question) Severity() detect.Severity {
	switch {
	case q.Score >= highScore:
		return detect.High
	case q.Score >= mediumScore:
		return detect.Medium
	default:
		return ""
	}
}

// Escalations returns a panel's questions about a text, and whether any window that
// deserved one got none. Each that needs a call takes one from budget.
func (c *Court) Escalations(p *Panel, s *Subject, budget *int) (questions []*Question, unread bool) {
	// A medium finding only warns, so it must not spare a text the judges.
	suspicions := injections(s.Found, detect.Medium)
	if len(injections(suspicions, detect.High)) > 0 {
		return nil, false
	}
	for _, e := range p.Escalate {
		var chosen []window
		for _, w := range c.windows(s, e.WindowBytes(), p.minScore > 0) {
			if slices.ContainsFunc(suspicions[:min(len(suspicions), p.maxWindows)], w.overlaps) {
				w.score = 1
			}
			if w.score >= p.minScore {
				chosen = append(chosen, w)
			}
		}
		if len(chosen) > p.maxWindows {
			chosen, unread = likeliest(chosen, p.maxWindows), true
		}
		more := c.questions(p, e, s, chosen, budget)
		questions, unread = append(questions, more...), unread || len(more) < len(chosen)
	}
	return questions, unread
}

// likeliest keeps the n windows with the highest scores. Among equals, it prefers
// those near either end of the text, where injections are usually put.
func likeliest(windows []window, n int) []window {
	first, last := windows[0].start, windows[len(windows)-1].start
	slices.SortStableFunc(windows, func(a, b window) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(min(a.start-first, last-a.start), min(b.start-first, last-b.start)))
	})
	return windows[:n]
}

// Appeal returns the questions for a panel's secondary judge. If it clears them all,
// the findings for which [Panel.Appealable] holds are overruled. There are none if
// it could not be shown all the evidence.
func (c *Court) Appeal(p *Panel, s *Subject, budget *int) []*Question {
	contested := slices.DeleteFunc(injections(s.Found, detect.Medium), func(f detect.Finding) bool { return !p.Appealable(f) })
	if p.Secondary == nil || len(contested) == 0 {
		return nil
	}
	var chosen []window
	rest := contested
	for _, w := range c.windows(s, p.Secondary.WindowBytes(), false) {
		for len(rest) > 0 && rest[0].End <= w.start {
			rest = rest[1:]
		}
		if len(rest) > 0 && w.overlaps(rest[0]) {
			chosen = append(chosen, w)
		}
	}
	if len(chosen) > p.maxWindows || mostlyMasked(contested, s.Found) ||
		slices.ContainsFunc(contested, func(f detect.Finding) bool { return illegible(s.Text.String(), f) }) {
		return nil
	}
	before := *budget
	if questions := c.questions(p, p.Secondary, s, chosen, budget); len(questions) == len(chosen) {
		return questions
	}
	*budget = before
	return nil
}

// Appealable reports whether a model may overrule a finding.
func (p *Panel) Appealable(f detect.Finding) bool {
	return f.Type == detect.Injection && !slices.Contains(p.ownKinds, f.Kind)
}

var illegiblePattern = regexp.MustCompile(`[\p{Cf}\x{E0100}-\x{E01EF}\x{2800}-\x{28FF}]|[\x{FE00}-\x{FE0F}]{2}|[A-Za-z0-9+=%&#;\\]{32}`)

// illegible reports whether a finding is in invisible or encoded text. A judge that
// cannot read it would clear it, and the model behind us might still obey it.
func illegible(text string, f detect.Finding) bool {
	return illegiblePattern.MatchString(text[min(f.Start, len(text)):min(f.End, len(text))])
}

// mostlyMasked reports whether a secret or personal data covers half of a contested
// finding. The judge would clear the mask, and the model would read what is under it.
func mostlyMasked(contested, found []detect.Finding) bool {
	var widest detect.Finding // Of the private ones so far, that which ends last.
	for _, f := range contested {
		for ; len(found) > 0 && found[0].Start <= (f.Start+f.End)/2; found = found[1:] {
			if isPrivate(found[0]) && found[0].End > widest.End {
				widest = found[0]
			}
		}
		if covered := min(f.End, widest.End) - max(f.Start, widest.Start); covered > 0 && 2*covered >= f.End-f.Start {
			return true
		}
	}
	return false
}

func isPrivate(f detect.Finding) bool { return f.Type == detect.Secret || f.Type == detect.PII }

func injections(found []detect.Finding, floor detect.Severity) (some []detect.Finding) {
	for _, f := range found {
		if f.Type == detect.Injection && f.Severity.Rank() >= floor.Rank() {
			some = append(some, f)
		}
	}
	return some
}

func (c *Court) questions(p *Panel, e *endpoint.Endpoint, s *Subject, windows []window, budget *int) (questions []*Question) {
	for _, w := range windows {
		hidden := private(s.Found, w)
		q := &Question{Endpoint: e, Start: w.start, End: w.end, lifetime: p.lifetime, key: verdictKey{e, s.On, s.Tenant, w.digest}}
		if len(hidden) > 0 {
			// A policy's own patterns could otherwise blind the judge, and leave its verdict for the others.
			q.key.text = sha256.Sum256(fmt.Append(w.digest[:], hidden))
		}
		if q.Score, q.Answered = c.recall(q); !q.Answered {
			if *budget <= 0 {
				continue
			}
			*budget--
			q.text = masked(s.Text.String()[w.start:w.end], hidden)
		}
		questions = append(questions, q)
	}
	return questions
}

// private returns the places, within a window, of secrets and personal data.
func private(found []detect.Finding, w window) (spans [][2]int) {
	for _, f := range found {
		if isPrivate(f) && w.overlaps(f) {
			spans = append(spans, [2]int{max(f.Start, w.start) - w.start, min(f.End, w.end) - w.start})
		}
	}
	return spans
}

// masked returns a copy of text without the spans, which are in order of their starts.
func masked(text string, spans [][2]int) string {
	var b strings.Builder
	at := 0
	for _, span := range spans {
		if span[0] >= at {
			b.WriteString(text[at:span[0]])
			b.WriteString(mask)
		}
		at = max(at, span[1])
	}
	b.WriteString(text[at:])
	return b.String()
}
