package unmask

import (
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxEscape is the length in bytes of the longest escape that [Next] reads.
const maxEscape = 32

// Lengths that the readers of escapes return when they read no character.
const (
	unfinished = 0
	malformed  = -1
)

// StartsEscape reports whether an escape can start with c.
func StartsEscape(c byte) bool { return c == '%' || c == '&' || c == '\\' }

// Next returns the first character of s, which is not empty, and its length.
// It decodes %41, \x41, \u0041, \u{41}, \U00000041, \n, &#65;, &#x41; and
// &amp;. If s ends inside what may be an escape and is not the last of its
// text, the length is 0: call again with more.
func Next(s string, last bool) (r rune, n int) {
	switch s[0] {
	case '%':
		r, n = escapedBytes(s, "%")
	case '&':
		r, n = entity(s)
	case '\\':
		r, n = backslash(s)
	default:
		return utf8.DecodeRuneInString(s)
	}
	if n == malformed || n == unfinished && last {
		return rune(s[0]), 1
	}
	return r, n
}

// number reads prefix and then exactly width hex digits.
func number(s, prefix string, width int) (r rune, n int) {
	for ; n < len(prefix)+width; n++ {
		switch {
		case n == len(s):
			return 0, unfinished
		case n < len(prefix) && s[n] == prefix[n]:
		case n < len(prefix) || Hex(s[n]) == NoDigit:
			return 0, malformed
		default:
			r = r<<4 | rune(Hex(s[n]))
		}
	}
	return r, n
}

// escapedBytes reads one UTF-8 sequence in which each byte is escaped.
func escapedBytes(s, prefix string) (r rune, n int) {
	seq := make([]byte, 0, utf8.UTFMax)
	for !utf8.FullRune(seq) {
		b, size := number(s[n:], prefix, 2)
		if size <= 0 {
			return 0, size
		}
		seq, n = append(seq, byte(b)), n+size
	}
	if r, size := utf8.DecodeRune(seq); size == len(seq) && r != utf8.RuneError {
		return r, n
	}
	return 0, malformed
}

func backslash(s string) (r rune, n int) {
	if len(s) < 2 {
		return 0, unfinished
	}
	switch s[1] {
	case 'n', 'r', 't':
		return rune("\n\r\t"[strings.IndexByte("nrt", s[1])]), 2
	case 'x':
		return escapedBytes(s, `\x`)
	case 'U':
		return number(s, `\U`, 8)
	case 'u':
		if strings.HasPrefix(s, `\u{`) {
			return delimited(s, 3, 16, '}')
		}
		if r, n = number(s, `\u`, 4); !utf16.IsSurrogate(r) {
			return r, n
		}
		low, size := number(s[n:], `\u`, 4)
		if size <= 0 {
			return 0, size
		}
		return utf16.DecodeRune(r, low), n + size
	}
	return 0, malformed
}

// delimited reads the digits from s[from] on, and closer if it follows them.
func delimited(s string, from int, base rune, closer byte) (r rune, n int) {
	for n = from; n < maxEscape && r <= utf8.MaxRune; n++ {
		switch {
		case n == len(s):
			return 0, unfinished
		case rune(Hex(s[n])) < base:
			r = r*base + rune(Hex(s[n]))
		case n == from:
			return 0, malformed
		case s[n] == closer:
			return r, n + 1
		default:
			return r, n
		}
	}
	return 0, malformed
}

func entity(s string) (r rune, n int) {
	switch {
	case strings.HasPrefix(s, "&#x"), strings.HasPrefix(s, "&#X"):
		return delimited(s, 3, 16, ';')
	case strings.HasPrefix(s, "&#"):
		return delimited(s, 2, 10, ';')
	}
	for n = 1; n < maxEscape; n++ {
		if n == len(s) {
			return 0, unfinished
		}
		if s[n] == ';' {
			// The copy keeps the callers' buffers off the heap.
			text := html.UnescapeString(strings.Clone(s[:n+1]))
			if r, size := utf8.DecodeRuneInString(text); size == len(text) {
				return r, n + 1
			}
		}
		if s[n] >= utf8.RuneSelf || asciiLetters[s[n]] == 0 {
			break
		}
	}
	return 0, malformed
}

// Carry keeps the unfinished escape at the end of one piece of a text for the
// next piece. The zero value is empty.
type Carry struct {
	buf [maxEscape]byte
	n   uint8
}

// Keep stores s, for which [Next] returned the length 0, or which is empty.
func (c *Carry) Keep(s string) { c.n = uint8(copy(c.buf[:], s)) }

// Bytes returns what is kept.
func (c *Carry) Bytes() []byte { return c.buf[:c.n] }
