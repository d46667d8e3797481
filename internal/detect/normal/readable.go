package normal

import (
	"bytes"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// readableParts returns the stretches of b that look like UTF-8 text, a line each.
func readableParts(b []byte) string {
	var parts strings.Builder
	for from := 0; from+minPayload <= len(b); {
		if i := lastUnreadable(b[from:]); i >= 0 {
			from += i + 1
			continue
		}
		i := from + minPayload - 1
		for i >= from && isReadable(b, i) {
			i--
		}
		if i >= from {
			from = i + 1
			continue
		}
		end := from + minPayload
		for end < len(b) && isReadable(b, end) {
			end++
		}
		// One byte over and over is padding, and reads alike at every alignment.
		if part := b[from:end]; !bytes.Equal(part[1:], part[:len(part)-1]) {
			if parts.Len() > 0 {
				parts.WriteByte('\n')
			}
			parts.Write(part)
		}
		from = end + 1
	}
	return parts.String()
}

// neverText holds 1 for the bytes that no UTF-8 text has.
var neverText = func() (set byteSet) {
	for c := range set {
		if c < ' ' && c != '\n' && c != '\r' && c != '\t' || c == 0xC0 || c == 0xC1 || c > 0xF4 {
			set[c] = 1
		}
	}
	return set
}()

// lastUnreadable returns the place of the last such byte among the first
// minPayload of b, or -1. It skips through binary data without a branch for each byte.
func lastUnreadable(b []byte) int {
	var mask uint
	for i, c := range b[:minPayload] {
		mask |= uint(neverText[c]) << i
	}
	return bits.Len(mask) - 1
}

// isReadable reports whether b[i] could be part of text, given its neighbours.
func isReadable(b []byte, i int) bool {
	switch c := b[i]; {
	case c < utf8.RuneSelf:
		return c >= ' ' || c == '\n' || c == '\r' || c == '\t'
	case utf8.RuneStart(c):
		_, width := utf8.DecodeRune(b[i:])
		return width > 1
	default:
		return i > 0 && b[i-1] >= utf8.RuneSelf
	}
}
