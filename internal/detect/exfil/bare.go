package exfil

import (
	"strings"
	"unicode/utf8"
)

// bareURL is a URL in running text or in angle brackets, which clients make a link.
type bareURL struct {
	candidate
	kind     string
	quote    byte // the quote that precedes it, if any
	brackets int
	parens   int
}

var bareLeads = [...]string{"https:", "http:", "www."}

// bareLead returns how many of the last bytes may be the start of a bare URL.
func (s *stream) bareLead() int {
	if s.code.fence > 0 || s.code.span > 0 || strings.IndexByte("htpsw", lower(s.back(1))) < 0 {
		return 0
	}
	n := 1
	for n < len("https:") && !s.startsWord(n) {
		n++
	}
	for _, lead := range bareLeads {
		if n < len(lead) && s.follows(lead[:n], 0) {
			return n
		}
	}
	return 0
}

func (s *stream) stepBare(c byte) {
	b := &s.bare
	switch {
	case b.open && (s.endsBreak(c) || c == '"' && s.code.escaped):
		b.dropBackslash()
		s.endBare()
	case b.open && b.ends(c):
		s.endBare()
	case b.open:
		if b.addURL(c, s.detector) {
			s.judgeBare(true)
		}
	case c == ':' || c == '.':
		s.startBare(c)
	}
}

func (s *stream) startBare(c byte) {
	for _, lead := range bareLeads {
		n := len(lead) - 1
		if c != lead[n] || !s.follows(lead[:n], 0) || !s.startsWord(n) || s.code.span > 0 {
			continue
		}
		for _, other := range [...]*candidate{&s.markdown.destination, &s.html.value, &s.css.candidate} {
			if other.open && (!other.cleared || other.slashes > 0) {
				return // it is judged there
			}
		}
		b := &s.bare
		b.begin(s.at - n)
		b.text = append(b.text, lead...)
		b.kind, b.quote, b.brackets, b.parens = kindBareURL, 0, 0, 0
		if q := s.back(n + 1); q == '"' || q == '\'' {
			b.quote = q
			if n++; s.back(n+1) == '\\' {
				n++
			}
		}
		if s.follows("url(", n) || s.follows("@import ", n) {
			b.kind = kindCSSURL
		} else if s.html.element == "script" {
			b.kind = kindHTMLResource
		}
	}
}

func (b *bareURL) ends(c byte) bool {
	switch c {
	case '<', '>', '"', '`':
		return true
	case '[':
		b.brackets++
	case ']':
		b.brackets--
	case '(':
		b.parens++
	case ')':
		b.parens--
	}
	return c <= ' ' || c == b.quote || b.brackets < 0 || b.parens < 0 || len(b.text) > 2 && isWideStop(b.text[len(b.text)-2:], c)
}

// isWideStop reports whether c ends a CJK comma or full stop, which stand where
// other scripts have a space.
func isWideStop(before []byte, c byte) bool {
	r, _ := utf8.DecodeRune([]byte{before[0], before[1], c})
	return r == '、' || r == '。' || r == '，'
}

func (s *stream) endBare() { s.judgeBare(false) }

func (s *stream) judgeBare(cut bool) {
	text := strings.TrimSuffix(strings.TrimSuffix(s.bare.finish(), "\xe3\x80"), "\xef\xbc")
	if text = strings.TrimRight(text, ".,;:!?*_~'"); text == "" {
		return
	}
	url := decodeMarkdown(text)
	if url[0] == 'w' {
		url = "//" + url
	}
	s.report(s.detector.judge(url, s.bare.kind, cut), s.bare.start, s.bare.start+len(text))
}
