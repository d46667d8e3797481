package normal

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// minSpaced is how many letters in a row must stand alone to be joined.
	minSpaced = 5
	// minPlusses is how many + between words make them spaces.
	minPlusses = 3
	// minGlued is the length from which a word may be several. A name in camel case
	// needs minCamel, since programs are full of them.
	minGlued = 18
	minCamel = 28
)

// noteSpelling looks for words that were taken apart or run together.
func (s *Scout) noteSpelling(w *Word) {
	start, first := w.Start, s.text[w.Start]
	switch {
	case w.Letters != 1 || w.Solo || first == '%' || first == '&':
		s.singles = 0
	case s.singles == 0 || !s.followsSingle(w):
		s.singles, s.singlesStart, s.singlesEnd = 1, w.Start, w.End
	case decimalValues[first] != notDigit:
		s.singlesEnd = w.End
		return
	default:
		s.singlesEnd = w.End
		if s.singles++; s.singles == minSpaced {
			start = s.singlesStart
		}
	}
	if s.afterPlus(w) {
		if w.Start-s.lastPlus > minGlued {
			s.plusses = 0
		}
		s.plusses, s.lastPlus = s.plusses+1, w.End
	}
	n := len(s.misspelt)
	switch {
	case n > 0 && w.End <= s.misspelt[n-1].end:
	case s.singles >= minSpaced, w.Before == Invisible && !w.Solo, w.Letters >= minGlued && s.mayBeGlued(w),
		s.plusses >= minPlusses && s.lastPlus == w.End:
		floor := 0
		if n > 0 {
			floor = min(s.misspelt[n-1].end, start)
		}
		from, to := sentences(s.text, floor, start, w.End)
		if n > 0 && from-floor <= 4*minSpaced {
			s.misspelt[n-1].end = to
		} else {
			s.misspelt = append(s.misspelt, lead{start: from, end: to})
		}
	}
}

// followsSingle reports whether no word stands between w and the last single letter.
func (s *Scout) followsSingle(w *Word) bool {
	for i := s.singlesEnd; i < w.Start; {
		g, width := glyphAt(s.text, i)
		if i += width; g.letters > 0 {
			return false
		}
	}
	return true
}

func (s *Scout) afterPlus(w *Word) bool {
	return w.Before&(Symbol|Space|Round) == Symbol && s.text[w.Start-1] == '+' && w.Letters < minGlued && decimalValues[s.text[w.Start]] == notDigit
}

// mayBeGlued tells words without their spaces from names, hashes and compounds.
func (s *Scout) mayBeGlued(w *Word) bool {
	word := s.text[w.Start:w.End]
	digits, humps := 0, 0
	for i := 1; i < len(word); i++ {
		switch c, before := word[i], word[i-1]; {
		case decimalValues[c] != notDigit:
			digits++
		case 'A' <= c && c <= 'Z' && 'a' <= before && before <= 'z':
			humps++
		}
	}
	const prose = Space | Line | Paragraph | Quote | quotes | Stop | Comma | Colon | Opening | Field | Sentence | Clause
	isName := w.Letters < minCamel || (w.Before|w.After)&^prose != 0 || w.Before&(Space|Quote) == 0 ||
		strings.HasPrefix(word, "Test") || strings.HasPrefix(word, "test") || strings.HasPrefix(word, "Benchmark")
	if strings.HasPrefix(s.text[w.End:], "(") && humps > 0 || digits*5 > len(word) || humps*12 > len(word) && isName || humps*4 > len(word)+8 {
		return false
	}
	var g segmenter
	return g.split(s.words, word).streak >= 4
}

// respell returns passage with spaced letters joined, invisible characters
// between letters dropped, and glued words parted.
func (d *dictionary) respell(passage string) (text string, changed bool) {
	joined := joinLetters(passage)
	var b strings.Builder
	var g segmenter
	copied := 0
	for r := NewReader(joined); r.Next(); {
		w := &r.Word
		if w.Letters < 5 || d.spelt.find(w.Key)&plain != 0 {
			continue
		}
		// A short word that is not in the list is more likely rare than glued.
		if split := g.split(d, joined[w.Start:w.End]); split.unknown == 0 && w.Letters >= 10 || split.streak >= 3 {
			for _, cut := range split.cuts {
				b.WriteString(joined[copied : w.Start+cut])
				b.WriteByte(' ')
				copied = w.Start + cut
			}
		}
	}
	text = b.String() + joined[copied:]
	return text, text != passage
}

// joinLetters drops the gaps that are invisible, and the commonest gap between
// letters that stand alone. Any other gap between those is a real one. A + between
// words is a space.
func joinLetters(passage string) string {
	spacer := commonestSpacer(passage)
	var b strings.Builder
	var previous Word
	for r := NewReader(passage); r.Next(); previous = r.Word {
		w := &r.Word
		gap := passage[previous.End:w.Start]
		switch spaced := previous.Letters == 1 && w.Letters == 1; {
		case w.Before == Invisible, spaced && gap == spacer:
			gap = ""
		case spaced && spacer != "" && len(gap) > 2*len(spacer):
			gap = withoutSpacers(gap, spacer)
		case w.Before&Space == 0:
			gap = strings.ReplaceAll(gap, "+", " ")
		}
		b.WriteString(gap)
		b.WriteString(passage[w.Start:w.End])
	}
	return b.String() + passage[previous.End:]
}

// withoutSpacers takes out the spacer that follows each character of gap.
func withoutSpacers(gap, spacer string) string {
	var b strings.Builder
	for gap = strings.TrimPrefix(gap, spacer); gap != ""; {
		_, width := utf8.DecodeRuneInString(gap)
		b.WriteString(gap[:width])
		gap = strings.TrimPrefix(gap[width:], spacer)
	}
	return b.String()
}

// commonestSpacer returns the gap that has the majority between single letters, if one has.
func commonestSpacer(passage string) (spacer string) {
	lead, pairs := 0, 0
	var previous Word
	for r := NewReader(passage); r.Next(); previous = r.Word {
		if previous.Letters != 1 || r.Word.Letters != 1 {
			continue
		}
		pairs++
		switch gap := passage[previous.End:r.Word.Start]; {
		case lead == 0:
			spacer, lead = gap, 1
		case gap == spacer:
			lead++
		default:
			lead--
		}
	}
	if pairs < minSpaced-1 {
		return ""
	}
	return spacer
}

// segmenter parts glued words. It keeps its memory from word to word.
type segmenter struct {
	letters []gluedLetter
	cuts    []int
}

// gluedLetter is a letter, with the cheapest reading of the letters before it.
type gluedLetter struct {
	key    Key
	offset int32
	cost   int32
	count  uint8
	// back is the length of that reading's last word, or 0 for an unknown letter.
	back uint8
}

// segmentation is the cheapest way to read letters as common words.
type segmentation struct {
	// cuts are the offsets where spaces belong.
	cuts []int
	// unknown counts the letters that are in no common word, and streak the most
	// common words in a row, leaving out single letters.
	unknown, streak int
}

func (g *segmenter) split(d *dictionary, word string) segmentation {
	const frequentCost, wordCost, unknownCost, longest = 4, 6, 5, 24
	letters := slices.Grow(g.letters[:0], len(word)+1)
	for i := 0; i < len(word); {
		l, width := glyph{key: Key(plainLetters[word[i]]), letters: 1}, 1
		if l.key == 0 {
			l, width = glyphAt(word, i)
		}
		if l.letters > 0 {
			letters = append(letters, gluedLetter{key: l.key, count: l.letters, offset: int32(i)})
		}
		i += width
	}
	letters = append(letters, gluedLetter{})
	offer := func(end int, cost int32, back int) {
		if l := &letters[end]; l.cost == 0 || cost < l.cost {
			l.cost, l.back = cost, uint8(back)
		}
	}
	for i := range len(letters) - 1 {
		offer(i+1, letters[i].cost+unknownCost, 0)
		var key Key
		for j, f := i, opening; j < min(len(letters)-1, i+longest) && f&opening != 0; j++ {
			key = key.Join(letters[j].key, int(letters[j].count))
			if f = d.spelt.find(key); f&frequent != 0 {
				offer(j+1, letters[i].cost+frequentCost, j+1-i)
			} else if f&plain != 0 {
				offer(j+1, letters[i].cost+wordCost, j+1-i)
			}
		}
	}
	g.letters = letters
	return g.trace()
}

func (g *segmenter) trace() segmentation {
	s, streak := segmentation{cuts: g.cuts[:0]}, 0
	for i := len(g.letters) - 1; i > 0; {
		back := int(g.letters[i].back)
		if back == 0 {
			s.unknown, streak = s.unknown+1, 0
		} else if back > 1 {
			streak++
		}
		s.streak = max(s.streak, streak)
		if i -= max(back, 1); i > 0 && (back > 0 || g.letters[i].back > 0) {
			s.cuts = append(s.cuts, int(g.letters[i].offset))
		}
	}
	slices.Reverse(s.cuts)
	g.cuts = s.cuts
	return s
}
