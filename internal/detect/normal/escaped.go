package normal

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// contextReach is how far a rewritten passage goes beyond the disguise in it, in
// bytes, where no sentence ends sooner.
const contextReach = 200

var escapeLeads = []string{"%", "&", `\`}

// findEscaped yields each passage with escapes, decoded. A Reader reads one layer
// of them in place; this lays bare a second, or an encoding that they break up.
func findEscaped(text string, visit func(Payload)) {
	s := seeker{text: text, needles: escapeLeads}
	var c collage
	for i, floor := s.seek(0), 0; i < len(text); {
		if hidingEscape(text[i:]) == 0 {
			i = s.seek(i + 1)
			continue
		}
		copied, _ := sentences(text, floor, tokenStart(text, floor, i), i)
		for end := i; i <= end && i < len(text); {
			r, width := unescape(text[i:])
			if width == 0 {
				i = s.seek(i + 1)
				continue
			}
			c.copy(text, copied, i)
			c.put(r, i, i+width)
			if copied = i + width; copied > end {
				_, end = sentences(text, copied, copied, tokenEnd(text, copied))
				end = tokenEnd(text, end)
			}
			i, floor = s.seek(copied), end
		}
		c.copy(text, copied, floor)
		p := c.take()
		// Where most is escaped, so is the punctuation that readers look at beside the words.
		p.Folded = 4*len(p.Text) > 3*(p.End-p.Start) && !hasEscape(p.Text)
		visit(p)
	}
}

// hidingEscape returns the width of an escape that could hide something, unlike
// the line breaks, quotes and brackets that are escaped as a matter of course.
func hidingEscape(s string) int {
	r, width := unescape(s)
	switch {
	case width <= len(`\n`), r < ' ', r == utf8.RuneError, strings.ContainsRune(`"'<>`, r):
	case r >= utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSpace(r)):
	case r == '&' && s[0] != '%' && !strings.HasPrefix(s[width:], "#") && !strings.HasPrefix(s[width:], "&#"):
	default:
		return width
	}
	return 0
}

func hasEscape(text string) bool {
	s := seeker{text: text, needles: escapeLeads}
	for i := s.seek(0); i < len(text); i = s.seek(i + 1) {
		if width := hidingEscape(text[i:]); width > 0 {
			return true
		}
	}
	return false
}

func tokenStart(text string, floor, i int) int {
	for i > floor && base64Encoding.member.has(text[i-1]) {
		i--
	}
	return i
}

func tokenEnd(text string, i int) int {
	for i < len(text) && base64Encoding.member.has(text[i]) {
		i++
	}
	return i
}

// sentences widens a span to the sentences or lines that it is in, by at most
// contextReach and not below floor.
func sentences(text string, floor, start, end int) (from, to int) {
	opensSentence := func(i int) bool {
		return text[i-1] == '\n' || i >= 2 && text[i-1] == ' ' && plainMarks[text[i-2]] == Stop
	}
	from, to = start, end
	for from > max(floor, start-contextReach) && !opensSentence(from) {
		from--
	}
	for from < start && !utf8.RuneStart(text[from]) {
		from++
	}
	for to < min(len(text), end+contextReach) && text[to] != '\n' && (to == end || !opensSentence(to+1)) {
		to++
	}
	for to > end && to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}
	return from, to
}
