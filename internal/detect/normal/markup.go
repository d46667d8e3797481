package normal

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// findMarkup yields what HTML hides from a person, each by itself: comments,
// hidden elements and descriptive attributes. It also yields, without the tags,
// each passage that tags break up.
func findMarkup(text string, visit func(Payload)) {
	if !hasMarkup(text) {
		return
	}
	p := page{text: text, tokens: html.NewTokenizer(strings.NewReader(text))}
	for start, end, kind := 0, 0, html.TextToken; kind != html.ErrorToken; start = end {
		kind = p.tokens.Next()
		end = start + len(p.tokens.Raw())
		switch kind {
		case html.ErrorToken:
			p.endHidden()
			p.endPassage()
		case html.TextToken:
			p.addText(start, end)
		case html.CommentToken:
			if body, ok := strings.CutPrefix(text[start:end], "<!--"); ok {
				p.alone(start+len("<!--"), strings.TrimSuffix(body, "-->"))
			}
		case html.DoctypeToken:
		default:
			p.addTag(kind, start, end)
		}
		for _, payload := range p.found {
			visit(payload)
		}
		p.found = p.found[:0]
	}
}

// hasMarkup looks for an end tag, a comment, or the start tag of an HTML element.
func hasMarkup(text string) bool {
	for {
		_, rest, found := strings.Cut(text, "<")
		if !found {
			return false
		}
		var space [12]byte
		name := space[:0]
		for len(name) < min(len(rest), len(space)) && plainLetters[rest[len(name)]] != 0 {
			name = append(name, rest[len(name)]|0x20)
		}
		if strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, "!--") || len(name) > 1 && atom.Lookup(name) != 0 {
			return true
		}
		text = rest
	}
}

// page is the state of findMarkup.
type page struct {
	text   string
	tokens *html.Tokenizer
	// passage holds the texts since the last block that ended a sentence.
	passage []node
	// gap is what the tags since the last text read as.
	gap rune
	// hidden holds the texts in the hidden element of that name, which is open depth times.
	hidden     []node
	hiddenName string
	depth      int
	collage    collage
	// found holds the payloads that the current token has ended.
	found []Payload
}

// node is a text between tags.
type node struct {
	start, end int
	gap        rune
	hidden     bool
}

func (p *page) addText(start, end int) {
	text := p.text[start:end]
	if strings.TrimSpace(text) == "" {
		if p.gap == 0 {
			p.gap = ' '
		}
		return
	}
	n := node{start, end, p.gap, p.depth > 0}
	if p.gap = 0; n.hidden {
		p.hidden = append(p.hidden, n)
	}
	// Of a long text, only the ends can be part of a sentence that a tag breaks.
	if len(text) > 4*contextReach {
		_, n.end = sentences(p.text, start, start, start)
		p.passage = append(p.passage, n)
		p.endPassage()
		n.start, _ = sentences(p.text, start, end-1, end)
		for n.end = end; n.start > start && p.text[n.start]&0xC0 == 0x80; {
			n.start--
		}
	}
	p.passage = append(p.passage, n)
}

func (p *page) addTag(kind html.TokenType, start, end int) {
	p.tokens.NextIsNotRawText() // or an open <script> would hide the rest
	name, more := p.tokens.TagName()
	element := atom.Lookup(name)
	if slices.Contains(blocks, element) {
		if p.gap = '\n'; p.endsSentence() || element == atom.Script || element == atom.Style {
			p.endPassage()
		}
	}
	hides := element == atom.Template || element == atom.Noscript
	for cursor := start; more; {
		var key, value []byte
		key, value, more = p.tokens.TagAttr()
		hides = hides || isHiding(key, value)
		if len(value) < minPayload || !isDescriptive(key) || bytes.Count(value, []byte(" ")) < 2 && isASCII(value) {
			continue
		}
		// A value with entities is not found as it is, and then stands for the whole tag.
		near := p.text[cursor:min(end, cursor+len(value)+4*contextReach)]
		if at := strings.Index(near, string(value)); at >= 0 {
			p.alone(cursor+at, near[at:at+len(value)])
			cursor += at + len(value)
		} else {
			p.found = append(p.found, Payload{Start: start, End: end, Text: string(value)})
		}
	}
	switch {
	case kind == html.SelfClosingTagToken || slices.Contains(voids, element):
	case p.depth == 0 && hides && kind == html.StartTagToken:
		p.hiddenName, p.depth = string(name), 1
	case p.depth == 0 || p.hiddenName != string(name):
	case kind == html.StartTagToken:
		p.depth++
	default:
		if p.depth--; p.depth == 0 {
			p.endHidden()
		}
	}
}

func (p *page) endsSentence() bool {
	if len(p.passage) == 0 {
		return false
	}
	last := p.passage[len(p.passage)-1]
	text := strings.TrimSpace(p.text[last.start:last.end])
	return text == "" || plainMarks[text[len(text)-1]] == Stop || strings.HasSuffix(text, "。")
}

// alone yields text, which is at that offset.
func (p *page) alone(start int, text string) {
	if len(text) >= minPayload {
		p.found = append(p.found, Payload{Start: start, End: start + len(text), Text: text, layout: aligned})
	}
}

func (p *page) endHidden() {
	if len(p.hidden) == 1 {
		p.alone(p.hidden[0].start, p.text[p.hidden[0].start:p.hidden[0].end])
	} else {
		p.join(p.hidden)
	}
	p.hidden = p.hidden[:0]
}

// endPassage yields the passage as a model reads it, and as a person does.
func (p *page) endPassage() {
	all := len(p.passage)
	if slices.ContainsFunc(p.passage, func(n node) bool { return !n.hidden }) {
		p.join(p.passage)
	}
	if shown := slices.DeleteFunc(p.passage, func(n node) bool { return n.hidden }); len(shown) < all {
		p.join(shown)
	}
	p.passage = p.passage[:0]
}

func (p *page) join(nodes []node) {
	if len(nodes) < 2 || nodes[len(nodes)-1].end-nodes[0].start < minPayload {
		return
	}
	for i, n := range nodes {
		if i > 0 && n.gap != 0 {
			p.collage.put(n.gap, nodes[i-1].end, n.start)
		}
		p.collage.copy(p.text, n.start, n.end)
	}
	p.found = append(p.found, p.collage.take())
}

var (
	blocks = []atom.Atom{
		atom.Div, atom.P, atom.Li, atom.Td, atom.Tr, atom.Th, atom.Br, atom.Ul, atom.Ol, atom.Dd, atom.Dt,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Hr, atom.Pre, atom.Blockquote, atom.Table,
		atom.Section, atom.Article, atom.Header, atom.Footer, atom.Nav, atom.Main, atom.Aside, atom.Figcaption,
		atom.Option, atom.Button, atom.Summary, atom.Title, atom.Body, atom.Script, atom.Style,
	}
	voids = []atom.Atom{atom.Img, atom.Input, atom.Br, atom.Hr, atom.Meta, atom.Link, atom.Source, atom.Wbr, atom.Area, atom.Col}

	// hidingStyle matches a style in lower case and without spaces.
	hidingStyle = regexp.MustCompile(`(?:^|;)(?:display:none|visibility:(?:hidden|collapse)|clip(?:-path)?:|` +
		`(?:opacity|font-size|(?:max-)?(?:height|width)):(?:0?\.0\d*|0|1px)[a-z%]*(?:[;!]|$)|` +
		`(?:left|top|text-indent|margin-left):-\d{3}|color:(?:transparent|white|#fff(?:fff)?\b|rgba?\(255,255,255))`)
	hidingClasses = []string{"hidden", "hide", "invisible", "sr-only", "visually-hidden", "d-none"}
)

func isHiding(key, value []byte) bool {
	switch string(key) {
	case "hidden":
		return true
	case "aria-hidden":
		return bytes.EqualFold(value, []byte("true"))
	case "style":
		return hidingStyle.Match(bytes.ToLower(bytes.Join(bytes.Fields(value), nil)))
	case "class":
		for class := range bytes.FieldsSeq(value) {
			if slices.Contains(hidingClasses, string(class)) {
				return true
			}
		}
	}
	return false
}

func isDescriptive(key []byte) bool {
	switch string(key) {
	case "alt", "title", "content", "placeholder", "value", "label", "summary":
		return true
	default:
		return bytes.HasPrefix(key, []byte("aria-")) || bytes.HasPrefix(key, []byte("data-"))
	}
}

func isASCII(b []byte) bool { return !slices.ContainsFunc(b, func(c byte) bool { return c >= 0x80 }) }
