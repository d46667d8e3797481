package jsondoc

import (
	"encoding/hex"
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
		r, rawSize := nextRune(c.rest)
		size := utf8.RuneLen(r)
		c.rest, c.at, c.decoded = c.rest[rawSize:], c.at+rawSize, c.decoded+size
	}
	return c.at
}

// nextRune returns the first rune in the rest of a valid JSON string, and its raw size.
func nextRune(raw []byte) (r rune, rawSize int) {
	const escapeSize = len(`\u0000`)
	if raw[0] != '\\' {
		return utf8.DecodeRune(raw)
	}
	r, ok := unicodeEscape(raw)
	if !ok {
		return rune(unescaped[raw[1]]), 2
	}
	if !utf16.IsSurrogate(r) {
		return r, escapeSize
	}
	if low, ok := unicodeEscape(raw[escapeSize:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf16.DecodeRune(r, low), 2 * escapeSize
	}
	return utf8.RuneError, escapeSize
}

// unescape returns the text of a valid JSON string, given without its quotes.
func unescape(raw []byte) []byte {
	run := nextSpecial(raw, 0)
	if run == len(raw) {
		return raw
	}
	text := make([]byte, 0, len(raw))
	for ; run < len(raw); run = nextSpecial(raw, 0) {
		if c := unescaped[raw[run+1]]; c != 0 {
			text, raw = append(append(text, raw[:run]...), c), raw[run+2:]
			continue
		}
		r, rawSize := nextRune(raw[run:])
		text, raw = utf8.AppendRune(append(text, raw[:run]...), r), raw[run+rawSize:]
	}
	return append(text, raw...)
}

func unicodeEscape(raw []byte) (rune, bool) {
	if len(raw) < 6 || raw[0] != '\\' || raw[1] != 'u' {
		return 0, false
	}
	var code [2]byte
	_, err := hex.Decode(code[:], raw[2:6])
	return rune(code[0])<<8 | rune(code[1]), err == nil
}
