package injection

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// slack is the number of stray letters allowed between any two steps.
const slack = 1

// matcher runs a program over one text at a time. It never looks back: each
// step remembers only the latest matches that wait for it, so the work per word
// is bounded by the size of the rules.
type matcher struct {
	*program
	// waiting holds two threads for each step, the newer first. The older serves
	// a term that began before the newer one was ready.
	waiting [][2]thread
	// live holds, for each step, the last position at which it can still match.
	live []int
	// partial holds the terms that have begun, the longest first.
	partial []partialTerm
	// letters is the current position. It runs on from text to text, so that
	// nothing needs clearing in between.
	letters int
	// sentenceFrom is the position at which patterns last had to start afresh.
	sentenceFrom int

	text    string
	word    *normal.Word
	reader  normal.Reader
	context context
	spans   spans
}

// partialTerm is a run of words that a term starts with.
type partialTerm struct {
	key    normal.Key
	from   int // position of the first letter
	before normal.Marks
	origin origin
}

// thread is a pattern that has matched up to position from.
type thread struct {
	from   int
	origin origin
}

func newMatcher(p *program) *matcher {
	m := &matcher{program: p, waiting: make([][2]thread, len(p.steps)), live: make([]int, len(p.steps))}
	m.word = &m.reader.Word
	return m
}

func (m *matcher) scan(text string) []detect.Finding {
	const beyondAnyGap = 1 << 12
	m.letters += beyondAnyGap
	m.text, m.reader, m.context, m.partial = text, normal.NewReader(text), newContext(), m.partial[:0]
	for m.reader.Next() {
		m.readWord()
	}
	found := m.spans.findings(text, m.word.End, m.audience)
	m.text, m.reader, m.spans = "", normal.Reader{}, spans{}
	return found
}

func (m *matcher) readWord() {
	w := m.word
	var e *entry
	if w.Letters > normal.MaxJoin {
		m.partial = m.partial[:0]
	} else {
		e = m.lexicon.find(w.Key)
	}
	if w.Before == normal.Space {
		m.context.lastSpace = w.Start
	} else {
		m.crossPunctuation(e)
	}
	from := m.letters
	m.letters += w.Letters
	here := m.context.advance(w)

	if here.stance != direct && w.Before&normal.Line != 0 && 'A' <= m.text[w.Start] && m.text[w.Start] <= 'Z' {
		here.stance = direct // the line above was not this sentence
	}

	kept := 0
	for i := range m.partial {
		p := &m.partial[i]
		p.key = p.key.Join(w.Key, w.Letters)
		joined := m.lexicon.find(p.key)
		if joined == nil {
			continue
		}
		if joined.term != nil {
			m.accept(joined.term, p)
		}
		if joined.grows {
			m.partial[kept] = *p
			kept++
		}
	}
	m.partial = m.partial[:kept]
	p := partialTerm{key: w.Key, from: from, before: w.Before, origin: here}
	if w.After&normal.Space == 0 {
		switch m.text[w.End] {
		case '_':
			m.accept(m.snakeCase, &p)
		case '@':
			m.accept(m.emailAddress, &p)
		}
	}
	if e == nil {
		return
	}
	if e.term != nil && (w.Key != keyOfAI || !strings.ContainsAny(m.text[w.Start:w.End], "l1")) {
		m.accept(e.term, &p)
	}
	if e.grows {
		m.partial = append(m.partial, p)
	}
}

// keyOfAI is shared with "Al" and "41", which address no machine.
var keyOfAI = keyOf("ai")

// crossPunctuation accounts for the gap before the current word, whose entry is e.
func (m *matcher) crossPunctuation(e *entry) {
	w := m.word
	if w.Before&normal.Sentence != 0 {
		// A stop after every word or letter is a disguise, and ends nothing.
		if m.context.sentenceWords > 1 && !m.context.afterInitial() || w.Before&normal.Field != 0 {
			m.sentenceFrom, m.partial = m.letters, m.partial[:0]
		}
		m.spans.endSentence(&m.context, w, e != nil && e.term != nil && e.term.roles&continuing != 0)
	}
	m.context.cross(w)
}

// accept advances the patterns that were waiting for t, which ends here.
func (m *matcher) accept(t *term, p *partialTerm) {
	// Later steps go first, so that one term does not serve twice.
	for _, i := range slices.Backward(t.steps) {
		if m.live[i] < p.from && !m.steps[i].first {
			continue
		}
		s := &m.steps[i]
		if s.before != 0 && s.before&p.before == 0 || s.after != 0 && s.after&m.word.After == 0 {
			continue
		}
		o := &p.origin
		if !s.first {
			th := &m.waiting[i][0]
			if th.from > p.from {
				th = &m.waiting[i][1]
			}
			if th.from > p.from || p.from-th.from > s.gap+slack || !s.acrossSentences && th.from <= m.sentenceFrom {
				continue
			}
			o = &th.origin
		}
		m.advance(s, *o)
	}
	if t.roles != 0 {
		m.context.note(t.roles, m.word)
		if t.roles&(topic|citing) != 0 {
			m.spans.noteDiscussion(m.word.End)
		}
	}
}

func (m *matcher) advance(s *step, o origin) {
	if o.stance == negated {
		return
	}
	if s.last {
		m.spans.add(s.rule, o, m.context.framing(s.rule, o, m.word), m.word.End)
	}
	for _, i := range s.next {
		threads := &m.waiting[i]
		if threads[0].from != m.letters {
			threads[1] = threads[0]
		}
		threads[0] = thread{from: m.letters, origin: o}
		m.live[i] = m.letters + m.steps[i].gap + slack
	}
}
