package exfil

// code tracks Markdown's fenced blocks and inline spans, in which nothing loads.
// Text counts as code only where renderers agree that it is.
type code struct {
	midLine   bool // the line has more than indentation
	indent    int
	lineStart int  // the offset of its content
	listDepth int  // about how far the text of the open list item is indented
	escaped   bool // the last byte was a backslash that escapes the next

	ticks      int // the length of the open run of backticks or tildes
	tick       byte
	ticksLead  bool // that run starts its line
	fence      int  // the length of the open fence
	fenceTick  byte
	fenceDepth int  // its indentation
	opening    int  // the length of a fence that opens if its line allows
	closing    bool // the fence closes if the rest of the line is blank
	span       int  // the length of the backticks that opened the inline span

	// unsure suspends code until a blank line, and lost for good: renderers may
	// pair the marks differently from here on.
	unsure, lost bool
}

func (c *code) idle() bool { return c.midLine && c.ticks == 0 && !c.closing && !c.escaped }

// stepCode reads b, and reports whether it is inside a fenced block.
func (s *stream) stepCode(b byte) (fenced bool) {
	c := &s.code
	if c.ticks > 0 {
		if b == c.tick {
			c.ticks++
			return c.fence > 0
		}
		s.endTicks()
	}
	if b == '\n' || b == '\r' {
		fenced = c.fence > 0
		if b == '\r' || s.back(1) != '\r' {
			s.endLine()
		}
		return fenced
	}
	leads := !c.midLine
	if leads && !s.readIndent(b) {
		return c.fence > 0
	}
	c.closing = c.closing && isSpace(b)
	switch {
	case b == '~' && leads, b == '`' && (!c.escaped || c.span > 0):
		c.ticks, c.tick, c.ticksLead = 1, b, leads
	case b == '|' && c.span > 0: // it may end a table's cell, and so the span
		s.abandonSpan()
	}
	return c.fence > 0
}

// readIndent reads b at the start of a line, and reports whether it is content.
func (s *stream) readIndent(b byte) bool {
	c := &s.code
	switch {
	case b == '\t':
		c.indent += 4
		return false
	case b == ' ', b == '>' && (c.fence == 0 || c.indent < c.fenceDepth):
		c.indent++
		return false
	case s.toolCall && b == '"' && s.follows("\"\n", 0): // the next argument
		*c = code{}
	case c.fence > 0 && c.indent < c.fenceDepth:
		c.fence, c.lost = 0, true
	case c.fence == 0 && c.indent < c.listDepth+4 && (isDigit(b) || b == '-' || b == '*' || b == '+'):
		c.listDepth = c.indent + len("1. ")
	case c.indent == 0:
		c.listDepth = 0
	}
	c.midLine, c.lineStart = true, s.at
	return true
}

func (s *stream) endTicks() {
	c := &s.code
	n := c.ticks
	c.ticks = 0
	switch {
	case n == 0 || c.lost:
	case c.fence > 0:
		c.closing = c.ticksLead && c.tick == c.fenceTick && n >= c.fence && c.indent < c.fenceDepth+4
	case c.ticksLead && n >= 3 && (s.html.block || s.html.comment || c.indent >= c.listDepth+4):
		c.lost = true
	case c.ticksLead && n >= 3:
		c.opening, c.fenceTick = n, c.tick
	case c.tick != '`':
	case c.opening > 0 && c.fenceTick == '`': // a span at the start of a line
		c.unsure, c.opening = c.unsure || n != c.opening, 0
	case c.span == n:
		s.endAll()
		c.span, s.inCode = 0, s.inCode[:0]
		s.markdown.leaveCode()
		s.html.leaveCode()
	case c.span > 0 || c.unsure:
	case s.html.block || s.html.inTag() || s.markdown.destination.open || s.markdown.inTitle:
		c.unsure = true
	default:
		c.span = n
		s.markdown.enterCode()
		s.html.enterCode()
	}
}

// abandonSpan treats the open inline span, if any, as ordinary text.
func (s *stream) abandonSpan() {
	if s.code.span > 0 {
		s.code.span, s.code.unsure = 0, true
		s.found, s.inCode = append(s.found, s.inCode...), s.inCode[:0]
	}
}

func (s *stream) endLine() {
	c := &s.code
	switch {
	case c.closing:
		c.fence = 0
	case c.opening > 0:
		s.endAll()
		c.fence, c.fenceDepth, c.unsure = c.opening, c.indent, false
	case !c.midLine && c.fence == 0:
		c.unsure = false
		s.endImageUse()
		s.markdown.endParagraph()
		s.html.endParagraph()
	}
	c.midLine, c.indent, c.opening, c.closing, c.escaped = false, 0, 0, false, false
}
