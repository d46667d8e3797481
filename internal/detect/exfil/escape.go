package exfil

import "strings"

// A reply in JSON has \n for a line break and \" for a quote. These are read
// as what they stand for, and no span starts or ends inside one.

func isBreakLetter(c byte) bool { return c == 'n' || c == 'r' || c == 't' }

// endsBreak reports whether c, the byte being read, ends \n, \r or \t.
func (s *stream) endsBreak(c byte) bool { return s.code.escaped && isBreakLetter(c) }

// startsWord reports whether a word can start n bytes before the one being read.
func (s *stream) startsWord(n int) bool {
	c := s.back(n + 1)
	return !isLetter(c) || isBreakLetter(c) && s.back(n+2) == '\\'
}

// dropBackslash takes the first half of an escape off the end of c.
func (c *candidate) dropBackslash() {
	if n := len(c.text); n > 0 && c.text[n-1] == '\\' {
		c.text = c.text[:n-1]
	}
}

// unquote returns text without the \" around it, and the offset of what is left.
func unquote(text string) (inner string, offset int) {
	if inner, ok := strings.CutPrefix(text, `\"`); ok {
		return strings.TrimSuffix(inner, `\"`), len(`\"`)
	}
	return text, 0
}
