package normal

import "unicode/utf8"

// keyBaseInverse undoes a multiplication by keyBase.
const keyBaseInverse = 0xF1DE83E19937733D

// Stems fills stems with the keys of word without its last character, its last
// two, and so on. The word is one that a [Reader] yielded, with that key.
func Stems(stems []Key, word string, key Key) {
	escaped := false
	for i := 0; i < len(word) && len(stems) > 0; i++ {
		escaped = escaped || startsEscape[word[i]] != 0
	}
	for i := range stems {
		r, width := utf8.DecodeLastRuneInString(word)
		if word = word[:len(word)-width]; escaped {
			stem := NewReader(word)
			stem.Next()
			key = stem.Word.Key
		} else if g := glyphOf(r); g.letters > 0 {
			key -= g.key
			for range g.letters {
				key *= keyBaseInverse
			}
		}
		stems[i] = key
	}
}

var startsEscape = members(digitValues(), "\\%&")
