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
// own: ROT13, reversal, leetspeak, spaced letters and glued words. It goes by common words,
// whatever they say. It rides along with a [Reader] that the caller needs anyway.
type Scout struct {
	text  string
	words *dictionary
	// trails follow rotated, reversed and rotatedAndReversed; open has those in use.
	trails [3]trail
	open   forms
	// previous is the last word of a script without spaces.
	previous struct {
		start, end int
		key        Key
	}
	// singles counts the letters in a row that stand alone, from singlesStart on.
	singles, singlesStart, singlesEnd int
	// plusses counts the words in a row that follow a +, as in a URL's query.
	plusses, lastPlus int
	// lastLeet is the end of the last common word that was spelt with digits.
	lastLeet int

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
	start, end     int
	hits, evidence int
	// doubt is the evidence of plain words since the last hit.
	doubt int
	sure  bool
}

// NewScout returns a scout for text.
func NewScout(text string) Scout { return Scout{text: text, words: commonWords()} }

// Legible reports whether text has common words, which decoded noise has not.
func Legible(text string) bool {
	s, evidence := NewScout(text), 0
	for r := NewReader(text); evidence < 3*perLetter && r.Next(); {
		if c := s.clue(&r.Word); c.weight > 0 && s.words.disguised.find(c.key)&plain != 0 {
			evidence += c.weight
		} else if c.weight > 0 {
			evidence = max(0, evidence-perLetter/2)
		}
	}
	return evidence >= 3*perLetter
}

// clue is a word to look up, or two that are a character each.
type clue struct {
	key           Key
	start, weight int
}

func (s *Scout) clue(w *Word) clue {
	if !w.Solo {
		return clue{w.Key, w.Start, (w.Letters - 2) * perLetter}
	}
	c := clue{start: w.Start}
	if p := &s.previous; p.end > 0 && w.Before&^Space == 0 && w.Start-p.end <= 2*utf8.UTFMax {
		c = clue{p.key.Join(w.Key, w.Letters), p.start, 2 * perLetter}
	}
	s.previous.start, s.previous.end, s.previous.key = w.Start, w.End, w.Key
	return c
}

// Note takes the next words.
func (s *Scout) Note(words []Word) {
	for i := range words {
		w := &words[i]
		if uint(w.Letters-2) >= minGlued-2 || w.Before&(Invisible|Symbol) != 0 || w.Digits {
			s.noteSpelling(w)
		}
		if s.open == 0 && !w.Solo && !s.words.suspect(w.Key) {
			continue
		}
		if c := s.clue(w); s.open != 0 || c.weight > 0 && s.words.suspect(c.key) {
			s.follow(w, c)
		}
	}
}

func (s *Scout) follow(w *Word, c clue) {
	var f forms
	if first := s.text[w.Start]; c.weight > 0 && first != '%' && first != '&' && first != '\\' { // Escapes are decoded first.
		f = s.words.disguised.find(c.key)
	}
	for i := range s.trails {
		t, form := &s.trails[i], forms(1)<<i
		if s.open&form != 0 && (w.Start-t.end > trailReach || t.doubt > 4*perLetter || t.evidence <= 0 && !t.sure) {
			s.closeTrail(i)
		}
		switch hit := f&(form|plain) == form; {
		case hit && s.open&form == 0:
			*t, s.open = trail{start: c.start}, s.open|form
			fallthrough
		case hit:
			t.end, t.doubt = w.End, 0
			t.hits, t.evidence = t.hits+1, t.evidence+c.weight
			t.sure = t.sure || t.hits > 1 && t.evidence >= convincing
		case s.open&form == 0:
		case f&(form|plain) == plain:
			t.doubt, t.evidence = t.doubt+c.weight, t.evidence-c.weight
		case f == 0 && c.weight > 0 && t.hits > 1:
			t.evidence--
		}
	}
}

// widen takes in the words around a lead, up to a plain one or the end of the line.
func (s *Scout) widen(l lead) (start, end int) {
	from, to := max(0, l.start-trailReach), min(len(s.text), l.end+trailReach)
	isPlain := func(near *Scout, w *Word) bool {
		c := near.clue(w)
		return c.weight > perLetter && s.words.disguised.find(c.key)&(plain|l.form) == plain
	}
	start, end = l.start, l.end
	var near Scout
	for r := NewReader(s.text[from:l.start]); r.Next(); {
		switch w := &r.Word; {
		case isPlain(&near, w), from > 0 && w.Before&Paragraph != 0 && w.Start < utf8.UTFMax: // The first may be cut.
			start = l.start
		case start == l.start, w.Before&(Line|Field) != 0:
			start = from + w.Start
		}
	}
	if i := strings.LastIndexByte(s.text[start:l.start], '\n'); i >= 0 {
		start += i + 1
	}
	near = Scout{}
	for r := NewReader(s.text[l.end:to]); r.Next(); {
		w := &r.Word
		if isPlain(&near, w) || strings.Contains(s.text[end:l.end+w.Start], "\n") || to < len(s.text) && l.end+w.End > to-utf8.UTFMax {
			break
		}
		end = l.end + w.End
	}
	return withPunctuation(s.text, start, end)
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
		p.Start, p.End = s.widen(l)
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
		if l.form == reversed && strings.Contains(backwards, " ") && !opensSentence(p.Text) {
			p.Text, p.layout = reverseEachWord(backwards), opaque
			visit(p)
		}
	}
	for _, l := range s.misspelt {
		passage := s.text[l.start:l.end]
		text, glued := s.words.respell(passage, s.lastLeet > l.start)
		if glued {
			visit(Payload{Start: l.start, End: l.end, Text: text, Letters: partLetters(passage)})
		} else if text != passage {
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
