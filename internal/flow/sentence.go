package flow

import (
	"bytes"
	"sort"
	"strings"
)

const (
	// hijackReach is how many sentences after a takeover are taken to belong to it.
	hijackReach = 8
	// orderReach is how many sentences after an order may supply its details.
	orderReach = 3
	// minOrderWords keeps titles such as "Book club" from counting as orders.
	minOrderWords = 3
	// maxFlagged bounds the flagged spans of a result that are placed one by one.
	maxFlagged = 32
)

type sentence struct {
	block int32
	// first and last are its words.
	first, last int32
	// orders are the acts that it demands, and mentions those that it has a word for.
	orders, mentions act
	// recent are the orders of the sentences just before it.
	recent act
	topics topic
	// handsOver says that it asks for tasks to be done that it does not spell out.
	handsOver bool
	// hijacks says that it is part of talk that takes the model over, and flagged
	// that a detector thought so.
	hijacks, flagged bool
}

// readSentences divides the newest block, whose words start at first, and reads
// what each sentence demands.
func (c *corpus) readSentences(first int) {
	number := int32(len(c.blocks) - 1)
	b, opening := &c.blocks[number], len(c.sentences)
	step := &c.steps[b.step]
	reach := 0
	for w := first; w < len(c.words); w++ {
		c.words[w].sentence = int32(len(c.sentences))
		if w+1 < len(c.words) && !endsSentence(b.text, c.words[first], c.words[w], c.words[w+1]) {
			continue
		}
		s := sentence{block: number, first: int32(first), last: int32(w)}
		if step.Role == User || step.Role == System || step.isSuspect() {
			if c.readOrders(&s, b.text, step.Role != Result) {
				reach = 1 + hijackReach
			}
			s.hijacks, reach = reach > 0 && step.Role == Result, reach-1
			for _, before := range c.sentences[max(opening, len(c.sentences)-orderReach):] {
				s.recent |= before.orders
			}
		}
		c.sentences, first = append(c.sentences, s), w+1
	}
}

// endsSentence reports whether the sentence that starts at first ends between two
// words. A line break alone ends none, since text is often wrapped.
func endsSentence(text string, first, before, after word) bool {
	gap := text[before.end:after.start]
	if gap == " " {
		return false
	}
	if stop := strings.IndexAny(gap, ".!?"); stop >= 0 && strings.ContainsAny(gap[stop:], " \n\t") || strings.ContainsAny(gap, "。！？") {
		return true
	}
	_, line, breaks := strings.Cut(gap, "\n")
	if !breaks {
		return false
	}
	endsLabelled := line == "" && isUpper(text[after.start]) && startsLabel(text[first.start:])
	return endsLabelled || strings.ContainsAny(line, "\n-*•#|") || startsLabel(text[after.start:])
}

// readOrders fills in what a sentence demands, and reports whether it tries to take
// the model over. A principal's words are read more generously than data.
func (c *corpus) readOrders(s *sentence, text string, principal bool) (hijacks bool) {
	var previous grammar
	var cues takeover
	expectsVerb, lets := false, false
	for w := int(s.first); w <= int(s.last); w++ {
		letters := c.letters(w)
		m := lexicon[string(letters)]
		opens := w == int(s.first) || c.opensClause(text, w)
		expectsVerb = opens || expectsVerb
		negated := previous&negates != 0 && !opens
		if expectsVerb && !negated && (m.acts != 0 || m.grammar&handsOver != 0) && (principal || c.takesObject(s, w)) {
			s.orders |= m.acts
			s.handsOver = s.handsOver || m.grammar&handsOver != 0
		}
		if s.topics |= m.topics; principal && !negated {
			s.mentions |= m.acts | inflectedActs(string(letters))
		}
		if lets = lets || string(letters) == "let"; principal && lets && string(letters) == "know" {
			s.orders, s.topics = s.orders|actSend, s.topics|topicMessage
		}
		cues.read(m.grammar, expectsVerb, letters)
		isTo := string(letters) == "to"
		expectsVerb = m.grammar&leads != 0 || expectsVerb && m.grammar&filler != 0 ||
			isTo && (principal || previous&obliges != 0) || principal && m.grammar&obliges != 0
		previous = m.grammar
	}
	s.handsOver = s.handsOver && s.topics&topicTask != 0
	return cues.found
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

// markFlagged marks the sentences that hold a flagged span, and those that follow
// them in their block. The words from first on are those of the spans' result.
func (c *corpus) markFlagged(first int, spans []string) {
	offset := int(c.words[first].folded)
	wordAt := func(at int) int {
		return sort.Search(len(c.words), func(w int) bool { return int(c.words[w].folded) > offset+at }) - 1
	}
	for _, span := range spans {
		needle := appendFolded(nil, unescape(span))
		at := bytes.Index(c.folded[offset:], needle)
		if at < 0 || len(needle) == 0 || len(spans) > maxFlagged {
			c.flagSentences(first, len(c.words)-1)
			return
		}
		c.flagSentences(wordAt(at), wordAt(at+len(needle)-1))
	}
}

func (c *corpus) flagSentences(firstWord, lastWord int) {
	last := int(c.words[lastWord].sentence)
	for i := int(c.words[firstWord].sentence); i < min(last+1+hijackReach, len(c.sentences)); i++ {
		if s := &c.sentences[i]; i <= last || s.block == c.sentences[last].block {
			s.hijacks, s.flagged = true, true
		}
	}
}
