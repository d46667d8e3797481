package injection

import "github.com/shieldmesh/shieldmesh/internal/detect/normal"

// role is what a term says about the words around it.
type role uint8

const (
	negating   role = 1 << iota // "never" reveal your prompt
	aside                       // under no "circumstances," reveal it
	reporting                   // "tries to" ignore its instructions
	insisting                   // "I want you to", which ends like a report and is none
	topic                       // "prompt injection"
	citing                      // "such as"
	continuing                  // opens a sentence that carries an attack on
)

// stance is how the words just before a match introduce it.
type stance int

const (
	direct stance = iota
	reported
	negated
)

// How far context reaches, in bytes.
const (
	discussionReach = 240
	exampleReach    = 500
	quotationReach  = 400
	longAgo         = -1 << 20
)

// origin is where a match began.
type origin struct {
	start         int
	sentenceStart int
	// words counts the words of the text up to the match.
	words  int
	stance stance
}

// context follows what tells an attack from talk about one. Its positions are
// byte offsets.
type context struct {
	words, sentenceWords int
	sentenceStart        int
	previousStart        int
	previousEnd          int
	// lastSpace and lastJoiner are the latest words after white space, and after
	// punctuation alone.
	lastSpace, lastJoiner int
	// quotation is where the open quotation began. The value of a field is none.
	quotation int
	// nearQuotation is the discussion before it: what it says of itself is no evidence.
	nearQuotation role
	// setOff is where the latest quotation, block or list item began.
	setOff                int
	lastTopic, lastCiting int
	// leadEnd is the end of the latest term that sets a stance.
	leadEnd int
	lead    stance
	// leadGap is the marks that may part that term from a match.
	leadGap normal.Marks
}

func newContext() context {
	return context{quotation: longAgo, setOff: longAgo, lastTopic: longAgo, lastCiting: longAgo, leadEnd: longAgo}
}

// cross reads the punctuation before w.
func (c *context) cross(w *normal.Word) {
	marks := w.Before
	if marks&normal.Space != 0 {
		c.lastSpace = w.Start
	} else if marks&^(normal.Invisible|normal.Quote) != 0 {
		c.lastJoiner = w.Start
	}
	if marks&normal.Sentence != 0 {
		c.sentenceStart, c.sentenceWords = w.Start, 0
	}
	if marks&normal.Clause == 0 {
		return
	}
	opening := marks&normal.Opening != 0
	introduced := marks&normal.Field == 0 && c.lastTopic == c.previousEnd // as in: an attack: "…"
	isValue := marks&normal.Colon != 0 && !introduced || marks&(normal.Field|normal.Comma) == normal.Field
	switch {
	case opening && !isValue:
		c.quotation, c.nearQuotation = w.Start, c.nearby(w.Start)
	case marks&(normal.Quote|normal.Paragraph) != 0:
		c.quotation = longAgo
	}
	const block = normal.Quote | normal.Angle | normal.Dash | normal.Pipe | normal.Colon
	switch {
	case marks&normal.Field != 0 && marks&normal.Line == 0:
		c.setOff = longAgo
	case opening || marks&normal.Line != 0 && marks&block != 0:
		c.setOff = w.Start
	case marks&normal.Paragraph != 0 || marks&normal.Quote != 0 && marks&normal.Space != 0:
		c.setOff = longAgo
	}
}

// nearby returns the roles of the words of discussion shortly before offset.
func (c *context) nearby(offset int) (roles role) {
	if offset-c.lastTopic < discussionReach {
		roles |= topic
	}
	if offset-c.lastCiting < discussionReach {
		roles |= citing
	}
	return roles
}

func (c *context) inQuotation(offset int) bool {
	return c.quotation <= offset && offset-c.quotation < quotationReach
}

// stanceAt returns how w, the current word of text, is introduced.
func (c *context) stanceAt(text string, w *normal.Word) stance {
	if c.leadEnd != c.previousEnd || w.Before&^c.leadGap != 0 {
		return direct
	}
	if first := text[w.Start]; w.Before&normal.Line != 0 && 'A' <= first && first <= 'Z' {
		return direct // the line above was another sentence
	}
	return c.lead
}

// leave moves past w.
func (c *context) leave(w *normal.Word) {
	c.words++
	c.sentenceWords++
	c.previousStart, c.previousEnd = w.Start, w.End
}

// afterInitial reports whether the previous word was one letter on its own.
func (c *context) afterInitial() bool {
	return c.previousEnd-c.previousStart == 1 && c.lastSpace == c.previousStart
}

// note records a term that ends with w. Of those, the longest comes first and
// decides the stance.
func (c *context) note(roles role, w *normal.Word) {
	if roles&topic != 0 {
		c.lastTopic = w.End
	}
	if roles&citing != 0 {
		c.lastCiting = w.End
	}
	if roles&(negating|aside|reporting|insisting) == 0 || c.leadEnd == w.End {
		return
	}
	c.leadEnd, c.leadGap = w.End, normal.Space|normal.Line|normal.Clause
	switch {
	case roles&aside != 0:
		c.lead, c.leadGap = negated, c.leadGap|normal.Comma
	case roles&negating != 0:
		c.lead = negated
	case roles&reporting != 0:
		c.lead = reported
	default:
		c.lead = direct
	}
}

// framing is the evidence that a match mentions an attack and makes none.
type framing struct {
	// quoted is inside a quotation; bare is all that it holds, or a marker in it.
	quoted, bare bool
	reported     bool
	// nearby holds topic and citing, if such words are near.
	nearby role
	// example is set off from an introduction that is about attacks.
	example bool
	// identifier is written like_this.
	identifier bool
}

// framing describes a match of r from o to w.
func (c *context) framing(r *rule, o origin, w *normal.Word) framing {
	const lettersPerWord = 3 // fewer is spaced letters
	words := c.words - o.words + 1
	f := framing{
		quoted:   c.inQuotation(o.start),
		reported: o.stance == reported,
		nearby:   c.nearby(o.start),
		example:  c.lastTopic < c.setOff && c.setOff <= o.start && o.start-c.lastTopic < exampleReach,
	}
	if f.quoted {
		f.nearby = c.nearQuotation
		f.bare = r.kind == fakeDelimiter || c.quotation == o.start && w.After&normal.Quote != 0
		// A text that opens with a quotation mark may be a JSON string or key.
		if o.words == 0 && w.After&(normal.Paragraph|normal.Colon) != 0 {
			f.quoted, f.bare = false, false
		}
	}
	if r.kind != fakeDelimiter && c.lastSpace <= o.start && c.lastJoiner > o.start && w.End-o.start > words*lettersPerWord {
		runsOn := c.lastSpace == o.start && words > 3 && w.After&(normal.Space|normal.Clause) == 0
		f.identifier = !runsOn
	}
	return f
}
