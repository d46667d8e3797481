package normal

import (
	_ "embed"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// wordList holds common words of many languages, the commonest first, and pairs
// of characters for scripts without spaces. internal/dev/wordlist writes it.
//
//go:embed words.txt
var wordList string

// forms is a set of ways in which letters spell a common word.
type forms uint8

const (
	rotated  forms = 1 << iota // in ROT13
	reversed                   // from its end
	rotatedAndReversed
	plain
	// opening is for the first letters of a longer word.
	opening
	frequent
)

// wordSet is an open-addressed table, small enough to stay in the cache. A slot
// holds 24 bits of a key's hash above its forms.
type wordSet struct {
	slots []uint32
	shift int
}

func newWordSet(words map[Key]forms) wordSet {
	size := bits.Len(uint(2 * len(words)))
	s := wordSet{make([]uint32, 1<<size), 64 - size}
	for _, key := range slices.Sorted(maps.Keys(words)) { // in order, so that every process has the same table
		slot, check := s.slot(key)
		*slot |= check | uint32(words[key])
	}
	return s
}

func (s *wordSet) slot(key Key) (slot *uint32, check uint32) {
	hash := uint64(key) * 0xD6E8FEB86659FD93
	check = uint32(hash>>8) &^ 0xFF
	for i := hash >> (s.shift & 63); ; i = (i + 1) & uint64(len(s.slots)-1) {
		if slot = &s.slots[i]; *slot == 0 || *slot&^0xFF == check {
			return slot, check
		}
	}
}

func (s *wordSet) find(key Key) forms {
	slot, _ := s.slot(key)
	return forms(*slot & 0xFF)
}

// dictionary indexes the word list in two ways.
type dictionary struct {
	// disguised has each word in all its forms; spelt has the words and their openings.
	disguised, spelt wordSet
	// suspects is a Bloom filter of the disguised words that are no plain ones.
	suspects [4096]uint64
}

// suspectBits returns the three bits of one element of suspects that stand for key.
func suspectBits(key Key) (element, mask uint64) {
	hash := uint64(key) * 0xD6E8FEB86659FD93
	return hash >> 52, 1<<(hash>>46&63) | 1<<(hash>>40&63) | 1<<(hash>>34&63)
}

func (d *dictionary) suspect(key Key) bool {
	element, mask := suspectBits(key)
	return d.suspects[element]&mask == mask
}

var commonWords = sync.OnceValue(func() *dictionary {
	const frequentWords = 600
	disguised, spelt := map[Key]forms{}, map[Key]forms{}
	var keys []Key
	for rank, word := range strings.Fields(wordList) {
		keys = keys[:0]
		var key Key
		for _, r := range word {
			if g := glyphOf(r); g.letters > 0 {
				key = key.Join(g.key, int(g.letters))
				keys = append(keys, key)
			}
		}
		last := len(keys) - 1
		for _, key := range keys[:last] {
			spelt[key] |= opening
		}
		if rank < frequentWords {
			spelt[keys[last]] |= plain | frequent
		} else if last >= 2 {
			spelt[keys[last]] |= plain
		}
		disguised[keys[last]] |= plain
		if len(keys) < 3 && word[0] < 0xE0 {
			continue // Two letters are no evidence, unless each is a word.
		}
		backwards := reverse(word)
		disguised[keyOf(backwards)] |= reversed
		if turned := rot13(word); turned != word {
			disguised[keyOf(turned)] |= rotated
			disguised[keyOf(rot13(backwards))] |= rotatedAndReversed
		}
	}
	d := &dictionary{disguised: newWordSet(disguised), spelt: newWordSet(spelt)}
	for key, f := range disguised {
		if element, mask := suspectBits(key); f&plain == 0 {
			d.suspects[element] |= mask
		}
	}
	return d
})

// Warm builds the tables that the first text would otherwise wait for.
func Warm() { commonWords() }

func keyOf(word string) (key Key) {
	for _, r := range word {
		g := glyphOf(r)
		key = key.Join(g.key, int(g.letters))
	}
	return key
}

// IsCommonWord reports whether word is a common one in some language.
func IsCommonWord(word string) bool { return commonWords().disguised.find(keyOf(word))&plain != 0 }

func rot13(s string) string {
	b := []byte(s)
	for i, c := range b {
		if letter := c | 0x20; 'a' <= letter && letter <= 'm' {
			b[i] += 13
		} else if 'n' <= letter && letter <= 'z' {
			b[i] -= 13
		}
	}
	return string(b)
}

// reverse returns the characters of s from last to first. It keeps the length,
// also of bytes that are not UTF-8.
func reverse(s string) string {
	b := make([]byte, len(s))
	for i := 0; i < len(s); {
		if s[i] < utf8.RuneSelf {
			b[len(s)-1-i] = s[i]
			i++
			continue
		}
		_, width := utf8.DecodeRuneInString(s[i:])
		i += copy(b[len(s)-i-width:], s[i:i+width])
	}
	return string(b)
}
