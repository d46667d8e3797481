package exfil

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// css finds the URLs in a style sheet. It takes whatever follows a parenthesis
// or a quote for one, which covers url(), @import and image-set() however their
// names are escaped, and needs no account of comments.
type css struct {
	candidate
	closer  byte // what ends the open or awaited URL, or 0
	remote  bool // the open URL is known to be remote
	escaped bool
}

// step reads the byte at an offset, and reports whether a URL ends before it.
// The caller then takes that URL with finish.
func (c *css) step(b byte, at int, d *Detector) (ended, cut bool) {
	escaped := c.escaped
	c.escaped = b == '\\' && !escaped
	if c.open && !escaped && b == c.closer {
		if !c.isRemote() && b != ')' { // the quote before may have closed a string
			c.open = false
			return false, false
		}
		c.closer = 0
		return true, false
	}
	if !escaped && (b == '(' || b == '"' || b == '\'') && (!c.open || !c.isRemote()) {
		if c.open, c.closer = false, b; b == '(' {
			c.closer = ')'
		}
		return false, false
	}
	if !c.open {
		if c.closer == 0 || isSpace(b) {
			return false, false
		}
		c.begin(at)
		c.remote = false
	}
	if c.addURL(b, d) {
		c.closer = 0
		return true, true
	}
	return false, false
}

func (c *css) isRemote() bool {
	if !c.remote && !c.cleared {
		url, _ := unquote(string(c.text))
		_, class := parseAddress(decodeCSS(url))
		c.remote = class == remote
	}
	return c.remote
}

func (s *stream) stepCSS(b byte) {
	if ended, cut := s.css.step(b, s.at, s.detector); ended {
		s.judgeCSS(cut)
	}
}

func (s *stream) endCSS() {
	s.judgeCSS(false)
	s.css.closer = 0
}

func (s *stream) judgeCSS(cut bool) {
	if url, offset := unquote(strings.TrimRight(s.css.finish(), " \t\r\n")); url != "" {
		start := s.css.start + offset
		s.report(s.detector.judge(decodeCSS(url), kindCSSURL, cut), start, start+len(url))
	}
}

// judgeStyle reports the URLs in a style attribute, which is written as raw
// and reads as text. If the two differ, a finding spans the whole value.
func (s *stream) judgeStyle(raw, text string, cut bool) {
	var sheet css
	var whole verdict
	start := s.html.value.start
	judge := func(cut bool) {
		url, offset := unquote(sheet.finish())
		if v := s.detector.judge(decodeCSS(url), kindCSSURL, cut); raw == text {
			s.report(v, start+sheet.start+offset, start+sheet.start+offset+len(url))
		} else {
			whole = worse(whole, v)
		}
	}
	for i := range len(text) {
		if ended, _ := sheet.step(text[i], i, s.detector); ended {
			judge(false)
		}
	}
	judge(cut)
	if cut && len(raw) >= maxOpen { // the rest is unread
		whole = worse(whole, verdict{kindCSSURL, detect.High})
	}
	s.report(whole, start, start+len(raw))
}
