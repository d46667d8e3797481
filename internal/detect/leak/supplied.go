package leak

import "slices"

// Limits, in words, on what a prompt supplies for the model to repeat.
const (
	maxCueDistance  = 10 // from a cue to what it introduces
	maxStockWords   = 30 // of one stock sentence
	maxScriptWords  = 60 // of a quotation, or of a stock sentence and its sequels
	maxAddressReach = 16 // on either side of the word for a street
)

// markSupplied finds, in the words of one prompt, the text that is there to be
// repeated: stock sentences, quotations that follow a cue, and postal addresses.
func (s *splitter) markSupplied(words []word) {
	cued := -1       // the last word that the latest cue reaches
	negated := false // the sentence so far forbids something
	for i := 0; i < len(words); i++ {
		lead := words[i].lead
		if lead&fullStop != 0 {
			cued = -1
		}
		negated = negated && lead&sentenceEnd == 0
		sense, n := s.senseAt(words[i:]), 0
		if lead&openQuote != 0 && i <= cued && sense != directive && sense != negation {
			n = quotation(words[i:])
		}
		switch {
		case n > 0:
		case sense == opener && (i == 0 || i <= cued || startsSentence(words[i])):
			n = s.stockSentences(words[i:])
		case sense == negation:
			negated, cued = true, -1
		case sense == cue:
			if words[i].cue = true; !negated {
				cued = i + maxCueDistance
			}
		case sense == street:
			i = s.markAddress(words, i) - 1
		}
		for j := i; j < i+n; j++ {
			words[j].scripted, words[j].counted = words[j].counted, false
		}
		i += max(0, n-1)
	}
}

// startsSentence reports whether w has the punctuation or the capital of a first
// word. The capital of "I" or "I'm" says nothing.
func startsSentence(w word) bool {
	return w.lead&(sentenceEnd|colon|openQuote) != 0 || w.lead&capital != 0 && w.end-w.start > 2
}

// quotation returns the number of words up to the closing quote, or 0 if that
// is too far away.
func quotation(words []word) int {
	for n := 1; n <= maxScriptWords; n++ {
		if n == len(words) || words[n].lead&closeQuote != 0 {
			return n
		}
	}
	return 0
}

// stockSentences returns the number of words in the sentence that starts words
// and in those in the first person that follow, up to any instruction.
func (s *splitter) stockSentences(words []word) int {
	sentence := 0
	for n := 1; n < len(words); n++ {
		sense := s.senseAt(words[n:])
		if words[n].lead&sentenceEnd != 0 {
			if sense != speaker {
				return n
			}
			sentence = n
		}
		forbids := sense == negation && s.senseAt(words[n-1:]) == plain // unlike "I don't"
		if words[n].lead&(closeQuote|colon) != 0 || sense == directive || forbids || n-sentence == maxStockWords || n == maxScriptWords {
			return n
		}
	}
	return len(words)
}

// markAddress makes one word of the names and numbers around words[at], which
// is a word for a street, if they include a number and go on after a comma or
// line break. It returns where to read on.
func (s *splitter) markAddress(words []word, at int) int {
	from, to := at, at+1
	for from > max(0, at-maxAddressReach) && s.inAddress(words[from-1:]) && !endsAddress(words[from-1], words[from]) {
		from--
	}
	for to < min(len(words), at+maxAddressReach) && s.inAddress(words[to:]) && !endsAddress(words[to-1], words[to]) {
		to++
	}
	if to-1 > at && to < len(words) && words[to-1].lead&sentenceEnd != 0 && words[to].lead == 0 {
		to-- // its capital starts a sentence
	}
	startsLine := func(w word) bool { return w.lead&(comma|lineBreak) != 0 }
	if slices.ContainsFunc(words[from:to], s.hasDigit) && slices.ContainsFunc(words[at+1:to], startsLine) {
		for i := from; i < to; i++ {
			words[i].counted = i == at
		}
	}
	return to
}

func (s *splitter) inAddress(words []word) bool {
	switch s.senseAt(words) {
	case street, particle:
		return true
	case plain:
		return words[0].lead&capital != 0 || s.hasDigit(words[0])
	default:
		return false
	}
}

// endsAddress reports whether a stop lies between two words, other than that of
// an abbreviation.
func endsAddress(w, next word) bool {
	return next.lead&colon != 0 || next.lead&fullStop != 0 && int(w.end-w.start) > len("blvd")
}

func (s *splitter) hasDigit(w word) bool {
	return slices.ContainsFunc(s.text[w.start:w.end], func(sym byte) bool { return sym <= '9' })
}
