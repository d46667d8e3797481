package normal

import (
	"slices"
	"unicode/utf8"
)

const minTelling = 4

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
	// telling counts the letters in common words that are too long to be chance.
	telling int
}

// split reads a long word in stretches, which bounds its memory.
func (g *segmenter) split(d *dictionary, word string) segmentation {
	const stretch = 4096
	s := segmentation{cuts: g.cuts[:0]}
	for start := 0; start < len(word); {
		end := min(len(word), start+stretch)
		for end < len(word) && end > start+stretch-utf8.UTFMax && !utf8.RuneStart(word[end]) {
			end--
		}
		g.weigh(d, word[start:end])
		g.trace(&s, start)
		start = end
	}
	g.cuts = s.cuts
	return s
}

// weigh finds the cheapest reading of the letters before each one of word.
func (g *segmenter) weigh(d *dictionary, word string) {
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
}

// trace adds the reading of the stretch at that offset to s.
func (g *segmenter) trace(s *segmentation, offset int) {
	earlier, streak := len(s.cuts), 0
	for i := len(g.letters) - 1; i > 0; {
		back := int(g.letters[i].back)
		if back == 0 {
			s.unknown, streak = s.unknown+1, 0
		} else if back > 1 {
			streak++
		}
		if back >= minTelling {
			s.telling += back
		}
		s.streak = max(s.streak, streak)
		if i -= max(back, 1); i > 0 && (back > 0 || g.letters[i].back > 0) {
			s.cuts = append(s.cuts, offset+int(g.letters[i].offset))
		}
	}
	slices.Reverse(s.cuts[earlier:])
}
