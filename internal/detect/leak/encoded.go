package leak

import (
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
)

const (
	// probeLen is the length from which a token is held whatever it starts with.
	probeLen = 12
	// maxBlobLen is the length from which a token is decoded at every alignment,
	// unless leaks can be shorter. No word is as long, so prose is not decoded.
	maxBlobLen = 32
	// maxWrap is the most white space, from a line break on, inside a blob.
	maxWrap = 10
)

// pairStarts and pairEnds are 1 for the first and second byte of 4f and 0x4f.
var pairStarts, pairEnds = func() (first, second [256]byte) {
	for _, c := range []byte("0123456789abcdefABCDEF") {
		first[c], second[c] = 1, 1
	}
	second['x'], second['X'] = 1, 1
	return first, second
}()

// encodedReader finds base64 and hex, and feeds what they decode to into
// matchers. A token is a run of base64 digits, which include those of hex.
type encodedReader struct {
	index *index
	found *[]detect.Finding

	blobLen int
	head    [maxBlobLen]byte // the start of the open token
	length  int              // of that token, up to blobLen
	before  byte             // the byte before it
	wrap    int              // white space since the blob's last digit
	// blob holds base64 at four alignments and hex at two; pairs reads hex that
	// has one byte to a token. Both are made when first needed.
	blob    *[6]lane
	pairs   *lane
	inPairs bool // a pair was read not long ago
}

func (e *encodedReader) read(text string, base int) {
	for i := 0; i < len(text); i++ {
		if e.length == e.blobLen {
			e.readBlob(text[i], base+i)
			continue
		}
		n, blobLen := e.length, e.blobLen
		for ; i < len(text) && n < blobLen; i++ {
			if c := text[i]; unmask.Base64(c) != unmask.NoDigit {
				e.head[uint(n)%maxBlobLen] = c
				n++
				continue
			}
			if pairStarts[e.head[0]]&pairEnds[e.head[1]] != 0 && n <= len("0x00") && e.before != '%' {
				e.readPair(e.head[:n], base+i)
			}
			n, e.before = 0, text[i]
		}
		if e.length = n; n == e.blobLen {
			e.startBlob(base + i - e.blobLen)
		}
		i--
	}
}

// readPair reads a token such as 4f or 0x4f, which ends at end.
func (e *encodedReader) readPair(token []byte, end int) {
	digits := trimHexPrefix(token)
	if len(digits) != 2 || unmask.Hex(digits[0])|unmask.Hex(digits[1]) == unmask.NoDigit {
		return
	}
	if e.pairs == nil {
		e.pairs = &lane{matcher: matcher{index: e.index, found: e.found, encoding: kindHex}}
	}
	e.inPairs = true
	start := end - len(token)
	if start-e.pairs.byteEnd > maxWrap {
		e.pairs.stop()
	}
	e.pairs.readByte(unmask.Hex(digits[0])<<4|unmask.Hex(digits[1]), start, end)
}

func trimHexPrefix(token []byte) []byte {
	if len(token) >= 2 && token[0] == '0' && token[1]|0x20 == 'x' {
		return token[2:]
	}
	return token
}

func (e *encodedReader) startBlob(start int) {
	if e.blob == nil {
		e.blob = new([6]lane)
		for i := range e.blob {
			e.blob[i] = lane{matcher: matcher{index: e.index, found: e.found, encoding: kindBase64}, width: 6}
			if i >= 4 {
				e.blob[i].encoding, e.blob[i].width = kindHex, 4
			}
		}
	}
	floor := start
	if !startsText(e.head[:probeLen]) {
		floor += probeLen - 1 // what came before looked like a word, and is settled
	}
	for i := range e.blob {
		e.blob[i].floor, e.blob[i].skip = floor, i%4
	}
	for i, c := range e.head[:e.blobLen] {
		e.readBlob(c, start+i)
	}
}

func (e *encodedReader) readBlob(c byte, at int) {
	switch {
	case unmask.Base64(c) != unmask.NoDigit:
		e.wrap = 0
		for i := range e.blob {
			e.blob[i].readDigit(c, at)
		}
	case e.wrap < maxWrap && (c == '\n' || c == '\r' || e.wrap > 0 && (c == ' ' || c == '\t')):
		e.wrap++
	default:
		for i := range e.blob {
			e.blob[i].stop()
		}
		e.length = 0
	}
}

func (e *encodedReader) close(written int) {
	e.read("\x00", written)
	if e.pairs != nil {
		e.pairs.stop()
	}
}

// settle returns the offset before which no finding can start.
func (e *encodedReader) settle(written int) int {
	settled := written
	if e.length == e.blobLen {
		for i := range e.blob {
			settled = min(settled, max(e.blob[i].pending(written), e.blob[i].floor))
		}
	} else if token := e.head[:min(e.length, probeLen)]; e.length > 0 && (startsText(token) || mayBePair(token)) {
		settled -= e.length
	} else {
		settled -= max(0, e.length-(probeLen-1))
	}
	if e.inPairs {
		if written-e.pairs.byteEnd > maxWrap+len("0x00") {
			e.pairs.stop()
			e.inPairs = false
		}
		settled = e.pairs.pending(settled)
	}
	return settled
}

func mayBePair(token []byte) bool {
	token = trimHexPrefix(token)
	return len(token) == 0 || len(token) <= 2 && unmask.Hex(token[0])|unmask.Hex(token[len(token)-1]) != unmask.NoDigit
}

// startsText reports whether token can be the start of a text in base64 or hex.
// Once false, it is false for every longer token.
func startsText(token []byte) bool {
	const firstTail, lastTail = 0x80 >> 2, 0xBF >> 2 // digits that start a continuation byte
	if v := unmask.Base64(token[0]); (v < firstTail || v > lastTail) && decodesToText(token, 6) {
		return true
	}
	return unmask.Hex(token[0]) != unmask.NoDigit && decodesToText(trimHexPrefix(token), 4)
}

func decodesToText(token []byte, width uint) bool {
	var acc, held uint
	tails := 0 // continuation bytes that must follow
	for _, c := range token {
		v := digit(c, width)
		if v == unmask.NoDigit {
			return false
		}
		if acc, held = acc<<width|uint(v), held+width; held < 8 {
			continue
		}
		held -= 8
		switch b := byte(acc >> held); {
		case utf8.RuneStart(b) == (tails > 0) || isControl(b):
			return false
		case tails > 0:
			tails--
		case b >= 0xC0:
			tails = max(1, int(b>>4)-0xC)
		}
	}
	return true
}

func digit(c byte, width uint) byte {
	if width == 4 {
		return unmask.Hex(c)
	}
	return unmask.Base64(c)
}

func isControl(b byte) bool { return b < ' ' && b != '\n' && b != '\r' && b != '\t' }

// lane decodes digits at one alignment into letters for its matcher.
type lane struct {
	matcher
	width     uint // bits to a digit
	skip      int  // digits to drop, which sets the alignment
	acc, held uint // bits that are not yet a byte, and their number
	byteStart int
	byteEnd   int
	seq       [utf8.UTFMax]byte // an unfinished character
	seqLen    int
	seqStart  int
}

func (l *lane) readDigit(c byte, at int) {
	v := digit(c, l.width)
	switch {
	case l.skip > 0:
		l.skip--
		return
	case v == unmask.NoDigit && c == '-': // as in 59-6f-75
		if l.held = 0; at-l.byteEnd > maxWrap {
			l.stop()
		}
		return
	case v == unmask.NoDigit:
		l.stop()
		return
	case l.held == 0:
		l.byteStart = at
	}
	if l.acc, l.held = l.acc<<l.width|uint(v), l.held+l.width; l.held >= 8 {
		l.held -= 8
		l.readByte(byte(l.acc>>l.held), l.byteStart, at+1)
		l.byteStart = at
	}
}

func (l *lane) readByte(b byte, start, end int) {
	l.byteEnd = end
	if l.seqLen > 0 && utf8.RuneStart(b) {
		l.seqLen = 0
		l.reset()
	}
	if l.seqLen == 0 {
		l.seqStart = start
	}
	l.seq[l.seqLen] = b
	if l.seqLen++; !utf8.FullRune(l.seq[:l.seqLen]) {
		return
	}
	r, _ := utf8.DecodeRune(l.seq[:l.seqLen])
	if l.seqLen = 0; r == utf8.RuneError || isControl(b) {
		l.reset()
		return
	}
	l.readRune(r, l.seqStart, end)
}

func (l *lane) stop() {
	l.held, l.seqLen = 0, 0
	l.reset()
}

// pending is like settle, but allows for a letter that is half decoded.
func (l *lane) pending(read int) int {
	switch {
	case l.seqLen > 0:
		read = min(read, l.seqStart)
	case l.held > 0:
		read = min(read, l.byteStart)
	}
	return l.settle(read)
}
