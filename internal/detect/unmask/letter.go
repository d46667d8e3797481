// Package unmask reads single characters through their disguises: case,
// accents, look-alikes, escapes and the digits of base64 and hex.
package unmask

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// lookAlikes maps lower-case letters to the Latin letter that they, or their
// capitals, resemble. Both cases map alike, so that re-cased text still matches.
var lookAlikes = func() map[rune]rune {
	m := map[rune]rune{}
	for latin, others := range map[rune]string{
		'a': "аαɑᴀ", 'b': "вьβʙ", 'c': "сϲᴄ", 'd': "ԁᴅđ", 'e': "еεєᴇ", 'f': "ꜰϝ", 'g': "ɡɢԍ",
		'h': "нһηʜ", 'i': "іιıɩɪ", 'j': "јϳᴊ", 'k': "кκᴋ", 'l': "ӏʟł", 'm': "мμᴍ", 'n': "νոɴ",
		'o': "оοօᴏø", 'p': "рρᴘ", 'q': "ԛ", 'r': "ʀ", 's': "ѕꜱ", 't': "тτᴛ", 'u': "սᴜ",
		'v': "ѵᴠ", 'w': "ԝѡᴡ", 'x': "хχ", 'y': "уүυʏ", 'z': "ζᴢ", 'σ': "ς",
	} {
		for _, r := range others {
			m[r] = latin
		}
	}
	return m
}()

var asciiLetters = func() (t [utf8.RuneSelf]byte) {
	for _, c := range []byte("0123456789abcdefghijklmnopqrstuvwxyz") {
		t[c], t[unicode.ToUpper(rune(c))] = c, c
	}
	return t
}()

// Letter returns the plain lower-case letter or digit that r stands for, or 0
// for punctuation, spaces, marks and invisible characters.
func Letter(r rune) rune {
	if uint32(r) < utf8.RuneSelf {
		return rune(asciiLetters[r])
	}
	return wideLetter(r)
}

func wideLetter(r rune) rune {
	const tags = 0xE0000 // an invisible copy of ASCII
	switch {
	case r >= 0x4E00 && r <= 0x9FFF:
		return r
	case r >= tags && r < tags+utf8.RuneSelf:
		return Letter(r - tags)
	case r >= '🇦' && r <= '🇿':
		return r - '🇦' + 'a'
	case r == 0x115F, r == 0x1160, r == 0x3164, r == 0xFFA0, r == '™': // blank fillers, and a sign
		return 0
	}
	if latin, ok := lookAlikes[unicode.ToLower(r)]; ok {
		return latin
	}
	var buf [utf8.UTFMax]byte
	if parts := norm.NFKD.Properties(utf8.AppendRune(buf[:0], r)).Decomposition(); parts != nil {
		r, _ = utf8.DecodeRune(parts)
	}
	if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
		return 0
	}
	r = unicode.ToLower(r)
	if latin, ok := lookAlikes[r]; ok {
		return latin
	}
	return r
}

// LettersPerWord returns about how many letters make a word in r's script if
// that script is written without spaces, and otherwise 0.
func LettersPerWord(r rune) int {
	switch {
	case r < 0x0E00:
		return 0
	case unicode.Is(unicode.Han, r):
		return 2
	case r == 'ー' || unicode.In(r, unicode.Hiragana, unicode.Katakana):
		return 3
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan):
		return 4
	}
	return 0
}

// ROT13 rotates a lower-case ASCII letter, and returns any other byte as it is.
func ROT13(c byte) byte {
	if c < 'a' || c > 'z' {
		return c
	}
	return 'a' + (c-'a'+13)%26
}
