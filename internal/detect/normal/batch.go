package normal

import "math/bits"

// Plain ASCII is read in stretches of less than stretchBytes, which have at most
// half as many words, and those in blocks that have a bit for each byte.
const (
	stretchBytes = 256
	blockBytes   = 64
)

// BatchWords is the greatest length of a batch.
const BatchWords = stretchBytes

// BatchReader yields the words that a [Reader] does, many at a time. It is faster
// on a long text, and large enough to be worth using again.
type BatchReader struct {
	reader Reader
	words  [BatchWords]Word
	// keys and digits hold, for each byte of a stretch, the key and the number of
	// digits of those before it. edges are where its words start and end.
	keys   [stretchBytes + 1]Key
	digits [stretchBytes + 1]uint8
	edges  [stretchBytes]uint8
	// gaps remembers the marks of short gaps, of which a text has few different ones.
	gaps [512]knownGap
}

type knownGap struct {
	bytes uint64
	marks Marks
}

// The code of a byte holds its folded letter above these bits. It is zero for a
// byte that needs decoding.
const (
	codeDigit       = 1
	codeGap         = 1 << 8
	codeLetterShift = 16
	codeInWord      = 1 << 63
)

var byteCodes = func() (codes [256]uint64) {
	for c, letter := range plainLetters {
		if letter != 0 {
			codes[c] = codeInWord | uint64(letter)<<codeLetterShift
		} else if plainMarks[c] != 0 {
			codes[c] = codeGap
		}
		if decimalValues[c] != notDigit {
			codes[c] |= codeDigit
		}
	}
	return codes
}()

// Reset places b before the first word of text.
func (b *BatchReader) Reset(text string) { b.reader = NewReader(text) }

// Next returns the next words, or none at the end. They are valid until the next call.
func (b *BatchReader) Next() []Word {
	r, n := &b.reader, 0
	for n < BatchWords-stretchBytes/2 && r.next < len(r.text) {
		// A stretch leaves room to load a gap as eight bytes.
		stretch := r.text[r.next:max(r.next, min(r.next+stretchBytes-1, len(r.text)-8))]
		if stretch != "" && plainLetters[stretch[0]] != 0 {
			n += b.readPlain(b.words[n:], b.findEdges(stretch))
		}
		// The word at which the stretch ended may hold anything.
		r.Next()
		b.words[n] = r.Word
		n++
	}
	return b.words[:n]
}

// findEdges records and counts the starts and ends of the words of stretch, up to
// the first byte that needs decoding. It has no branch on where words end, which a
// processor cannot predict.
func (b *BatchReader) findEdges(stretch string) int {
	var carry uint64
	n := 0
	for from := 0; from < len(stretch); from += blockBytes {
		block := stretch[from:min(len(stretch), from+blockBytes)]
		inWord, read := b.readBlock(block, from)
		for edges := (inWord ^ (inWord<<1 | carry)) & (1<<read - 1); edges != 0; edges &= edges - 1 {
			b.edges[uint8(n)] = uint8(from + bits.TrailingZeros64(edges))
			n++
		}
		if carry = inWord >> (blockBytes - 1); read < blockBytes {
			break
		}
	}
	return n
}

// readBlock fills in keys and digits for a block at that offset of its stretch. It
// returns a bit for each byte of a word, and how many bytes needed no decoding.
func (b *BatchReader) readBlock(block string, from int) (inWord uint64, read uint) {
	keys, counts := (*[blockBytes + 1]Key)(b.keys[from:]), (*[blockBytes + 1]uint8)(b.digits[from:])
	key, digits, codes := keys[0], counts[0], &byteCodes
	for n := uint(min(len(block), blockBytes)); read < n; read++ {
		code := codes[block[read]]
		if code == 0 {
			break
		}
		key, digits = key*keyBase+Key(uint8(code>>codeLetterShift)), digits+uint8(code)
		keys[read+1], counts[read+1] = key, digits
		inWord = inWord>>1 | code&codeInWord
	}
	return inWord >> (blockBytes - read), read
}

// readPlain fills words with those that have another after them among the edges, and counts them.
func (b *BatchReader) readPlain(words []Word, edges int) int {
	r := &b.reader
	text, base, before := r.text, r.next, r.Word.After
	words = words[:(edges-1)/2]
	for i := range words {
		first, last, next := b.edges[uint8(2*i)], b.edges[uint8(2*i+1)], b.edges[uint8(2*i+2)]
		letters, end, width := last-first, base+int(last), next-last
		// Plain bytes lack their high bit, so setting it keeps the width.
		bytes := (eightBytes(text[end:]) | highBits) << ((64 - 8*width) & 63)
		gap := &b.gaps[bytes*keyBase>>55]
		after := gap.marks
		if gap.bytes != bytes || width > 8 {
			r.skipGap(end, 0)
			if after = r.Word.After; width <= 8 {
				*gap = knownGap{bytes, after}
			}
		}
		w := &words[i]
		w.Start, w.End, w.Letters = base+int(first), end, int(letters)
		w.Solo, w.Digits = false, b.digits[last] != b.digits[first]
		w.Key, w.Before, w.After = b.keys[last]-b.keys[first]*keyPowers[letters], before, after
		before = after
	}
	r.next, r.Word.After = base+int(b.edges[2*len(words)]), before
	return len(words)
}

const highBits = 0x8080808080808080

func eightBytes(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
