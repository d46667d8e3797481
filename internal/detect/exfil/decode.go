package exfil

import (
	stdhtml "html"
	"regexp"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

func decodeHTML(text string) string { return stdhtml.UnescapeString(text) }

var markdownEscape = regexp.MustCompile(`\\[[:punct:]]|&#?\w{1,32};`)

func decodeMarkdown(text string) string {
	if !strings.ContainsAny(text, `\;`) {
		return text
	}
	return markdownEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if escape[0] == '&' {
			return decodeHTML(escape)
		}
		if escape == `\@` { // kept, so that both readings of the host are checked
			return escape
		}
		return escape[1:]
	})
}

var cssEscape = regexp.MustCompile(`(?s)\\(?:[[:xdigit:]]{1,6}\s?|.)`)

func decodeCSS(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return cssEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if code, err := strconv.ParseUint(strings.TrimSpace(escape[1:]), 16, 24); err == nil {
			return string(rune(code))
		}
		return escape[1:]
	})
}

// unescapePercent decodes what it can, where net/url would refuse the whole.
func unescapePercent(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) && unmask.Hex(text[i+1])|unmask.Hex(text[i+2]) != unmask.NoDigit {
			c = unmask.Hex(text[i+1])<<4 | unmask.Hex(text[i+2])
			i += 2
		}
		out = append(out, c)
	}
	return string(out)
}
