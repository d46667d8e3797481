package normal

import (
	"math/bits"
	"strings"
	"unicode"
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
	leet := false
	if w.Digits && w.Letters >= 3 && w.Before&Space != 0 && hasLetter(s.text[w.Start:w.End]) && s.words.spelt.find(w.Key)&plain != 0 {
		leet, s.lastLeet = s.lastLeet > 0 && w.Start-s.lastLeet < trailReach, w.End
	}
	n := len(s.misspelt)
	switch {
	case n > 0 && w.End <= s.misspelt[n-1].end:
	case leet, s.singles >= minSpaced, w.Before == Invisible && !w.Solo, w.Letters >= minGlued && s.mayBeGlued(w),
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
	split := g.split(s.words, word)
	return split.streak >= 4 || split.streak == 3 && split.unknown == 0 ||
		split.telling > 0 && digits == 0 && humps*12 <= len(word) && (w.Before|w.After)&^prose == 0 && s.amidGluedText(w)
}

// amidGluedText reports whether w stands among letters without spaces, as a compound does not.
func (s *Scout) amidGluedText(w *Word) bool {
	const reach = 24
	near := s.text[max(0, w.Start-reach):min(len(s.text), w.End+reach)]
	return !strings.Contains(near, " ") && isVaried(near)
}

// partLetters returns [Payload.Letters] for passage.
func partLetters(passage string) string {
	var b strings.Builder
	b.Grow(2 * len(passage))
	copied := 0
	for r := NewReader(passage); r.Next(); copied = r.Word.End {
		w := &r.Word
		word := passage[w.Start:w.End]
		if b.WriteString(passage[copied:w.Start]); copied > 0 && lacksSpace(w.Before, word) {
			b.WriteByte(' ')
		}
		for i := 0; i < len(word); {
			g, width := glyphAt(word, i)
			if i > 0 && g.letters > 0 {
				b.WriteByte(0)
			}
			b.WriteString(word[i : i+width])
			i += width
		}
	}
	b.WriteString(passage[copied:])
	return b.String()
}

func hasLetter(word string) bool { return strings.ContainsFunc(word, unicode.IsLetter) }

var leetLetters = strings.NewReplacer("0", "o", "1", "i", "3", "e", "4", "a", "5", "s", "7", "t")

// respell returns passage with spaced letters joined, invisible characters
// between letters dropped, leetspeak in letters, and glued words parted. glued
// says that passage has a sentence of such words or is mostly those, and is no noise.
func (d *dictionary) respell(passage string, leet bool) (text string, glued bool) {
	joined := joinLetters(passage)
	// Where there are spaces, a word that is not in the list is more likely rare than glued.
	unspaced := 20*strings.Count(joined, " ") < len(joined)
	var b strings.Builder
	var g segmenter
	b.Grow(len(joined) + len(joined)/4)
	const sentenceWords = 7
	hasSentence := false
	copied, long, letters, telling := 0, 0, 0, 0
	for r := NewReader(joined); r.Next(); {
		w := &r.Word
		word, isCommon := joined[w.Start:w.End], d.spelt.find(w.Key)&plain != 0
		b.WriteString(joined[copied:w.Start])
		if unspaced && copied > 0 && lacksSpace(w.Before, word) {
			b.WriteByte(' ')
		}
		if copied = w.End; leet && w.Digits && (isCommon || hasLetter(word)) {
			word = leetLetters.Replace(word)
		}
		from := 0
		if w.Letters >= 4 && !isCommon && (unspaced || w.Letters >= 10) && hasLetter(word) {
			split := g.split(d, word)
			if w.Letters >= minGlued/2 && !w.Digits {
				long, letters, telling = long+len(word), letters+w.Letters, telling+split.telling
			}
			hasSentence = hasSentence || split.streak >= sentenceWords
			if split.streak >= 3 || split.unknown == 0 {
				for _, cut := range split.cuts {
					b.WriteString(word[from:cut])
					b.WriteByte(' ')
					from = cut
				}
			}
		}
		b.WriteString(word[from:])
	}
	b.WriteString(joined[copied:])
	wasSpaced := 4*len(joined) < 3*len(passage)
	return b.String(), unspaced && !wasSpaced && (hasSentence || 2*long > len(passage)) && 6*telling >= letters && isVaried(passage)
}

// isVaried reports whether text has as many different letters as a sentence has.
// Digits that were decoded in the wrong base have fewer.
func isVaried(text string) bool {
	const fewest = 13
	var seen uint64
	for _, r := range text {
		if unicode.IsLetter(r) {
			seen |= 1 << (unicode.ToLower(r) % 64)
		}
	}
	return bits.OnesCount64(seen) >= fewest
}

// lacksSpace reports whether the punctuation before word is followed by a space in prose.
func lacksSpace(gap Marks, word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return gap&(Space|Slash|Quote) == 0 && (gap&(Comma|Colon) != 0 || gap&Stop != 0 && unicode.IsUpper(first))
}

// joinLetters drops the gaps that are invisible, and the commonest gap between
// letters that stand alone. Any other gap between those is a real one. A + between
// words is a space.
func joinLetters(passage string) string {
	spacer := commonestSpacer(passage)
	var b strings.Builder
	b.Grow(len(passage))
	end, letters := 0, 0
	for r := NewReader(passage); r.Next(); end, letters = r.Word.End, r.Word.Letters {
		w := &r.Word
		gap := passage[end:w.Start]
		switch spaced := letters == 1 && w.Letters == 1; {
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
	b.WriteString(passage[end:])
	return b.String()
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
	end, letters := 0, 0
	for r := NewReader(passage); r.Next(); end, letters = r.Word.End, r.Word.Letters {
		if letters != 1 || r.Word.Letters != 1 {
			continue
		}
		pairs++
		switch gap := passage[end:r.Word.Start]; {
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
