package guard

import (
	"bytes"
	"errors"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/coding"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

var (
	errTooLarge = errors.New("the body is over its limit")
	errOverload = errors.New("the filter is holding as many bytes as --max-buffered allows")
)

// maxPrealloc bounds the memory that a Content-Length alone can claim.
const maxPrealloc = 1 << 20

// body accumulates bytes as they came, and decoded.
type body struct {
	chain    coding.Chain
	decoder  *coding.Decoder
	limit    int
	expected int

	raw, decoded []byte
	// lead is the length of the byte order mark and white space that open the text.
	lead int
	// taken says that the piece in hand has been added.
	taken bool
}

// add appends a piece. raw has it even after an error, so that nothing is lost.
// Decoding stops at the limit, or when mayGrow, if it is set, says no.
func (b *body) add(chunk []byte, end bool, mayGrow func() bool) error {
	if b.raw == nil {
		b.raw = slices.Clip(chunk)
	} else if len(chunk) > 0 {
		if cap(b.raw) < len(b.raw)+len(chunk) {
			b.raw = slices.Grow(b.raw, max(len(chunk), min(b.expected-len(b.raw), max(maxPrealloc, len(b.raw)))))
		}
		b.raw = append(b.raw, chunk...)
	}
	b.taken = true
	if len(b.chain) == 0 {
		return nil
	}
	if b.decoder == nil {
		b.decoder = b.chain.NewDecoder()
	}
	b.decoder.Write(chunk, end)
	for {
		piece, err := b.decoder.Next()
		if piece == nil {
			return err
		}
		if len(b.decoded)+len(piece) > b.limit {
			return errTooLarge
		}
		if b.decoded = append(b.decoded, piece...); mayGrow != nil && !mayGrow() {
			return errOverload
		}
	}
}

// plain returns the decoded bytes.
func (b *body) plain() []byte {
	if len(b.chain) == 0 {
		return b.raw
	}
	return b.decoded
}

// start returns the decoded bytes from the first that means anything.
func (b *body) start() []byte {
	rest := b.plain()[b.lead:]
	start := bytes.TrimLeft(rest, " \t\r\n")
	if b.lead == 0 {
		start = jsondoc.TrimStart(rest)
	}
	b.lead += len(rest) - len(start)
	return start
}

// forget drops the bytes so far. Decoding goes on.
func (b *body) forget() { b.raw, b.decoded, b.lead = nil, nil, 0 }

func (b *body) close() {
	if b.decoder != nil {
		b.decoder.Close()
	}
	b.forget()
	b.decoder = nil
}
