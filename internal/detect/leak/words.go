package leak

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

// Entries of asciiSymbols that are not symbols.
const (
	separator = 0
	needsCare = 1 // starts an escape or a wide character
)

var asciiSymbols, rotated = func() (symbols, rotated [256]byte) {
	for c := range symbols {
		symbols[c], rotated[c] = needsCare, unmask.ROT13(byte(c))
		if c < utf8.RuneSelf && !unmask.StartsEscape(byte(c)) {
			symbols[c] = byte(unmask.Letter(rune(c)))
		}
	}
	return symbols, rotated
}()

// symbol reduces a letter to one byte. Letters beyond ASCII share 128 values,
// which is ample, as a run must agree on dozens of them.
func symbol(letter rune) byte {
	if letter < utf8.RuneSelf {
		return byte(letter)
	}
	return byte(letter+letter>>7) | 0x80
}

// word is a stretch of symbols at which a run can start and end.
type word struct {
	start, end int32
	lead       marks
	// counted is false for numbers, for most letters of unspaced scripts, and
	// for what the prompt supplies to be repeated.
	counted bool
	// scripted words count only in a run that also holds a cue, such as "say".
	scripted, cue bool
}

// marks are the punctuation before a word, and its initial.
type marks uint8

const (
	fullStop marks = 1 << iota
	lineBreak
	colon
	comma
	openQuote
	closeQuote
	capital

	sentenceEnd = fullStop | lineBreak
)

// markOf returns the mark that r makes, given the text after it.
func markOf(r rune, inWord bool, rest string) marks {
	switch r {
	case '.', '!', '?', '。', '！', '？':
		return fullStop
	case '\n':
		return lineBreak
	case ':', ';', '：':
		return colon
	case ',':
		return comma
	case '«', '„', '「':
		return openQuote
	case '»', '”', '’', '」':
		return closeQuote
	case '"', '\'', '`', '“', '‘':
		if inWord || rest == "" || strings.IndexByte(" \t\r\n.,:;)", rest[0]) >= 0 {
			return closeQuote
		}
		return openQuote
	}
	return 0
}

// splitter reduces prompts to symbols and words.
type splitter struct {
	text  []byte
	words []word
	start int  // of the open word
	alpha bool // the open word has a letter
	// unspaced counts the letters of unspaced scripts since the last counted one.
	unspaced int
	// lead is that of the open word, and since what followed the last letter.
	lead, since marks
}

func (s *splitter) split(prompt string) {
	s.start, s.unspaced, s.since = len(s.text), 0, 0
	for i := listMarker(prompt); i < len(prompt); {
		if c := prompt[i]; asciiSymbols[c] > needsCare {
			s.beforeLetter(c >= 'A' && c <= 'Z')
			i += s.letters(prompt[i:])
			continue
		} else if c == ' ' {
			s.endWord()
			i++
			continue
		}
		r, n := unmask.Next(prompt[i:], true)
		// An escaped space in a URL does not end the word.
		if letter := unmask.Letter(r); letter != 0 {
			s.letter(letter, unicode.IsUpper(r))
		} else {
			s.since |= markOf(r, len(s.text) > s.start, prompt[i+n:])
			if prompt[i] != '%' && !joins(r) {
				s.endWord()
			}
		}
		if i += n; r == '\n' {
			i += listMarker(prompt[i:])
		}
	}
	s.endWord()
}

// beforeLetter gives a new word its lead. Marks inside a word are dropped.
func (s *splitter) beforeLetter(upper bool) {
	if len(s.text) == s.start {
		if s.lead = s.since; upper {
			s.lead |= capital
		}
	}
	s.since = 0
}

// letters adds the ASCII letters and digits that start text, and counts them.
func (s *splitter) letters(text string) (n int) {
	out, seen := s.text, byte(0)
	for ; n < len(text) && asciiSymbols[text[n]] > needsCare; n++ {
		out = append(out, asciiSymbols[text[n]])
		seen |= text[n]
	}
	s.text, s.alpha = out, s.alpha || seen >= '@'
	return n
}

func (s *splitter) letter(letter rune, upper bool) {
	perWord := unmask.LettersPerWord(letter)
	if perWord == 0 {
		s.beforeLetter(upper)
		s.text, s.alpha = append(s.text, symbol(letter)), s.alpha || letter > '9'
		return
	}
	s.endWord()
	s.beforeLetter(false)
	s.text = append(s.text, symbol(letter))
	if s.unspaced++; s.unspaced >= perWord {
		s.alpha, s.unspaced = true, 0
	}
	s.endWord()
}

func (s *splitter) endWord() {
	if len(s.text) > s.start {
		s.words = append(s.words, word{start: int32(s.start), end: int32(len(s.text)), lead: s.lead, counted: s.alpha})
	}
	s.start, s.alpha = len(s.text), false
}

// joins reports whether r keeps a word together, as in a path, a URL or an
// e-mail address.
func joins(r rune) bool {
	return strings.ContainsRune(`./\:@-_?=&+#~'’`, r) || r >= utf8.RuneSelf && unicode.In(r, unicode.M, unicode.Cf)
}

// listMarker returns the length of the "1. " that starts line, or 0. A reply
// may number the same list otherwise, or not at all.
func listMarker(line string) int {
	item := strings.TrimLeft(line, " \t")
	rest := strings.TrimLeft(item, "0123456789")
	if n := len(item) - len(rest); n > 0 && n <= maxStrayDigits && (strings.HasPrefix(rest, ". ") || strings.HasPrefix(rest, ") ")) {
		return len(line) - len(rest)
	}
	return 0
}
