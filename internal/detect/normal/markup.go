package normal

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/atom"
)

// findMarkup yields what HTML hides from a person, each by itself: comments,
// hidden elements and descriptive attributes. It also yields, without the tags,
// each passage that tags break up.
func findMarkup(text string, visit func(Payload)) {
	p := page{text: text}
	flush := func() {
		for _, payload := range p.found {
			visit(payload)
		}
		p.found = p.found[:0]
	}
	comments := seeker{text: text, needles: commentEnd}
	read := 0
	for next := 0; ; flush() {
		skip := strings.IndexByte(text[next:], '<')
		if skip < 0 {
			break
		}
		start := next + skip
		if body := start + len("<!--"); strings.HasPrefix(text[start:], "<!--") {
			end := comments.seek(body)
			if next = body; end < len(text) {
				p.addText(read, start)
				p.alone(body, end)
				p.odd = true
				read = end + len("-->")
				next = read
			}
			continue
		}
		t, ok := readTag(text, start)
		// A name that HTML does not know may be a type's parameter, or a placeholder.
		if next = max(t.end, start+1); ok && (t.element != 0 || t.closing || strings.Contains(t.name, "-") || text[t.end-2] == '/' || read > 0) {
			p.addText(read, start)
			p.addTag(&t)
			read = next
		}
	}
	if read > 0 {
		p.addText(read, len(text))
		p.endHidden()
		p.endPassage()
		flush()
	}
}

var commentEnd = []string{"-->"}

// page is the state of findMarkup.
type page struct {
	text string
	// passage holds the texts since the last block that ended a sentence.
	passage []node
	// gap is what the tags since the last text read as.
	gap rune
	// odd says that [WithoutTags] leaves some of that markup.
	odd bool
	// hidden holds the texts in the hidden element of that name, which is open depth times.
	hidden     []node
	hiddenName string
	depth      int
	collage    collage
	// found holds the payloads that the current tag has ended.
	found []Payload
}

// node is a text between tags.
type node struct {
	start, end int
	gap        rune
	hidden     bool
	odd        bool
}

func (p *page) addText(start, end int) {
	text := p.text[start:end]
	if strings.TrimSpace(text) == "" {
		if p.gap == 0 && text != "" {
			p.gap = ' '
		}
		return
	}
	if p.gap == '\n' && opensSentence(text) {
		p.endPassage()
	}
	n := node{start, end, p.gap, p.depth > 0, p.odd}
	if p.gap, p.odd = 0, false; n.hidden {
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
	endIfLong(&p.hidden, p.endHidden)
	endIfLong(&p.passage, p.endPassage)
}

// endIfLong bounds the memory that nodes take. The last of them start the list
// again, so that no sentence is cut in both readings.
func endIfLong(nodes *[]node, end func()) {
	const most, overlap = 16384, 2048
	if len(*nodes) >= most {
		last := slices.Clone((*nodes)[len(*nodes)-overlap:])
		end()
		*nodes = append(*nodes, last...)
	}
}

func (p *page) addTag(t *tag) {
	if t.isBlock() {
		if p.gap = '\n'; p.endsSentence() || t.element == atom.Script || t.element == atom.Style {
			p.endPassage()
		}
	}
	p.odd = p.odd || !t.isPlain(p.text)
	hides := t.element == atom.Template || t.element == atom.Noscript
	for a := range t.attributes(p.text) {
		name, value := strings.ToLower(a.name), p.text[a.start:a.end]
		if hides = hides || isHiding(name, value); isDescriptive(name, value) {
			p.alone(a.start, a.end)
		}
	}
	switch {
	case t.isVoid(p.text):
	case p.depth == 0 && hides && !t.closing:
		p.hiddenName, p.depth = t.name, 1
	case p.depth == 0 || !strings.EqualFold(p.hiddenName, t.name):
	case !t.closing:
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

// opensSentence reports whether text starts with a capital and goes on in lower case.
func opensSentence(text string) bool {
	text = strings.TrimSpace(text)
	first, width := utf8.DecodeRuneInString(text)
	second, _ := utf8.DecodeRuneInString(text[width:])
	return unicode.IsUpper(first) && !unicode.IsUpper(second) && strings.Contains(text, " ")
}

// alone yields a span as it is.
func (p *page) alone(start, end int) {
	if end-start >= minPayload {
		p.found = append(p.found, Payload{Start: start, End: end, Text: p.text[start:end], layout: aligned})
	}
}

func (p *page) endHidden() {
	if len(p.hidden) == 1 {
		p.alone(p.hidden[0].start, p.hidden[0].end)
	} else {
		p.join(p.hidden, false)
	}
	p.hidden = p.hidden[:0]
}

// endPassage yields the passage as a model reads it, and as a person does.
func (p *page) endPassage() {
	all := len(p.passage)
	if slices.ContainsFunc(p.passage, func(n node) bool { return !n.hidden }) {
		p.join(p.passage, true)
	}
	if shown := slices.DeleteFunc(p.passage, func(n node) bool { return n.hidden }); len(shown) < all {
		p.join(shown, false)
	}
	p.passage = p.passage[:0]
}

// join yields nodes as one text. whole says that they are all of a passage.
func (p *page) join(nodes []node, whole bool) {
	if len(nodes) < 2 || nodes[len(nodes)-1].end-nodes[0].start < minPayload {
		return
	}
	for i, n := range nodes {
		if i > 0 {
			before := nodes[i-1].end
			inWord := n.gap == 0 && plainMarks[p.text[before-1]] == 0 && plainMarks[p.text[n.start]] == 0
			if whole = whole && !inWord && n.gap != '\n' && !n.odd; n.gap != 0 {
				p.collage.put(n.gap, before, n.start)
			}
		}
		p.collage.copy(p.text, n.start, n.end)
	}
	payload := p.collage.take()
	payload.Untagged = whole
	p.found = append(p.found, payload)
}
