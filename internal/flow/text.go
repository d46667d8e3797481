package flow

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

// unescape decodes backslash escapes, percent-encoding and HTML entities, and joins
// the lines that YAML breaks with a backslash.
func unescape(text string) string {
	if !strings.ContainsAny(text, `\%&`) {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	for i := 0; i < len(text); {
		switch rest := text[i:]; {
		case !unmask.StartsEscape(rest[0]):
			b.WriteByte(rest[0])
			i++
		case strings.HasPrefix(rest, "\\\n"), strings.HasPrefix(rest, "\\\r\n"):
			_, next, _ := strings.Cut(rest, "\n")
			i = len(text) - len(strings.TrimLeft(next, " "))
		case strings.HasPrefix(rest, `\ `):
			i++
		default:
			r, width := unmask.Next(rest, true)
			b.WriteRune(r)
			i += width
		}
	}
	return b.String()
}

// lastVisible returns the last byte of text that is not a space or a tab, looking
// back a little way, or a line break if there is none.
func lastVisible(text string) byte {
	const reach = 64
	if text = strings.TrimRight(text[max(len(text)-reach, 0):], " \t"); text == "" {
		return '\n'
	}
	return text[len(text)-1]
}

// firstVisible is the mirror of lastVisible.
func firstVisible(text string) byte {
	const reach = 64
	if text = strings.TrimLeft(text[:min(len(text), reach)], " \t\r"); text == "" {
		return '\n'
	}
	return text[0]
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isAlphanumeric(c byte) bool { return isDigit(c) || isUpper(c) || isLower(c) }
