package jsondoc

import (
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Cursor maps offsets in the decoded text of a string, or in a number, to offsets
// in the source. It only moves forward.
type Cursor struct {
	rest        []byte
	at, decoded int
}

// Cursor returns a cursor at the start of v, which is a string or a number.
func (v Value) Cursor() Cursor {
	raw, start := v.Raw(), int(v.node().start)
	if v.Kind() == String {
		return Cursor{rest: raw[1 : len(raw)-1], at: start + 1}
	}
	return Cursor{rest: raw, at: start}
}

// Seek moves to offset, or to the next rune boundary, and returns that place in the source.
func (c *Cursor) Seek(offset int) int {
	for c.decoded < offset && len(c.rest) > 0 {
		rawSize, size := nextRune(c.rest)
		c.rest, c.at, c.decoded = c.rest[rawSize:], c.at+rawSize, c.decoded+size
	}
	return c.at
}

// nextRune returns the raw and decoded sizes of the first rune in the rest of a
// valid JSON string.
func nextRune(raw []byte) (rawSize, size int) {
	const escapeSize = len(`\u0000`)
	if raw[0] != '\\' {
		_, size = utf8.DecodeRune(raw)
		return size, size
	}
	r, ok := unicodeEscape(raw)
	if !ok {
		return 2, 1
	}
	if !utf16.IsSurrogate(r) {
		return escapeSize, utf8.RuneLen(r)
	}
	if low, ok := unicodeEscape(raw[escapeSize:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return 2 * escapeSize, utf8.UTFMax
	}
	return escapeSize, utf8.RuneLen(utf8.RuneError)
}

func unicodeEscape(raw []byte) (rune, bool) {
	if len(raw) < 6 || raw[0] != '\\' || raw[1] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(string(raw[2:6]), 16, 16)
	return rune(code), err == nil
}
