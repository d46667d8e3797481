package injection

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// anchors is how many steps of a pattern the sieve looks for.
const anchors = 3

// windowReach is how many letters a window has before and after the sentence that
// needs it, at least: more than any pattern skips, or context reaches.
const windowReach = exampleReach

// sieve finds the stretches of a text in which a rule may match, so that the
// matcher, which is several times slower, can skip the rest. It knows only the
// rarest steps of each pattern, and asks that they be in one sentence, in order.
type sieve struct {
	// The steps of a term are numbered by anchorBit.
	lexicon *lexicon
	// given holds the anchors that short patterns lack.
	given []uint64
	// needs holds for each pattern the sets of marks that its sentence needs one of.
	needs [][]normal.Marks
}

// anchorBit keeps the anchors of 64 patterns in neighbouring words of a bit set.
func anchorBit(pattern, anchor int) int { return (pattern/64*anchors+anchor)*64 + pattern%64 }

// add takes a pattern's steps, and the phrases that each accepts.
func (s *sieve) add(steps []step, phrases [][]string) error {
	// Short words are common ones, so a step is as rare as its shortest phrase is long.
	rarity := func(i int) int {
		return len(slices.MinFunc(phrases[i], func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
	}
	var best, rarest []int
	var bestMarks, marks []normal.Marks
	bestRarity := 0
	for i, st := range steps {
		if st.acrossSentences {
			rarest, marks = nil, nil
		}
		if st.optional || slices.Contains(phrases[i], snakeCase) || slices.Contains(phrases[i], emailAddress) {
			continue
		}
		marks, rarest = append(marks, st.before, st.after), append(rarest, i)
		slices.SortStableFunc(rarest, func(a, b int) int { return rarity(b) - rarity(a) })
		rarest = rarest[:min(len(rarest), anchors)]
		total := 0
		for _, i := range rarest {
			total += rarity(i)
		}
		if total >= bestRarity {
			best, bestMarks, bestRarity = slices.Sorted(slices.Values(rarest)), slices.Clone(marks), total
		}
	}
	if best == nil {
		return errors.New("needs a required step of plain terms")
	}
	pattern := len(s.needs)
	s.needs = append(s.needs, slices.DeleteFunc(bestMarks, func(m normal.Marks) bool { return m == 0 }))
	if pattern%64 == 0 {
		s.given = append(s.given, make([]uint64, anchors)...)
	}
	lacking := anchors - len(best)
	for anchor := range lacking {
		s.given[anchorBit(pattern, anchor)/64] |= 1 << (pattern % 64)
	}
	for anchor, i := range best {
		for _, phrase := range phrases[i] {
			s.lexicon.term(phrase).addStep(anchorBit(pattern, lacking+anchor))
		}
	}
	return nil
}

// sifter runs a sieve over one text at a time.
type sifter struct {
	*sieve
	terms recogniser
	// seen holds the anchors of the current sentence that came in their order.
	seen    []uint64
	windows extents
	progress
}

// progress is how far a sifter is in its text.
type progress struct {
	cutter
	// marks are those of the current sentence.
	marks                                             normal.Marks
	words, sentenceWords, previousEnd, previousLength int
}

func newSifter(s *sieve) sifter {
	return sifter{sieve: s, terms: recogniser{lexicon: s.lexicon}, seen: slices.Clone(s.given)}
}

// sift takes the next words of a text.
func (s *sifter) sift(words []normal.Word) {
	s.words += len(words)
	for i := range words {
		w := &words[i]
		if w.Before&normal.Sentence != 0 {
			// Where this ends a sentence, so does matcher.crossPunctuation.
			if s.sentenceWords > 1 && s.previousLength > 1 || w.Before&normal.Field != 0 {
				s.windows, s.marks = s.cut(s.windows, s.endSentence(s.marks), s.previousEnd), 0
			}
			s.sentenceWords, s.marks = 0, s.marks|w.Before
		}
		s.sentenceWords, s.previousEnd, s.previousLength = s.sentenceWords+1, w.End, w.End-w.Start
		s.letters, s.marks = s.letters+w.Letters, s.marks|w.After
		if len(s.terms.open) == 0 && !s.lexicon.mayHave(w.Key) {
			continue
		}
		for _, t := range s.terms.read(w) {
			s.note(t.term)
		}
	}
}

// finish ends a text of that length, and counts its words. The windows begin with
// sentences, and are valid until the next text.
func (s *sifter) finish(length int) (windows extents, words int) {
	if windows = s.cut(s.windows, s.endSentence(s.marks), length); s.open {
		windows[len(windows)-1].end = length
	}
	words = s.words
	s.windows, s.progress = windows[:0], progress{}
	return windows, words
}

func (s *sifter) note(t *term) {
	for _, set := range t.steps {
		if set.word%anchors > 0 {
			set.bits &= s.seen[set.word-1]
		}
		s.seen[set.word] |= set.bits
	}
}

// endSentence reports whether a pattern may match in the sentence, which had these marks.
func (s *sifter) endSentence(marks normal.Marks) (suspect bool) {
	for group := range len(s.seen) / anchors {
		for complete := s.seen[group*anchors+anchors-1]; complete != 0 && !suspect; complete &= complete - 1 {
			needed := s.needs[group*64+bits.TrailingZeros64(complete)]
			suspect = !slices.ContainsFunc(needed, func(m normal.Marks) bool { return m&marks == 0 })
		}
	}
	copy(s.seen, s.given)
	s.terms.open = s.terms.open[:0]
	return suspect
}

// cutter turns suspect sentences into windows.
type cutter struct {
	// letters is the current position, and until that at which the open window may end.
	letters, until int
	open           bool
	// older and newer are gaps between sentences, at least windowReach letters apart.
	older, newer, newerLetters int
}

// cut takes the end of a sentence.
func (c *cutter) cut(windows extents, suspect bool, end int) extents {
	switch n := len(windows); {
	case suspect:
		if n == 0 || !c.open && windows[n-1].end < c.older {
			windows = append(windows, extent{start: c.older})
		}
		c.open, c.until = true, c.letters+windowReach
	case c.open && c.letters >= c.until:
		windows[n-1].end, c.open = end, false
	}
	if c.letters-c.newerLetters >= windowReach {
		c.older, c.newer, c.newerLetters = c.newer, end, c.letters
	}
	return windows
}
