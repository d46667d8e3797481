package pii

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

// contextLen is how far back, in bytes, a cue such as "SSN" counts.
const contextLen = 48

// builtinStream tries the built-in kinds at the start of each word. Every kind
// reads a bounded window, so waiting at one word and trying again stays linear.
type builtinStream struct {
	detector *Detector
	text     []byte // some context, and then what is not settled
	base     int    // the offset of text, with escapes as their characters
	next     int    // the index in text of the first byte not settled
	window   window
	shifts   shifts
}

func (s *builtinStream) Write(delta string) ([]detect.Finding, int) {
	if delta == "" {
		return nil, s.shifts.original(s.base + s.next)
	}
	if drop := s.next - contextLen; drop > len(s.text)/2 {
		s.text = s.text[:copy(s.text, s.text[drop:])]
		s.base, s.next = s.base+drop, s.next-drop
	}
	s.text = append(s.text, delta...)
	found := s.advance(false)
	return found, s.shifts.original(s.base + s.next)
}

func (s *builtinStream) writeRune(r rune, size int) ([]detect.Finding, int) {
	n := utf8.RuneLen(r)
	s.shifts.ahead = append(s.shifts.ahead, shift{end: s.base + len(s.text) + n, extra: size - n})
	return s.Write(string(r))
}

func (s *builtinStream) Close() []detect.Finding { return s.advance(true) }

func (s *builtinStream) advance(last bool) (found []detect.Finding) {
	for ; s.next < len(s.text); s.next++ {
		i := s.next
		kinds := s.detector.byFirst[s.text[i]]
		if len(kinds) == 0 || i > 0 && isAlnum(s.text[i-1]) && isAlnum(s.text[i]) {
			continue
		}
		w := &s.window
		*w = window{before: s.text[max(0, i-contextLen):i], text: s.text[i:], last: last}
		var best *kind
		longest := 0
		for _, k := range kinds {
			if n := k.match(w); n > longest {
				best, longest = k, n
			}
		}
		if w.short && !last {
			break
		}
		if best != nil {
			found = append(found, best.finding(s.shifts.original(s.base+i), s.shifts.original(s.base+i+longest)))
			s.next += longest - 1
		}
	}
	return found
}

// window is the text from the start of a word on. It notes any look past its
// end, since the answer may then change with more text.
type window struct {
	before, text []byte
	short        bool
	last         bool // no more text will come
}

// at returns byte i, which is 0 outside the text. It looks back if i is negative.
func (w *window) at(i int) byte {
	switch {
	case i >= len(w.text):
		w.short = true
	case i >= 0:
		return w.text[i]
	case -i <= len(w.before):
		return w.before[len(w.before)+i]
	}
	return 0
}

// runeAt returns the character at i, with typographic spaces and dashes as ASCII.
func (w *window) runeAt(i int) (r rune, size int) {
	if c := w.at(i); c < utf8.RuneSelf {
		return rune(c), 1
	}
	switch r, size = utf8.DecodeRune(w.text[i:]); {
	case unicode.Is(unicode.Zs, r):
		return ' ', size
	case r >= '‐' && r <= '–' || r == '−':
		return '-', size
	}
	return r, size
}

// startsNumber reports whether the window is not the rest of a decimal, a
// version, a UUID or a code such as ORD-123.
func (w *window) startsNumber() bool {
	c := w.at(-1)
	return !isAlnum(c) && (c != '.' && c != '_' || !isDigit(w.at(-2))) && (c != '-' || !isAlnum(w.at(-2)))
}

// endsNumber is the counterpart of startsNumber, for a match of n bytes.
func (w *window) endsNumber(n int) bool {
	c := w.at(n)
	return !isAlnum(c) && (c != '.' && c != '-' && c != '_' || !isDigit(w.at(n+1)))
}

// cued reports whether one of the words, in lower case, starts a word just
// before the window.
func (w *window) cued(words []string) bool {
	var buf [contextLen]byte
	context := buf[:len(w.before)]
	for i, c := range w.before {
		if context[i] = c; c >= 'A' && c <= 'Z' {
			context[i] |= 0x20
		}
	}
	for _, word := range words {
		for from := 0; ; from++ {
			i := bytes.Index(context[from:], []byte(word))
			if i < 0 {
				break
			}
			if from += i; w.startsWord(from) {
				return true
			}
		}
	}
	return false
}

// justAfter is like cued, for words that must be nearer.
func (w *window) justAfter(words []string) bool {
	near := window{before: w.before[max(0, len(w.before)-len(`_tracking_number": "`)):]}
	return near.cued(words)
}

// startsWord reports whether a word, also one in camel case, starts at byte i of
// the context. What precedes a full context is unknown.
func (w *window) startsWord(i int) bool {
	if i == 0 {
		return len(w.before) < contextLen
	}
	return !isLetter(w.before[i-1]) || w.before[i-1] >= 'a' && w.before[i] < 'a'
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }

// inWord reports whether r continues a word, in a script that has spaces.
func inWord(r rune) bool {
	if r < utf8.RuneSelf {
		return isAlnum(byte(r))
	}
	return unicode.In(r, unicode.L, unicode.Nd, unicode.M) && unmask.LettersPerWord(r) == 0
}
