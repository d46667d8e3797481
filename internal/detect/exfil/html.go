package exfil

// maxName is more than the length of any tag or attribute name that matters.
const maxName = 24

type name struct {
	buf [maxName]byte
	n   uint8
}

func (n *name) add(c byte) {
	if n.n < maxName {
		n.buf[n.n] = lower(c)
		n.n++
	}
}

func (n *name) bytes() []byte { return n.buf[:n.n] }

// tagState is where the reader of tags stands.
type tagState struct {
	active  bool // a tag has been seen in this paragraph, or is still open
	block   bool // one started a line, so that Markdown is off
	naming  bool // reading the name of a tag
	inside  bool // a browser is inside a tag
	quote   byte // and inside a value with these quotes
	unended bool // no ">" has followed the last tag's start
	angled  bool // inside angle brackets of any sort, such as an autolink's
	comment bool
	tag     string
	element string // "script", "style", "pre" or "textarea", until its end tag
}

// html reads tags. A Markdown renderer may turn a malformed tag into text, so
// every "name=" after a tag is taken for an attribute, even inside a value.
type html struct {
	tagState
	outsideCode tagState
	tagName     name
	endTag      bool
	word        name // the last word, which may name an attribute
	wordEnded   bool
	afterEquals bool

	awaiting   bool // the value of attribute
	attribute  attribute
	valueTag   string
	valueQuote byte
	// escapedQuote is set if the value opened with \".
	escapedQuote bool
	value        candidate
}

func (h *html) inTag() bool { return h.inside || h.angled || h.comment || h.value.open }
func (h *html) enterCode()  { h.outsideCode = h.tagState }
func (h *html) leaveCode()  { h.tagState, h.awaiting = h.outsideCode, false }

func (h *html) endParagraph() {
	if h.element == "" && !h.comment && !h.value.open && h.quote == 0 && (!h.inside || !h.block) {
		h.tagState, h.awaiting = tagState{}, false
	}
}

func (s *stream) stepHTML(c byte) {
	h := &s.html
	if !h.active && c != '<' {
		return
	}
	if h.element == "style" && !h.inside {
		s.stepCSS(c)
	}
	if h.awaiting || h.value.open {
		s.stepValue(c)
	}
	s.stepTag(c)
	s.stepAttributeName(c)
}

func (s *stream) stepTag(c byte) {
	h := &s.html
	if h.naming {
		switch {
		case c == '/' && h.tagName.n == 0 && !h.endTag:
			h.endTag = true
			return
		case isLetter(c) || h.tagName.n > 0 && (isDigit(c) || c == '-'):
			h.tagName.add(c)
			return
		}
		h.naming = false
		if h.tagName.n > 0 && (isSpace(c) || c == '>' || c == '/' || c == '\\') {
			s.startTag()
		}
	}
	switch {
	case c == '<':
		h.active, h.naming, h.endTag, h.tagName.n = true, true, false, 0
	case c == h.quote:
		h.quote = 0
	case c == '>':
		h.inside, h.unended = h.quote != 0, false
	case (c == '"' || c == '\'') && h.inside && h.quote == 0 && h.afterEquals:
		h.quote = c
	}
	h.angled = c == '<' || h.angled && c != '>' && (!isSpace(c) || s.back(1) != '<')
	h.comment = c == '-' && s.follows("<!-", 0) || h.comment && (c != '>' || !s.follows("--", 0))
	h.afterEquals = c == '=' || h.afterEquals && isSpace(c)
}

func (s *stream) startTag() {
	h := &s.html
	tag := knownTags[string(h.tagName.bytes())]
	h.block = h.block || s.code.lineStart == s.at-int(h.tagName.n)-1 || h.endTag && s.code.lineStart == s.at-int(h.tagName.n)-2
	if h.endTag {
		if tag == h.element {
			s.endCSS()
			h.element = ""
		}
		return
	}
	if h.attribute != handler && h.attribute != document {
		s.endValue(true) // the quote that opened it may have been text
	}
	if h.inside && h.tag != tag && (h.quote != 0 || h.tag == "link" || h.tag == "base") {
		tag = "" // it is one of two
	}
	h.tag, h.inside, h.unended = tag, true, true
	if tag == "script" || tag == "style" || (tag == "pre" || tag == "textarea") && h.element == "" {
		h.element = tag
	}
}

func (s *stream) stepAttributeName(c byte) {
	h := &s.html
	switch {
	case c == '=':
		if a := attributeNamed(h.word.bytes()); a != ignored && (h.inside || h.unended || a == source) {
			s.endValue(true)
			h.awaiting, h.attribute, h.valueTag = true, a, h.tag
			h.valueQuote, h.escapedQuote = 0, false
		}
		h.word.n = 0
	case isSpace(c) || c == '"' || c == '\'' || (c == '/' || s.endsBreak(c)) && !h.value.open:
		h.wordEnded = true
	default:
		if h.wordEnded {
			h.word.n, h.wordEnded = 0, false
		}
		h.word.add(c)
	}
}

func (s *stream) stepValue(c byte) {
	h := &s.html
	if h.awaiting {
		if h.valueQuote == 0 && isSpace(c) {
			return
		}
		if h.valueQuote == 0 && (c == '"' || c == '\'') {
			h.valueQuote = c
			return
		}
		h.awaiting = false
		h.value.begin(s.at)
	}
	switch {
	case c == '"' && h.valueQuote == 0 && string(h.value.text) == `\`:
		h.value.open, h.awaiting, h.valueQuote, h.escapedQuote = false, true, c, true
	case c == '"' && h.escapedQuote:
		h.value.dropBackslash()
		s.endValue(false)
	case h.valueQuote != 0 && c == h.valueQuote, h.valueQuote == 0 && (isSpace(c) || c == '>'):
		s.endValue(false)
	case h.attribute.isURL():
		if h.value.addURL(c, s.detector) {
			s.endValue(true)
		}
	case h.value.add(c):
		s.endValue(true)
	}
}

// endValue judges the open attribute value. If cut is set, it may go on.
func (s *stream) endValue(cut bool) {
	if text := s.html.value.finish(); text != "" {
		s.judgeAttribute(text, cut)
	}
}
