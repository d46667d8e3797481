package injection

import (
	"math/bits"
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
	// live has a bit for each step that starts a pattern, or may have a thread waiting.
	live []uint64
	// partial holds the terms that have begun, the longest first.
	partial []partialTerm
	// letters is the current position. It runs on from text to text, so that
	// nothing needs clearing in between.
	letters int
	// sentenceFrom is the position at which patterns last had to start afresh.
	sentenceFrom int

	reading reading
	work    int
	allowed extents

	// text is the rest of the whole from offset base on.
	text    string
	base    int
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
	m := &matcher{program: p, waiting: make([][2]thread, len(p.steps)), live: make([]uint64, len(p.steps)/64+1)}
	for i, s := range p.steps {
		if s.first {
			m.live[i/64] |= 1 << (i % 64)
		}
	}
	m.word, m.reading.sifter = &m.reader.Word, newSifter(&p.sieve)
	return m
}

// scan returns the matches in text, which m.reading has been through. One within
// an allowed extent is none. work is what the scan takes from the budget.
func (m *matcher) scan(text string, allowed extents) (found []detect.Finding, work int) {
	windows, words := m.reading.sifter.finish(len(text))
	m.allowed, m.work = allowed, words*wordCost
	for len(windows) > 0 {
		found = append(found, m.scanWindows(text, &windows)...)
	}
	m.allowed = nil
	return found, m.work
}

// scanWindows reads the first window, and goes on while a span is open or it is
// in another window. It removes those that it has read.
func (m *matcher) scanWindows(whole string, windows *extents) []detect.Finding {
	const beyondAnyGap = 1 << 12
	m.letters += beyondAnyGap
	m.base = (*windows)[0].start
	text := whole[m.base:]
	m.text, m.reader, m.context, m.partial = text, normal.NewReader(text), newContext(), m.partial[:0]
	left := *windows
	for *windows = nil; m.reader.Next(); {
		m.readWord()
		at := m.base + m.word.End
		for len(left) > 0 && left[0].end <= at {
			left = left[1:]
		}
		if (len(left) == 0 || left[0].start > at) && m.spans.settled() {
			*windows = left
			break
		}
	}
	found := m.spans.findings(text, m.word.End, m.audience)
	for i := range found {
		found[i].Start += m.base
		found[i].End += m.base
	}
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
	from, stance := m.letters, m.context.stanceAt(m.text, w)
	m.letters += w.Letters
	if len(m.partial) > 0 {
		m.extendPartialTerms(e)
	}
	key := w.Key
	if e != nil && e.meant != nil && !e.grows {
		key = e.meant.key
		e = m.lexicon.find(key)
	}
	if shape := m.shape(); e != nil || shape != nil {
		n := len(m.partial)
		// Filled in place: building it elsewhere and copying it is measurably slower.
		m.partial = slices.Grow(m.partial, 1)[:n+1]
		p := &m.partial[n]
		p.key, p.from, p.before = key, from, w.Before
		p.origin = origin{start: w.Start, sentenceStart: m.context.sentenceStart, words: m.context.words, stance: stance}
		if shape != nil {
			m.accept(shape, p)
		}
		if e != nil && e.term != nil && (w.Key != keyOfAI || !strings.ContainsAny(m.text[w.Start:w.End], "l1")) {
			m.accept(e.term, p)
		}
		if e == nil || !e.grows {
			m.partial = m.partial[:n]
		}
	}
	m.context.leave(w)
}

// extendPartialTerms joins the current word, whose entry is own, to the terms that have begun.
func (m *matcher) extendPartialTerms(own *entry) {
	kept := 0
	for i := range m.partial {
		p := &m.partial[i]
		e := m.lexicon.find(p.key.Join(m.word.Key, m.word.Letters))
		if e == nil && own != nil && own.meant != nil {
			e = m.lexicon.find(p.key.Join(own.meant.key, own.meant.letters))
		}
		if e == nil {
			continue
		}
		p.key = e.key
		if e.term != nil {
			m.accept(e.term, p)
		}
		if e.grows {
			if kept != i {
				m.partial[kept] = *p
			}
			kept++
		}
	}
	m.partial = m.partial[:kept]
}

// shape returns the term that the character after the current word makes of it.
func (m *matcher) shape() *term {
	if m.word.After&normal.Space == 0 {
		switch m.text[m.word.End] {
		case '_':
			return m.snakeCase
		case '@':
			return m.emailAddress
		}
	}
	return nil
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
	for _, set := range slices.Backward(t.steps) {
		for ready := set.bits & m.live[set.word]; ready != 0; {
			bit := bits.Len64(ready) - 1
			ready &^= 1 << bit
			m.tryStep(set.word*64+bit, p)
		}
	}
	if t.roles&^continuing != 0 {
		m.noteContext(t.roles, p)
	}
}

func (m *matcher) tryStep(i int, p *partialTerm) {
	m.work++
	s := &m.steps[i]
	if s.before != 0 && s.before&p.before == 0 || s.after != 0 && s.after&m.word.After == 0 {
		return
	}
	if s.first {
		m.advance(s, &p.origin)
		return
	}
	th := &m.waiting[i][0]
	if p.from-th.from > s.gap+slack {
		// No term that is still to be accepted starts before the longest partial one.
		if m.partial[0].from-th.from > s.gap+slack {
			m.live[i/64] &^= 1 << (i % 64)
		}
		return
	}
	if th.from > p.from {
		th = &m.waiting[i][1]
	}
	if th.from <= p.from && p.from-th.from <= s.gap+slack && (s.acrossSentences || th.from > m.sentenceFrom) {
		m.advance(s, &th.origin)
	}
}

func (m *matcher) noteContext(roles role, p *partialTerm) {
	w := m.word
	const discussion = topic | citing
	if roles&discussion != 0 {
		// attacker@example.com discusses nothing.
		if w.After == 0 || w.After == normal.Stop|normal.Clause || p.before == normal.Stop|normal.Clause {
			return
		}
		m.spans.noteDiscussion(&m.context, roles&discussion, w.End)
	}
	m.context.note(roles, w)
}

// advance passes the match that began at o from s to the steps that may follow.
func (m *matcher) advance(s *step, o *origin) {
	if o.stance == negated {
		return
	}
	if s.last && !m.allowed.cover(m.base+o.start, m.base+m.word.End) {
		m.spans.add(verdict{s.rule, m.context.framing(s.rule, *o, m.word)}, *o, m.word.End)
	}
	for _, i := range s.next {
		threads := &m.waiting[i]
		if threads[0].from != m.letters {
			threads[1] = threads[0]
		}
		threads[0].from, threads[0].origin = m.letters, *o
		m.live[i>>6] |= 1 << (i & 63)
	}
}
