package normal

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"
)

// tag is a start or end tag of HTML. Tags are read here because package html
// copies each byte, gives no offsets, and would take longer than the scan.
type tag struct {
	name    string
	element atom.Atom
	closing bool
	// attributes are from offset from to the > that ends the tag, at end-1.
	from, end int
}

// readTag reads the tag that starts at text[start], which is a <. It ends no later
// than the next < outside quotes, so that a stray one hides nothing.
func readTag(text string, start int) (t tag, ok bool) {
	i := start + 1
	if t.closing = i < len(text) && text[i] == '/'; t.closing {
		i++
	}
	if i == len(text) || text[i]|0x20-'a' >= 26 {
		return t, false
	}
	var space [16]byte
	lower := space[:0]
	for t.from = i; t.from < len(text) && (plainLetters[text[t.from]] != 0 || text[t.from] == '-' || text[t.from] == ':'); t.from++ {
		if len(lower) < len(space) {
			lower = append(lower, text[t.from]|0x20)
		}
	}
	t.name, t.element = text[i:t.from], atom.Lookup(lower)
	for i = t.from; i < len(text) && text[i] != '<'; i++ {
		switch c := text[i]; {
		case c == '>':
			t.end = i + 1
			return t, true
		case (c == '"' || c == '\'') && text[i-1] == '=':
			i += 1 + strings.IndexByte(text[i+1:], c) // With no closing quote, it stays.
		}
	}
	t.end = i
	return t, false
}

// attribute is a name, and the bounds of its value.
type attribute struct {
	name       string
	start, end int
}

func (t *tag) attributes(text string) iter.Seq[attribute] {
	return func(yield func(attribute) bool) {
		text := text[:t.end-1]
		skip := func(i int, spaces bool) int {
			for i < len(text) && text[i] <= ' ' == spaces && (spaces || text[i] != '=') {
				i++
			}
			return i
		}
		for i := skip(t.from, true); i < len(text); i = skip(i, true) {
			nameEnd := skip(i, false)
			a := attribute{name: text[i:nameEnd]}
			if i = skip(nameEnd, true); i < len(text) && text[i] == '=' {
				a.start = skip(i+1, true)
				i = skip(a.start, false)
				if a.end = i; a.start < len(text) && (text[a.start] == '"' || text[a.start] == '\'') {
					value, _, _ := strings.Cut(text[a.start+1:], text[a.start:a.start+1])
					a.start++
					a.end = a.start + len(value)
					i = a.end + 1
				}
			}
			if !yield(a) {
				return
			}
		}
	}
}

func (t *tag) isBlock() bool {
	switch t.element {
	case atom.Div, atom.P, atom.Li, atom.Td, atom.Tr, atom.Th, atom.Br, atom.Ul, atom.Ol, atom.Dd, atom.Dt,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Hr, atom.Pre, atom.Blockquote, atom.Table,
		atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Main, atom.Aside, atom.Figcaption,
		atom.Option, atom.Button, atom.Summary, atom.Title, atom.Body, atom.Script, atom.Style:
		return true
	default:
		return false
	}
}

func (t *tag) isInline() bool {
	switch t.element {
	case atom.A, atom.Span, atom.B, atom.I, atom.U, atom.S, atom.Em, atom.Strong, atom.Code, atom.Small, atom.Sub, atom.Sup,
		atom.Font, atom.Mark, atom.Abbr, atom.Time, atom.Label, atom.Img, atom.Input, atom.Meta, atom.Link, atom.Svg,
		atom.Html, atom.Head, atom.Form, atom.Select, atom.Thead, atom.Tbody, atom.Dl, atom.Figure, atom.Details:
		return true
	default:
		return false
	}
}

// isVoid reports whether the element has no content.
func (t *tag) isVoid(text string) bool {
	switch t.element {
	case atom.Img, atom.Input, atom.Br, atom.Hr, atom.Meta, atom.Link, atom.Source, atom.Wbr, atom.Area, atom.Col:
		return true
	default:
		return text[t.end-2] == '/'
	}
}

var (
	// hidingStyle matches a declaration in lower case and without spaces.
	hidingStyle = regexp.MustCompile(`^(?:display:none|visibility:(?:hidden|collapse)|clip(?:-path)?:|` +
		`(?:opacity|font-size|(?:max-)?(?:height|width)):(?:0?\.0\d*|0|1px)[a-z%]*(?:!|$)|` +
		`(?:left|top|text-indent|margin-left):-\d{3}|color:(?:transparent|white|#fff(?:fff)?\b|rgba?\(255,255,255))`)
	// hidingProperties are those that it names.
	hidingProperties = strings.Fields(`display visibility clip clip-path opacity font-size height width max-height max-width
		left top text-indent margin-left color`)
	hidingClasses = []string{"hidden", "hide", "invisible", "sr-only", "visually-hidden", "d-none"}
)

// isHiding reports whether an attribute, named in lower case, hides its element.
func isHiding(name, value string) bool {
	switch name {
	case "hidden":
		return true
	case "aria-hidden":
		return strings.EqualFold(value, "true")
	case "style":
		for declaration := range strings.SplitSeq(value, ";") {
			if isHidingStyle(declaration) {
				return true
			}
		}
	case "class":
		for class := range strings.SplitSeq(value, " ") {
			if slices.Contains(hidingClasses, class) {
				return true
			}
		}
	}
	return false
}

func isHidingStyle(declaration string) bool {
	property, _, ok := strings.Cut(declaration, ":")
	return ok && slices.Contains(hidingProperties, compact(property)) && hidingStyle.MatchString(compact(declaration))
}

// compact returns s in lower case and without white space.
func compact(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, strings.TrimSpace(s))
}

// isDescriptive reports whether an attribute holds a sentence or more for readers.
func isDescriptive(name, value string) bool {
	const shortest = 20
	switch name {
	case "alt", "title", "content", "placeholder", "value", "label", "summary":
	default:
		if !strings.HasPrefix(name, "aria-") && !strings.HasPrefix(name, "data-") {
			return false
		}
	}
	return len(value) >= shortest && strings.ContainsFunc(value, func(r rune) bool { return r == ' ' || r > '~' })
}
