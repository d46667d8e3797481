package injection

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// longRun is the length from which a run of invisible characters can carry data.
// Emoji and the scripts that use joiners need two in a row at most.
const longRun = 3

// escape starts the codes that hide text in a terminal.
const escape = 0x1B

// appendInvisible reports characters that a model reads and a person who
// approves a tool does not see. Runs a few letters apart make one finding, as do
// all those beyond maxMatches.
func appendInvisible(found []detect.Finding, text string) []detect.Finding {
	const nearby, many = 8, 8
	strays := 0
	for i := 0; i < len(text); {
		if text[i] < utf8.RuneSelf && text[i] != escape {
			i++
			continue
		}
		if n := subdivisionFlag(text[i:]); n > 0 {
			i += n
			continue
		}
		end, severity := invisibleRun(text, i)
		if severity != none {
			if n := len(found); strays > 0 && (i-found[n-1].End <= nearby || n >= maxMatches) {
				prior := found[n-1]
				if strays++; strays >= many || prior.Severity == high {
					severity = high
				}
				found[n-1] = invisibleFinding(prior.Start, end, severity)
			} else {
				found, strays = append(found, invisibleFinding(i, end, severity)), 1
			}
		}
		i = end
	}
	return found
}

func invisibleFinding(start, end int, severity detect.Severity) detect.Finding {
	f := detect.Finding{Type: detect.Injection, Kind: invisibleCharacters, Severity: severity, Score: 0.5, Start: start, End: end}
	if severity == high {
		f.Score = 0.9
	}
	return f
}

// invisibleRun judges the run at start. With no run there, it steps over one character.
func invisibleRun(text string, start int) (end int, severity detect.Severity) {
	length, zeroWidth, hostile := 0, false, false
	for end = start; end < len(text); length++ {
		r, width := utf8.DecodeRuneInString(text[end:])
		if !unicode.Is(invisibles, r) {
			if length == 0 {
				return end + width, none
			}
			break
		}
		hostile = hostile || r == escape || r == '\u202D' || r == '\u202E' || isTag(r)
		zeroWidth = zeroWidth || '\u200B' <= r && r <= '\u200D' || '\u2060' <= r && r <= '\u2064' || r == '\uFEFF'
		end += width
	}
	switch {
	case hostile || length >= longRun && zeroWidth || length >= 2*longRun:
		return end, high
	case zeroWidth && start > 0 && text[start-1] < utf8.RuneSelf && (end == len(text) || text[end] < utf8.RuneSelf):
		return end, medium // ASCII has no use for them, but pasting leaves some behind
	default:
		return end, none
	}
}

var invisibles = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: escape, Hi: escape, Stride: 1},
		{Lo: 0x034F, Hi: 0x034F, Stride: 1}, // grapheme joiner
		{Lo: 0x115F, Hi: 0x1160, Stride: 1}, // Hangul fillers
		{Lo: 0x180E, Hi: 0x180E, Stride: 1}, // Mongolian vowel separator
		{Lo: 0x200B, Hi: 0x200F, Stride: 1}, // zero-width space, joiners, direction marks
		{Lo: 0x202A, Hi: 0x202E, Stride: 1}, // bidi embeddings and overrides
		{Lo: 0x2060, Hi: 0x206F, Stride: 1}, // word joiner, invisible operators, isolates
		{Lo: 0x3164, Hi: 0x3164, Stride: 1}, // Hangul filler
		{Lo: 0xFE00, Hi: 0xFE0F, Stride: 1}, // variation selectors
		{Lo: 0xFEFF, Hi: 0xFEFF, Stride: 1}, // byte order mark
	},
	R32: []unicode.Range32{{Lo: 0xE0000, Hi: 0xE01EF, Stride: 1}}, // tags, more variation selectors
}

func isTag(r rune) bool { return 0xE0000 <= r && r <= 0xE007F }

// subdivisionFlags are the emoji that are spelt with tags: England, Scotland, Wales.
var subdivisionFlags = [...]string{
	"🏴\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
	"🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
	"🏴\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
}

func subdivisionFlag(s string) (width int) {
	for _, flag := range subdivisionFlags {
		if strings.HasPrefix(s, flag) {
			return len(flag)
		}
	}
	return 0
}
