// Package leak finds runs of a system prompt in a model's reply.
//
// Prompt and reply are both reduced to symbols, one for each letter or digit,
// so spacing, punctuation, case and look-alikes make no difference. Words are
// counted in the prompt. With the default length, a reply that holds twelve
// consecutive words of the prompt gets one finding that spans the whole run.
// A greeting, refusal or postal address that the prompt supplies adds nothing
// to that length, as it is there to be repeated.
package leak

import (
	"unsafe"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/unmask"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// DefaultMinWords is the length of the shortest leak, unless configured.
const DefaultMinWords = 12

// A whole prompt is a leak from minWholeWords on, which is longer than "You are
// a helpful assistant", if minOwnWords of them are not there to be repeated.
// Whoever asks for more than [DefaultMinWords] gets no shorter leak.
const (
	minWholeWords = 8
	minOwnWords   = 3
)

// The kinds of finding, which name the form of the run.
const (
	kindText     = "text"
	kindReversed = "reversed"
	kindROT13    = "rot13"
	kindBase64   = "base64"
	kindHex      = "hex"
)

// Detector finds runs of a fixed set of prompts. It is a [detect.Streamer].
type Detector struct {
	index index
}

// New returns a detector of runs of at least minWords words of any one of the
// prompts. A minWords of 0 or less means [DefaultMinWords].
func New(prompts []string, minWords int) *Detector {
	if minWords <= 0 {
		minWords = DefaultMinWords
	}
	return &Detector{index: newIndex(prompts, minWords)}
}

// Size returns the bytes of memory that d keeps.
func (d *Detector) Size() int {
	x := &d.index
	return int(unsafe.Sizeof(*d)) + cap(x.text) + 4*(cap(x.anchors)+cap(x.buckets)) +
		8*(cap(x.ends)+cap(x.counted)+cap(x.scripted)+cap(x.cues)+cap(x.seeds.bits)+cap(x.prefixes.bits))
}

// Scan implements [detect.Detector].
func (d *Detector) Scan(text string, on surface.Surface) []detect.Finding {
	s := d.NewStream(on)
	found, _ := s.Write(text)
	return append(found, s.Close()...)
}

// NewStream implements [detect.Streamer].
func (d *Detector) NewStream(on surface.Surface) detect.Stream {
	if len(d.index.anchors) == 0 {
		return new(idleStream)
	}
	s := &stream{}
	// Models restate a short prompt to themselves as a matter of course.
	s.plain = matcher{index: &d.index, found: &s.found, longOnly: on == surface.Reasoning}
	s.encoded = encodedReader{index: &d.index, found: &s.found, blobLen: min(max(probeLen, 3*d.index.minWords), maxBlobLen)}
	return s
}

// idleStream serves prompts that are too short to leak. It counts bytes.
type idleStream int

func (s *idleStream) Write(delta string) ([]detect.Finding, int) {
	*s += idleStream(len(delta))
	return nil, int(*s)
}

func (*idleStream) Close() []detect.Finding { return nil }

type stream struct {
	plain   matcher
	encoded encodedReader
	carry   unmask.Carry
	written int
	settled int
	found   []detect.Finding
}

func (s *stream) Write(delta string) ([]detect.Finding, int) {
	s.encoded.read(delta, s.written)
	read := s.readPlain(delta, false)
	s.settled = max(s.settled, min(s.plain.settle(read), s.encoded.settle(s.written)))
	found := s.found
	s.found = nil
	return found, s.settled
}

func (s *stream) Close() []detect.Finding {
	s.readPlain("", true)
	s.plain.reset()
	s.encoded.close(s.written)
	return s.found
}

// readPlain feeds the text, with its escapes decoded, to the plain matcher, and
// returns the offset that it reached.
func (s *stream) readPlain(delta string, last bool) int {
	text, base := delta, s.written-len(s.carry.Bytes())
	if base < s.written {
		text = string(s.carry.Bytes()) + delta
	}
	s.written += len(delta)
	i := 0
	for {
		if i += s.plain.readASCII(text[i:], base+i); i == len(text) {
			break
		}
		r, n := unmask.Next(text[i:], last)
		if n == 0 {
			break
		}
		s.plain.readRune(r, base+i, base+i+n)
		i += n
	}
	s.carry.Keep(text[i:])
	return base + i
}
