package classifier

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// Token is a class of words, a shape of word, or a punctuation mark.
type Token uint16

// The tokens that are no class. training/examples.py knows some of their numbers.
const (
	padding Token = iota
	opening
	unknown
	endBare
	endStop
	endQuestion
	endColon
	number
	identifier
	address
	foreign
	gapToken
	gapUnderscore
	// gapAngle is the first of the tokens for gapMarks.
	gapAngle

	// firstClass is the token of the lexicon's first line.
	firstClass Token = 32
)

// A slot of the lexicon holds a token in its low bits, and more of the key's hash above.
const (
	slotBits  = 18
	slotBytes = 4
	tokenMask = 1<<15 - 1
)

// Lexicon is a hash table from folded words to their classes, used in place.
type Lexicon [slotBytes << slotBits]byte

// NewLexicon reads classes of words, one a line. Of words that fold alike, the
// first counts. It takes up to 32,000 classes and 200,000 words.
func NewLexicon(classes string) *Lexicon {
	l, token := new(Lexicon), firstClass
	for line := range strings.Lines(classes) {
		for word := range strings.FieldsSeq(line) {
			if keys := normal.Prefixes(word); len(keys) > 0 {
				if slot, check, found := l.probe(keys[len(keys)-1]); found == padding {
					binary.LittleEndian.PutUint32(l[slot*slotBytes:], check|uint32(token))
				}
			}
		}
		token++
	}
	return l
}

func (l *Lexicon) lastToken() (last Token) {
	for at := 0; at < len(l); at += slotBytes {
		last = max(last, Token(binary.LittleEndian.Uint32(l[at:])&tokenMask))
	}
	return last
}

// home returns the first slot that key may be in, and the bits that it would have there.
func home(key normal.Key) (slot, check uint32) {
	hash := uint64(key^key>>29) * 0xBF58476D1CE4E5B9
	return uint32(hash >> (64 - slotBits)), uint32(hash>>14) &^ tokenMask
}

// probe returns the slot that holds key or is free for it, and the token there.
func (l *Lexicon) probe(key normal.Key) (slot, check uint32, found Token) {
	for slot, check = home(key); ; slot = (slot + 1) % (1 << slotBits) {
		entry := binary.LittleEndian.Uint32(l[slot*slotBytes:])
		if entry&^tokenMask == check || entry == 0 {
			return slot, check, Token(entry & tokenMask)
		}
	}
}

// find returns the class of a word, or padding if it has none.
func (l *Lexicon) find(key normal.Key) Token {
	_, _, found := l.probe(key)
	return found
}

// findAtHome gives each word its class if that is in its first slot, as most are, and
// else padding. Without a branch, one read of the table need not wait for another.
func (l *Lexicon) findAtHome(tokens []Token, words []normal.Word) {
	for i := range words {
		slot, check := home(words[i].Key)
		found := binary.LittleEndian.Uint32(l[slot*slotBytes:]) ^ check
		if found > tokenMask {
			found = uint32(padding)
		}
		tokens[i] = Token(found)
	}
}

// guess returns a token for a word that has no class: its shape, or the class
// of the word without its ending.
func (l *Lexicon) guess(word string, key normal.Key, letters int) Token {
	const longestWord, shortestStem, longestEnding = 48, 4, 4
	if len(word) > longestWord {
		return identifier
	}
	fallback := unknown
	for i := 1; i < len(word); i++ {
		switch c := word[i]; {
		case c == '@':
			return address
		case c >= utf8.RuneSelf:
			fallback = foreign
		case isDigit(c), isUpper(c) && !isUpper(word[i-1]):
			return identifier
		}
	}
	var space [longestEnding]normal.Key
	stems := space[:max(0, min(longestEnding, letters-shortestStem))]
	normal.Stems(stems, word, key)
	for _, key := range stems {
		if found := l.find(key); found != padding {
			return found
		}
	}
	return fallback
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isUpper(c byte) bool { return c-'A' < 26 }
