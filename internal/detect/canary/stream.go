package canary

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

// stream reads a text in four ways at once. The literal reading stays beside
// the escaped one, as a "%" or "\" before the token would swallow its start.
type stream struct {
	literal, escaped, base64, hex matcher

	carry unmask.Carry
	// zero is set while a "0", the last byte, may be the start of "0x".
	zero    bool
	written int
	found   []detect.Finding
}

func (s *stream) Write(delta string) ([]detect.Finding, int) {
	for i, r := range delta {
		if letter := unmask.Letter(r); letter != 0 {
			s.literal.read(symbol(letter), s.written+i, s.written+i+len(string(r)))
		}
	}
	for i := range len(delta) {
		s.readDigit(delta[i], s.written+i)
	}
	unescaped := s.readEscaped(delta, false)
	digits := s.written
	if s.zero {
		digits--
	}
	found := s.found
	s.found = nil
	return found, min(s.literal.settle(s.written), s.escaped.settle(unescaped), s.base64.settle(s.written), s.hex.settle(digits))
}

func (s *stream) Close() []detect.Finding {
	s.readDigit(' ', s.written)
	s.readEscaped("", true)
	return s.found
}

// readDigit reads c as base64, in which white space is skipped, and as hex, in
// which the usual separators of bytes are too.
func (s *stream) readDigit(c byte, at int) {
	space := c == ' ' || c == '\n' || c == '\r' || c == '\t'
	if v := unmask.Base64(c); v != unmask.NoDigit {
		s.base64.read(v, at, at+1)
	} else if !space {
		s.base64.reset()
	}

	if s.zero {
		if s.zero = false; c|0x20 == 'x' {
			return
		}
		s.hex.read(0, at-1, at)
	}
	switch v := unmask.Hex(c); {
	case v == 0:
		s.zero = true
	case v != unmask.NoDigit:
		s.hex.read(v, at, at+1)
	case c >= 'A' || !space && strings.IndexByte(",:-", c) < 0:
		s.hex.reset()
	}
}

// readEscaped reads delta with its escapes decoded, and returns the offset
// that it reached.
func (s *stream) readEscaped(delta string, last bool) int {
	text, at := string(s.carry.Bytes())+delta, s.written-len(s.carry.Bytes())
	s.written += len(delta)
	for text != "" {
		r, n := unmask.Next(text, last)
		if n == 0 {
			break
		}
		if n > 1 && unmask.StartsEscape(text[0]) {
			s.escaped.escapeEnd = at + n
		}
		if letter := unmask.Letter(r); letter != 0 {
			s.escaped.read(symbol(letter), at, at+n)
		}
		text, at = text[n:], at+n
	}
	s.carry.Keep(text)
	return at
}
