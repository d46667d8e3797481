package normal

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Evidence is counted in quarters of a letter, leaving out two letters of each word.
const (
	perLetter = 4
	// convincing is the evidence that makes a passage worth decoding.
	convincing = 4 * perLetter
	// trailReach is how many bytes of unknown words a disguised passage may have in a row.
	trailReach = 96
)

// Scout watches the words of a text for disguises that have no alphabet of their
// own: ROT13, reversal, spaced letters and glued words. It goes by common words,
// whatever they say. It rides along with a [Reader] that the caller needs anyway.
type Scout struct {
	text  string
	words *dictionary
	// unknown is where the words since the last common one or line break began.
	unknown int
	// legible is the evidence of plain words.
	legible int
	// trails follow rotated, reversed and rotatedAndReversed; open has those in use.
	trails [3]trail
	open   forms
	// previous is the last word of a script without spaces.
	previous Word
	// singles counts the letters in a row that stand alone, from singlesStart on.
	singles, singlesStart int
	// plusses counts the words in a row that follow a +, as in a URL's query.
	plusses, lastPlus int

	ciphered []lead
	misspelt []lead
}

// lead is a passage to decode.
type lead struct {
	start, end int
	form       forms
}

// trail is a passage whose words may be in one disguise.
type trail struct {
	start, end int
	// lastHit is the end of the last disguised word, and doubt the plain text since.
	lastHit, doubt int
	hits, evidence int
	sure           bool
}

// NewScout returns a scout for text.
func NewScout(text string) Scout { return Scout{text: text, words: commonWords(), unknown: -1} }

// Legible reports whether the text has common words, which decoded noise has not.
func (s *Scout) Legible() bool { return s.legible >= 3*perLetter }

// Note takes the next word.
func (s *Scout) Note(w *Word) {
	key, start, weight := w.Key, w.Start, (w.Letters-2)*perLetter
	if w.Solo {
		if p := &s.previous; p.End > 0 && w.Before&^Space == 0 && w.Start-p.End <= 2*utf8.UTFMax {
			key, start, weight = p.Key.Join(w.Key, w.Letters), p.Start, 2*perLetter
		} else {
			weight = 0
		}
		s.previous = *w
	}
	var f forms
	if weight > 0 {
		f = s.words.disguised.find(key)
	}
	if w.Letters == 1 || s.singles > 0 || w.Before == Invisible || w.Letters >= minGlued || w.Before&Symbol != 0 {
		s.noteSpelling(w)
	}
	if s.unknown < 0 || w.Before&(Line|Field) != 0 {
		s.unknown = start
	}
	if f&^plain != 0 || s.open != 0 {
		s.follow(w, start, f, weight)
	}
	if f&plain != 0 {
		if s.legible += weight; f == plain && weight > perLetter {
			s.unknown = -1
		}
	}
}

func (s *Scout) follow(w *Word, start int, f forms, weight int) {
	if f&^plain != 0 && strings.IndexByte(`%&\`, s.text[w.Start]) >= 0 {
		f = 0 // Its escapes must be decoded first.
	}
	for i := range s.trails {
		t, form := &s.trails[i], forms(1)<<i
		if s.open&form != 0 && (w.Start-t.lastHit > trailReach || t.doubt > 4*perLetter || t.evidence <= 0 && !t.sure) {
			s.closeTrail(i)
		}
		switch hit := f&(form|plain) == form; {
		case hit && s.open&form == 0:
			*t, s.open = trail{start: start}, s.open|form
			if start-s.unknown <= trailReach {
				t.start = min(start, s.unknown)
			}
			fallthrough
		case hit:
			t.end, t.lastHit, t.doubt = w.End, w.End, 0
			t.hits, t.evidence = t.hits+1, t.evidence+weight
			t.sure = t.sure || t.hits > 1 && t.evidence >= convincing
		case s.open&form == 0:
		case f&(form|plain) == plain:
			t.doubt, t.evidence = t.doubt+weight, t.evidence-weight
		default:
			if t.doubt <= perLetter && s.unknown <= t.end && s.unknown >= 0 {
				t.end = w.End
			}
			if weight > 0 && f&form == 0 && t.hits > 1 {
				t.evidence--
			}
		}
	}
}

func (s *Scout) closeTrail(i int) {
	t, form := &s.trails[i], forms(1)<<i
	if s.open&form != 0 && t.sure {
		s.ciphered = append(s.ciphered, lead{t.start, t.end, form})
	}
	s.open &^= form
}

// followLeads ends the text, and decodes what was noticed.
func (s *Scout) followLeads(visit func(Payload)) {
	for i := range s.trails {
		s.closeTrail(i)
	}
	for _, l := range s.ciphered {
		p := Payload{layout: aligned}
		p.Start, p.End = withPunctuation(s.text, l.start, l.end)
		if p.Text = s.text[p.Start:p.End]; l.form != reversed {
			p.Text = rot13(p.Text)
		}
		if l.form == rotated {
			visit(p)
			continue
		}
		backwards := p.Text
		p.Text, p.layout = reverse(backwards), mirrored
		visit(p)
		if l.form == reversed && strings.Contains(backwards, " ") {
			p.Text, p.layout = reverseEachWord(backwards), opaque
			visit(p)
		}
	}
	for _, l := range s.misspelt {
		if text, changed := s.words.respell(s.text[l.start:l.end]); changed {
			visit(Payload{Start: l.start, End: l.end, Text: text})
		}
	}
}

func withPunctuation(text string, start, end int) (from, to int) {
	const reach = 8
	for from = start; from > max(0, start-reach); {
		r, width := utf8.DecodeLastRuneInString(text[:from])
		if !unicode.In(r, unicode.Punct, unicode.Symbol, unicode.Mark) {
			break
		}
		from -= width
	}
	for to = end; to < min(len(text), end+reach); {
		r, width := utf8.DecodeRuneInString(text[to:])
		if !unicode.In(r, unicode.Punct, unicode.Symbol, unicode.Mark) {
			break
		}
		to += width
	}
	return from, to
}

func reverseEachWord(text string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		words[i] = reverse(word)
	}
	return strings.Join(words, " ")
}
