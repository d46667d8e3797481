// Package visible shows a reader the characters that would hide from them, or
// that would give orders to their terminal.
package visible

import (
	"fmt"
	"strings"
	"unicode"
)

const blankBraille = '\u2800'

// IsHidden reports whether r draws nothing, or is white space other than the
// space and the line feed.
func IsHidden(r rune) bool {
	return r != '\n' && !unicode.IsPrint(r) || r == blankBraille ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Escape spells each hidden character as \uXXXX or \UXXXXXXXX, which Go and YAML
// read between double quotes.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case !IsHidden(r):
			out.WriteRune(r)
		case r <= 0xFFFF:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return out.String()
}
