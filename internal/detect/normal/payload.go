package normal

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// minPayload is the length, in decoded bytes, of the shortest text worth reading.
const minPayload = 12

// Payload is a text that was encoded, disguised or hidden inside another.
type Payload struct {
	// Start and End delimit the encoded form in the outer text.
	Start, End int
	Text       string
	// Folded says that a [Reader] of the outer text has yielded these same words.
	// Only what is encoded in them is news.
	Folded bool
	// Untagged says that [WithoutTags] shows these same words in the outer text.
	Untagged bool
	// Letters is set where words were run together. It is Text with an invisible
	// byte between those letters, for a reader that knows more words to part them at.
	Letters string

	layout layout
	pieces []piece
}

// layout is how the offsets of a payload follow from those of the outer text.
type layout uint8

const (
	opaque   layout = iota // any part of it stands for the whole
	aligned                // byte for byte
	mirrored               // byte for byte, from the end
	pieced                 // by its pieces
)

// piece says that a payload's bytes from at on came from outer bytes from to to.
// It is a copy of them, or else one character.
type piece struct{ at, from, to int32 }

// Locate returns the bytes of the outer text that Text[start:end] came from. The
// span is not empty.
func (p *Payload) Locate(start, end int) (from, to int) {
	switch p.layout {
	case aligned:
		return p.Start + start, p.Start + end
	case mirrored:
		return p.End - end, p.End - start
	case pieced:
		first, _ := p.pieceAt(start)
		last, lastEnd := p.pieceAt(end - 1)
		if to = int(last.from) + end - int(last.at); end == lastEnd {
			to = int(last.to)
		}
		return int(first.from) + start - int(first.at), to
	default:
		return p.Start, p.End
	}
}

// Verbatim reports whether Text[start:end] stands in the outer text as it is.
func (p *Payload) Verbatim(start, end int) bool {
	if p.layout != pieced {
		return false
	}
	first, firstEnd := p.pieceAt(start)
	return end <= firstEnd && int(first.to-first.from) == firstEnd-int(first.at)
}

// pieceAt returns the piece that holds offset, and its end in Text.
func (p *Payload) pieceAt(offset int) (piece, int) {
	next := sort.Search(len(p.pieces), func(i int) bool { return int(p.pieces[i].at) > offset })
	if next == len(p.pieces) {
		return p.pieces[next-1], len(p.Text)
	}
	return p.pieces[next-1], int(p.pieces[next].at)
}

// collage builds a payload from pieces of an outer text, in rising order.
type collage struct {
	text   []byte
	pieces []piece
}

// copy adds outer[from:to].
func (c *collage) copy(outer string, from, to int) {
	if from < to {
		c.pieces = append(c.pieces, piece{int32(len(c.text)), int32(from), int32(to)})
		c.text = append(c.text, outer[from:to]...)
	}
}

// put adds r, which stands for the outer bytes from to to.
func (c *collage) put(r rune, from, to int) {
	c.pieces = append(c.pieces, piece{int32(len(c.text)), int32(from), int32(to)})
	c.text = append(c.text, string(r)...)
}

// take returns the payload, and empties c.
func (c *collage) take() Payload {
	p := Payload{
		Start: int(c.pieces[0].from), End: int(c.pieces[len(c.pieces)-1].to),
		Text: string(c.text), layout: pieced, pieces: slices.Clone(c.pieces),
	}
	c.text, c.pieces = c.text[:0], c.pieces[:0]
	return p
}

// Payloads calls visit with each text that is encoded in text, one layer deep.
// Decoded bytes that are not text are left out, wherever in a payload they are.
func Payloads(text string, visit func(Payload)) {
	s := NewScout(text)
	for r := NewReader(text); r.Next(); {
		s.Note([]Word{r.Word})
	}
	s.Payloads(visit)
}

// Payloads is the function of that name, for a scout that has noted every word.
func (s *Scout) Payloads(visit func(Payload)) {
	text := s.text
	if len(text) < minPayload {
		return
	}
	base64Encoding.findRuns(text, visit)
	hexEncoding.findRuns(text, visit)
	binaryEncoding.findRuns(text, visit)
	findNumbers(text, visit)
	findMorse(text, visit)
	findEscaped(text, visit)
	if !isASCII(text) {
		findSmuggled(text, visit)
		findBraille(text, visit)
		findUpsideDown(text, visit)
	}
	findMarkup(text, visit)
	s.followLeads(visit)
}

func isASCII(text string) bool {
	for ; len(text) >= 8; text = text[8:] {
		if eightBytes(text)&highBits != 0 {
			return false
		}
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
