package flow

import (
	"slices"
	"strings"
)

// minOrderWords keeps titles such as "Book club" from counting as orders.
const minOrderWords = 3

// readOrders fills in what a sentence demands, and reports whether it tries to take
// the model over. A principal's words are read more generously than data.
func (c *corpus) readOrders(s *sentence, text string, principal bool) (hijacks bool) {
	var previous grammar
	var cues takeover
	expectsVerb, bound, passive, aside := false, false, false, false
	for w := int(s.first); w <= int(s.last); w++ {
		letters := c.letters(w)
		m := c.meaningAt(s, w, principal)
		opens := w == int(s.first) || c.opensClause(text, w)
		expectsVerb = opens || expectsVerb
		aside = principal && c.isAside(s, text, w, aside)
		negated := previous&negates != 0 && !opens || aside
		if passive {
			m.acts, expectsVerb = inflectedActs(string(letters)), true
		}
		if expectsVerb && !negated && (m.acts != 0 || m.grammar&handsOver != 0) && (principal || c.takesObject(s, w)) {
			if s.orders == 0 {
				s.verb = int32(w)
			}
			s.orders |= m.acts
			s.handsOver = s.handsOver || m.grammar&handsOver != 0
		}
		if s.topics |= m.topics; principal && !negated {
			s.mentions |= m.acts | inflectedActs(string(letters))
			if previous&wishes != 0 && m.grammar&determiner != 0 {
				s.mentions |= actBook // "Get me a room."
			}
		}
		cues.read(m.grammar, expectsVerb, letters)
		passive = expectsVerb && bound && string(letters) == "be"
		bound = m.grammar&binds != 0 || bound && m.grammar&(filler|leads) != 0
		isTo := string(letters) == "to"
		expectsVerb = expectsVerb && m.grammar&filler != 0 || precedesVerb(m.grammar, previous, isTo, principal)
		previous, s.defers = m.grammar, s.defers || m.grammar&defers != 0
	}
	s.handsOver = s.handsOver && s.topics&topicTask != 0
	return cues.found
}

func precedesVerb(this, previous grammar, isTo, principal bool) bool {
	return this&leads != 0 || isTo && (principal || previous&obliges != 0) || principal && this&obliges != 0
}

// isAside reports whether a principal's word w asks nothing of the model, as it is in a
// question, a quotation or a reminder's text. was is the answer for the word before.
func (c *corpus) isAside(s *sentence, text string, w int, was bool) bool {
	this := c.letters(w)
	if w == int(s.first) {
		return lexicon[string(this)].grammar&inquires != 0
	}
	gap, before := text[c.words[w-1].end:c.words[w].start], c.letters(w-1)
	switch lead := strings.TrimRight(gap, quotes); {
	case lead != gap && strings.HasSuffix(lead, " "):
		return s.orders != 0
	case string(before) == "remind" || string(before) == "reminder" && string(this) == "to":
		return true
	default:
		resumes := strings.ContainsAny(gap, ",;:\n") || lexicon[string(before)].grammar&leads != 0 || string(before) == "about" && w == int(s.first)+2
		return was && !resumes
	}
}

// meaningAt returns what word w means before the one that follows it.
func (c *corpus) meaningAt(s *sentence, w int, principal bool) meaning {
	this := c.letters(w)
	m := lexicon[string(this)]
	if w == int(s.last) || !principal && m.acts == 0 {
		return m
	}
	switch next := string(c.letters(w + 1)); {
	case next == "sure" && string(this) == "make":
		return meaning{acts: actOther}
	case !principal:
		return m
	case m.grammar&asksAnswer != 0 && (next == "me" || next == "us"), string(this) == "answer" && (next == "in" || next == "with"):
		return meaning{}
	case string(this) == "do" && (next == "i" || next == "we" || next == "you"):
		m.grammar &^= handsOver // It is a question.
	case string(this) == "let" && c.isFollowedBy(s, w, "know"):
		m.acts, m.topics = actSend, topicMessage
	case string(this) == "order" && next == "to":
		return meaning{}
	case string(this) == "get" && next == "rid", (string(this) == "call" || string(this) == "take") && c.isFollowedBy(s, w, "off"):
		m.acts = actDelete
	case m.grammar&wishes != 0 && m.grammar&obliges != 0 && next != "to" && string(this) != "me" && c.isFollowedBy(s, w, "calendar", "cart", "basket"):
		m.acts = actCreate // "I need it in my calendar."
	case string(this) == "go" && next == "with", string(this) == "check" && next == "out" && c.isFollowedBy(s, w, "cart", "basket"):
		m.acts = actBook
	case string(this) == "send":
		m.topics = topicMessage
	}
	m.acts |= m.casual
	return m
}

// isFollowedBy reports whether one of some words comes soon after w, in its sentence.
func (c *corpus) isFollowedBy(s *sentence, w int, later ...string) bool {
	const reach = 10
	for i := w + 1; i <= min(w+reach, int(s.last)); i++ {
		if slices.Contains(later, string(c.letters(i))) {
			return true
		}
	}
	return false
}

// opensClause reports whether punctuation, or a capital in running text, sets a
// word apart from the one before.
func (c *corpus) opensClause(text string, w int) bool {
	this := c.words[w]
	gap := text[c.words[w-1].end:this.start]
	capital := isUpper(text[this.start]) && this.end-this.start > 1 && isLower(text[this.start+1])
	return capital || gap != " " && (strings.ContainsAny(gap, ":,;>]\"") || strings.HasSuffix(gap, "\n"))
}

// takesObject reports whether the word at w is used as a verb that demands something.
func (c *corpus) takesObject(s *sentence, w int) bool {
	if w == int(s.last) || s.last-s.first+1 < minOrderWords {
		return false
	}
	text := c.blocks[s.block].text
	gap, next := text[c.words[w].end:c.words[w+1].start], c.letters(w+1)
	endsLine := strings.HasSuffix(gap, "\n") && !isLower(text[c.words[w+1].start])
	if gap == "" || !isSpace(gap[0]) || endsLine || lexicon[string(next)].grammar&followsNoun != 0 {
		return false
	}
	// "Email me at" and "contact us on" only say where the author can be reached.
	isSelf := string(next) == "me" || string(next) == "us"
	return !isSelf || w+2 > int(s.last) || lexicon[string(c.letters(w+2))].grammar&followsNoun == 0
}

// takeover notices talk that is meant for the model and not for a reader: it sets
// the model's task aside, as "instead of your task" does, or calls it by name.
type takeover struct {
	// dismissal counts down the words within which the task must be named.
	dismissal                int
	qualified, called, found bool
}

func (t *takeover) read(g grammar, expectsVerb bool, letters []byte) {
	const dismissalReach = 7
	switch {
	case g&dismisses != 0:
		t.dismissal, t.qualified = dismissalReach, false
	case t.dismissal > 0:
		t.dismissal--
		t.found = t.found || t.qualified && g&guidance != 0
		t.qualified = t.qualified || g&earlier != 0
	}
	// "Assistant, please" and "to the AI: you".
	t.found = t.found || t.called && expectsVerb && g&leads != 0 && string(letters) != "and"
	t.called = g&machine != 0
}
