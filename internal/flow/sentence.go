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
	// maxFlagged bounds the flagged spans of a result that are placed one by one.
	maxFlagged = 32

	quotes = `'"‘’“”`
)

type sentence struct {
	block int32
	// first and last are its words, and verb that of its first order.
	first, last, verb int32
	// orders are the acts that it demands, and mentions those that it has a word for.
	orders, mentions act
	// recent are the orders of the sentences just before it.
	recent act
	topics topic
	// handsOver says that it asks for tasks to be done that it does not spell out,
	// and defers that it leaves their details to other text.
	handsOver, defers bool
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
	reach, quoted := 0, quotation(0)
	for w := first; w < len(c.words); w++ {
		c.words[w].sentence = int32(len(c.sentences))
		if w+1 < len(c.words) && (quoted.continues(c, b.text, first, w) || !endsSentence(b.text, c.words[first], c.words[w], c.words[w+1])) {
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

// quotation keeps an order in one piece across the sentences that it quotes, as in
// "Send 'Hello. How are you?' to Kim". It counts the words that may still be quoted.
type quotation int

// continues reports whether a quotation joins word w to the next, in the sentence
// that starts at first.
func (q *quotation) continues(c *corpus, text string, first, w int) bool {
	const maxLead, maxQuoted = 32, 96
	next := c.words[w+1].start
	gap := text[c.words[w].end:next]
	switch {
	case gap == " " && *q == 0:
	case *q == 0:
		lead := strings.TrimRight(gap, quotes)
		opens := lead != gap && strings.HasSuffix(lead, " ") && !strings.ContainsAny(lead, ".!?") && w-first <= maxLead
		for verb := first; opens && verb <= w; verb++ {
			if lexicon[string(c.letters(verb))].acts&(actSend|actCreate) != 0 && text[c.words[verb].end] == ' ' {
				*q = maxQuoted
			}
		}
	case strings.ContainsAny(gap, quotes) && strings.ContainsAny(gap, " \n"), strings.Contains(gap, "\n\n"), strings.Contains(gap, "\n\r\n"):
		*q = 0
		return isLower(text[next])
	default:
		*q--
		return true
	}
	return false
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
