package coding

import (
	"errors"
	"io"
	"iter"
)

// ErrCorrupt is the error for a body that does not match its Content-Encoding.
var ErrCorrupt = errors.New("the compressed body is corrupt or cut short")

// Decoder decodes a body that arrives in pieces. The libraries pull their input,
// so they run in a coroutine that pauses whenever it needs the next piece.
type Decoder struct {
	resume func() ([]byte, bool)
	stop   func()
	input  []byte
	ended  bool
	failed bool
}

// NewDecoder returns a decoder for a chain that is not empty. It must be closed.
func (c Chain) NewDecoder() *Decoder {
	d := new(Decoder)
	// The coroutine yields plain text, or nil when it has used up its input.
	d.resume, d.stop = iter.Pull(func(yield func([]byte) bool) {
		d.failed = c.decode(&source{d, yield}, yield) != nil
	})
	return d
}

// Write gives the decoder the next piece, once Next has used up the one before.
func (d *Decoder) Write(piece []byte, end bool) { d.input, d.ended = piece, end }

// Next returns up to 16 KiB of plain text, which is valid until the next call, or
// nil when it needs more input. So the caller can stop a compression bomb early.
func (d *Decoder) Next() ([]byte, error) {
	plain, _ := d.resume()
	if d.failed {
		return nil, ErrCorrupt
	}
	return plain, nil
}

// Close frees the decoder.
func (d *Decoder) Close() { d.stop() }

type source struct {
	*Decoder
	pause func([]byte) bool
}

func (s *source) Read(p []byte) (int, error) {
	for len(s.input) == 0 {
		if s.ended {
			return 0, io.EOF
		}
		if !s.pause(nil) {
			s.ended = true
		}
	}
	n := copy(p, s.input)
	s.input = s.input[n:]
	return n, nil
}
