package normal

import (
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// unescape decodes the backslash escape, percent-encoding, HTML entity or colour
// code that s starts with. The width is zero if there is none.
func unescape(s string) (r rune, width int) {
	if len(s) < 2 {
		return 0, 0
	}
	switch s[0] {
	case '%':
		return escapedBytes(s, "%")
	case '&':
		return entity(s)
	case '\x1b':
		return colourCode(s)
	}
	switch s[1] {
	case 'n':
		return '\n', 2
	case 'r', 't':
		return ' ', 2
	case '"', '\'':
		return rune(s[1]), 2
	case 'x':
		return escapedBytes(s, `\x`)
	case 'U':
		if r, n := number(s[2:], 16, 8); n == 8 {
			return r, 10
		}
	case 'u':
		return utf16Escape(s)
	}
	return 0, 0
}

// colourCode reads a terminal's colour code, which shell output is full of, as an
// invisible character.
func colourCode(s string) (r rune, width int) {
	const longest = 40
	s = s[:min(len(s), longest)]
	if rest := strings.TrimLeft(s[2:], "0123456789;"); s[1] == '[' && strings.HasPrefix(rest, "m") {
		return utf8.RuneError, len(s) - len(rest) + 1
	}
	return 0, 0
}

func utf16Escape(s string) (r rune, width int) {
	r, n := number(s[2:], 16, 4)
	if n < 4 {
		return 0, 0
	}
	if utf16.IsSurrogate(r) && strings.HasPrefix(s[6:], `\u`) {
		if low, n := number(s[8:], 16, 4); n == 4 && utf16.IsSurrogate(low) {
			return utf16.DecodeRune(r, low), 12
		}
	}
	return r, 6
}

// escapedBytes decodes one UTF-8 character whose bytes are each written as
// prefix and two hex digits.
func escapedBytes(s, prefix string) (r rune, width int) {
	var buf [utf8.UTFMax]byte
	n := 0
	for n < len(buf) && !utf8.FullRune(buf[:n]) && strings.HasPrefix(s, prefix) {
		b, digits := number(s[len(prefix):], 16, 2)
		if digits < 2 {
			break
		}
		buf[n] = byte(b & 0xFF)
		n++
		s = s[len(prefix)+2:]
	}
	r, n = utf8.DecodeRune(buf[:n])
	return r, n * (len(prefix) + 2)
}

func entity(s string) (r rune, width int) {
	if s[1] != '#' {
		return namedEntity(s)
	}
	base, from := rune(10), 2
	if len(s) > 2 && s[2]|0x20 == 'x' {
		base, from = 16, 3
	}
	r, n := number(s[from:], base, 16)
	if n == 0 {
		return 0, 0
	}
	if width = from + n; width < len(s) && s[width] == ';' {
		width++
	}
	return r, width
}

// commonEntities spares the frequent names a call to package html, which allocates.
var commonEntities = map[string]rune{
	"&amp;": '&', "&lt;": '<', "&gt;": '>', "&quot;": '"', "&apos;": '\'', "&nbsp;": ' ',
}

func namedEntity(s string) (r rune, width int) {
	const longest = len("&NegativeVeryThinSpace;")
	end := 1
	for end < min(len(s), longest) && plainLetters[s[end]] != 0 {
		end++
	}
	if end < len("&lt") || end == len(s) || s[end] != ';' {
		return 0, 0
	}
	name := s[:end+1]
	if r, ok := commonEntities[name]; ok {
		return r, len(name)
	}
	decoded := html.UnescapeString(name)
	if r, n := utf8.DecodeRuneInString(decoded); n == len(decoded) {
		return r, len(name)
	}
	return 0, 0
}

// number reads up to limit digits. Values beyond Unicode stay beyond it.
func number(s string, base rune, limit int) (value rune, digits int) {
	for digits < min(len(s), limit) {
		d := rune(hexValues[s[digits]])
		if d >= base {
			break
		}
		value = min(value*base+d, utf8.MaxRune+1)
		digits++
	}
	return value, digits
}
