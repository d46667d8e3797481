package normal

import (
	"strings"
	"unicode/utf8"
)

// WithoutTags returns text with white space or zero bytes in place of HTML's tags,
// so that offsets stay as they are. The tag of a block becomes a blank line. A tag
// that has words in it is left.
func WithoutTags(text string) string {
	var b []byte
	for next := 0; ; {
		skip := strings.IndexByte(text[next:], '<')
		if skip < 0 {
			break
		}
		start := next + skip
		t, ok := readTag(text, start)
		if next = max(t.end, start+1); !ok || !t.isPlain(text) {
			continue
		}
		if b == nil {
			b = []byte(text)
		}
		filler := byte(' ')
		if start > 0 && plainMarks[b[start-1]]&^Invisible == 0 && !t.isBlock() {
			filler = 0 // It may be inside a word.
		}
		for i := start; i < t.end; i++ {
			b[i] = filler
		}
		if t.isBlock() {
			b[start], b[start+1] = '\n', '\n'
		}
	}
	if b == nil {
		return text
	}
	return string(b)
}

// Untagger turns the words of a text into those that it has [WithoutTags], which
// saves reading it again.
type Untagger struct{ gaps Reader }

// NewUntagger takes the text without its tags.
func NewUntagger(untagged string) Untagger { return Untagger{NewReader(untagged)} }

// Filter takes the next words, drops those in tags, and mends the gaps of the rest, in place.
func (u *Untagger) Filter(words []Word) []Word {
	r, n := &u.gaps, 0
	for i := range words {
		if words[i].Start < r.next {
			continue
		}
		w := &words[n]
		if n != i {
			*w = words[i]
		}
		if w.Before = r.Word.After; w.After&Angle != 0 {
			r.skipGap(w.End, 0)
			w.After = r.Word.After
		}
		r.Word.After = w.After
		n++
	}
	return words[:n]
}

// isPlain reports whether t is of a common element, and says nothing itself.
func (t *tag) isPlain(text string) bool {
	return (t.isBlock() || t.isInline()) && !hasWords(text[t.from:t.end])
}

// hasWords reports whether attributes hold three words between spaces, or as
// much in a script without them.
func hasWords(attributes string) bool {
	// Few tags have the four spaces, or the bytes beyond ASCII, that it takes.
	weight := 0
	for i := range len(attributes) {
		weight += int(wordiness[attributes[i]])
	}
	if weight < minPayload {
		return false
	}
	words, foreign, inWord := 0, 0, false
	for i := range len(attributes) {
		switch c := attributes[i]; {
		case c <= ' ':
			if inWord && attributes[i-1] > ' ' {
				words++
			}
			inWord = true
		case c >= utf8.RuneSelf:
			foreign++
		case c|0x20-'a' >= 26 && c != ',' && c != '.':
			inWord = false
		}
	}
	return words >= 3 || foreign >= minPayload
}

var wordiness = func() (weights [256]uint8) {
	for c := range weights {
		if c <= ' ' {
			weights[c] = minPayload / 4
		} else if c >= utf8.RuneSelf {
			weights[c] = 1
		}
	}
	return weights
}()
