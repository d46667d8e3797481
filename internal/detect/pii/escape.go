package pii

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const longestEscape = len(`\u0000`)

// unescaper finds JSON's escapes between double quotes on one line. Elsewhere,
// as in CORP\tom, a backslash is itself.
type unescaper struct {
	quoted bool
}

// cut returns the length of the plain text that starts text, and the character
// and size of the escape after it. The size is 0 if text ends there or in an
// unfinished escape.
func (u *unescaper) cut(text string) (plain int, r rune, size int) {
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"':
			u.quoted = !u.quoted
		case c == '\n':
			u.quoted = false
		case c == '\\' && u.quoted:
			if r, size, short := decodeEscape(text[i:]); short || size > 0 {
				return i, r, size
			}
		}
	}
	return len(text), 0, 0
}

// decodeEscape reads text, which starts with a backslash. The size is 0 if that
// opens no escape, and short is set if more text could make it one.
func decodeEscape(text string) (r rune, size int, short bool) {
	if len(text) < 2 {
		return 0, 0, true
	}
	if i := strings.IndexByte(`nrtbf"\/`, text[1]); i >= 0 {
		return rune("\n\r\t\b\f\"\\/"[i]), 2, false
	}
	code := text[2:min(len(text), longestEscape)]
	if text[1] != 'u' || strings.Trim(code, "0123456789abcdefABCDEF") != "" {
		return 0, 0, false
	}
	if len(text) < longestEscape {
		return 0, 0, true
	}
	n, err := strconv.ParseUint(code, 16, 16)
	if r = rune(n); err != nil || utf16.IsSurrogate(r) {
		r = utf8.RuneError
	}
	return r, longestEscape, false
}

// shifts turns offsets in unescaped text into offsets in the text as given.
type shifts struct {
	passed int // what escapes before the last offset asked for add
	ahead  []shift
}

// shift is an escape whose character ends at end, and is shorter by extra bytes.
type shift struct{ end, extra int }

// original must be given offsets in ascending order.
func (s *shifts) original(offset int) int {
	for len(s.ahead) > 0 && s.ahead[0].end <= offset {
		s.passed, s.ahead = s.passed+s.ahead[0].extra, s.ahead[1:]
	}
	return offset + s.passed
}
