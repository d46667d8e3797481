package exfil

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// maxOpen is the length at which a candidate is judged without its end.
const maxOpen = detect.MaxHold - 16

// notable marks the bytes at which an idle stream may have something to do.
var notable = func() (t [256]bool) {
	for _, c := range []byte("\n\r`\\[]<:.|") {
		t[c] = true
	}
	return t
}()

type stream struct {
	detector *Detector
	toolCall bool
	// json is set once the text has shown the start of a JSON member or array.
	json bool

	code     code
	markdown markdown
	html     html
	css      css
	bare     bareURL

	delta   string   // the piece being read
	base    int      // its offset
	before  [16]byte // what precedes it
	at      int      // the offset of the byte being read
	settled int
	found   []detect.Finding
	// inCode has the findings in an inline code span. They stand only if the
	// span is never closed, for then it is no code. inCodeFrom is their start.
	inCode     []detect.Finding
	inCodeFrom int
}

func (s *stream) Write(delta string) ([]detect.Finding, int) {
	s.read(delta)
	s.settled = max(s.settled, s.firstOpen())
	found := s.found
	s.found = nil
	return found, s.settled
}

func (s *stream) Close() []detect.Finding {
	s.at = s.base
	s.endTicks()
	s.endAll()
	s.abandonSpan()
	return s.found
}

func (s *stream) read(delta string) {
	s.delta = delta
	for i := 0; i < len(delta); i++ {
		if s.idle() {
			for i < len(delta) && !notable[delta[i]] {
				i++
			}
			if i == len(delta) {
				break
			}
		}
		s.at = s.base + i
		s.step(delta[i])
	}
	n := min(len(delta), len(s.before))
	copy(s.before[:], s.before[n:])
	copy(s.before[len(s.before)-n:], delta[len(delta)-n:])
	s.delta, s.base = "", s.base+len(delta)
}

func (s *stream) idle() bool {
	return s.code.idle() && s.markdown.idle() && !s.html.active && !s.bare.open && len(s.inCode) == 0
}

func (s *stream) step(c byte) {
	if len(s.inCode) > 0 && s.at-s.inCodeFrom >= maxOpen {
		s.abandonSpan()
	}
	if s.stepCode(c) {
		return
	}
	s.json = s.json || c == ':' && s.back(1) == '"' || c == '"' && s.back(1) == '['
	s.stepMarkdown(c)
	s.stepHTML(c)
	s.stepBare(c)
	if c == '\n' || c == '\r' {
		s.abandonSpan()
	}
	s.code.escaped = c == '\\' && !s.code.escaped
}

// endAll judges every open candidate as ending here.
func (s *stream) endAll() {
	s.endDestination()
	s.endImageUse()
	s.endValue(false)
	s.endCSS()
	s.endBare()
}

// back returns the byte n places before the one being read, or 0.
func (s *stream) back(n int) byte {
	i := s.at - n - s.base
	if i >= 0 {
		return s.delta[i]
	}
	return s.before[len(s.before)+i]
}

// follows reports whether word, which is in lower case, ends skip bytes before
// the byte being read.
func (s *stream) follows(word string, skip int) bool {
	for i := range len(word) {
		if lower(s.back(skip+1+i)) != word[len(word)-1-i] {
			return false
		}
	}
	return true
}

// firstOpen returns the offset of the first byte that may be part of a finding.
func (s *stream) firstOpen() int {
	s.at = s.base
	first := s.base - max(s.bareLead(), s.imageLead())
	for _, c := range [...]*candidate{&s.markdown.destination, &s.markdown.imageUse, &s.html.value, &s.css.candidate, &s.bare.candidate} {
		if c.open && !c.cleared {
			first = min(first, c.start)
		}
	}
	if len(s.inCode) > 0 {
		first = min(first, s.inCodeFrom)
	}
	return first
}

// report records a verdict on the bytes from start to end.
func (s *stream) report(v verdict, start, end int) {
	if v.severity == "" || start >= end {
		return
	}
	f := detect.Finding{Type: detect.Exfiltration, Kind: v.kind, Severity: v.severity, Score: v.score(), Start: start, End: end}
	switch {
	case s.code.span == 0 || end-start >= maxOpen:
		s.found = append(s.found, f)
	case len(s.inCode) == 0 || start < s.inCodeFrom:
		s.inCodeFrom = start
		fallthrough
	default:
		s.inCode = append(s.inCode, f)
	}
}

// candidate is a stretch of text that will be judged when it ends.
type candidate struct {
	open bool
	// cleared is set once it can be no finding. It is then neither kept nor held.
	cleared bool
	slashes uint8
	start   int
	text    []byte
}

func (c *candidate) begin(start int) { *c = candidate{open: true, start: start, text: c.text[:0]} }

// add appends b, and reports whether the candidate is too long to go on. That
// is never so in the middle of a character.
func (c *candidate) add(b byte) (full bool) {
	if c.cleared {
		return false
	}
	if len(c.text) >= maxOpen+4 || len(c.text) >= maxOpen && b&0xC0 != 0x80 {
		return true
	}
	c.text = append(c.text, b)
	return false
}

// addURL is add for a candidate that is a single URL. It clears one that is
// relative, inert or allowed as soon as that is certain.
func (c *candidate) addURL(b byte, d *Detector) (full bool) {
	if full = c.add(b); full || c.cleared {
		return full
	}
	if len(c.text) == 1 {
		c.cleared = !mayStartURL(b)
	} else if b == '/' && c.slashes < 4 {
		c.slashes++
		c.cleared = d.harmless(c.text)
	}
	return false
}

// finish closes c and returns its text, which is empty if it needs no verdict.
func (c *candidate) finish() string {
	open := c.open
	if c.open = false; !open || c.cleared {
		return ""
	}
	return string(c.text)
}

// mayStartURL reports whether c can start a remote or script URL, or its disguise.
func mayStartURL(c byte) bool { return c <= ' ' || strings.IndexByte(`hfwjvd/\&`, lower(c)) >= 0 }

func lower(c byte) byte {
	if c >= 'A' && c <= 'Z' {
		return c | 0x20
	}
	return c
}

func isLetter(c byte) bool { return lower(c) >= 'a' && lower(c) <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isSpace(c byte) bool  { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f' }
