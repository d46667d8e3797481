package gemini

import (
	"bytes"
	"errors"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

var (
	errNotAnArray = errors.New("the stream is not a JSON array of objects")
	errCutShort   = errors.New("the stream's JSON array ends too early")

	byteOrderMark = []byte("\xef\xbb\xbf")
)

// place is where a framer stands in an array.
type place int

const (
	beforeArray place = iota
	afterBracket
	afterComma
	inElement
	afterElement
	afterArray
)

// arrayStream is a reply in one JSON array. A frame is an element with the
// bracket or comma before it, so it is whole as soon as the element closes. The
// closing bracket is a frame without data.
type arrayStream struct {
	decoder
	place    place
	boundary jsondoc.Boundary
	// start and read are offsets into the frame that is being read.
	start, read int
	// delivered says that the client has the whole array.
	delivered bool
}

func (s *arrayStream) Next(buf []byte, eof bool, f *wire.Frame) (bool, error) {
	s.delivered = s.place == afterArray
	if s.place == beforeArray && s.read == 0 {
		if bytes.HasPrefix(buf, byteOrderMark) {
			s.read = len(byteOrderMark)
		} else if bytes.HasPrefix(byteOrderMark, buf) && !eof {
			return false, nil
		}
	}
	for s.place != inElement && s.read < len(buf) {
		c := buf[s.read]
		switch {
		case jsondoc.IsBlank(buf[s.read : s.read+1]):
		case c == '[' && s.place == beforeArray:
			s.place = afterBracket
		case c == ',' && s.place == afterElement:
			s.place = afterComma
		case c == '{' && (s.place == afterBracket || s.place == afterComma):
			s.place, s.start = inElement, s.read
			continue
		case c == ']' && (s.place == afterBracket || s.place == afterElement):
			*f, s.place, s.read = wire.Frame{Raw: buf[:s.read+1]}, afterArray, 0
			return true, nil
		default:
			return false, errNotAnArray
		}
		s.read++
	}
	if s.place == afterArray {
		*f, s.read = wire.Frame{Raw: buf, KeepAlive: true}, 0
		return true, nil
	}
	if length := s.boundary.Feed(buf[s.read:]); length >= 0 {
		end := s.read + length
		*f, s.place, s.read = wire.Frame{Raw: buf[:end], Data: buf[s.start:end]}, afterElement, 0
		return true, nil
	}
	if s.read = len(buf); eof {
		return false, errCutShort
	}
	return false, nil
}

// Rewrite leaves an empty chunk for one that is left out, so the commas stay right.
func (*arrayStream) Rewrite(f *wire.Frame, data []byte) []byte {
	if data == nil {
		data = []byte("{}")
	}
	return slices.Concat(f.Raw[:len(f.Raw)-len(f.Data)], data)
}

func (*arrayStream) KeepAlive() []byte { return []byte("\n") }

func (s *arrayStream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	if f.Data != nil {
		s.decode(root, ev)
		return
	}
	for _, candidate := range s.open {
		candidate.closeCall()
	}
	ev.Final = true
}

func (s *arrayStream) Refuse(r wire.Refusal, started bool) []byte {
	switch {
	case !started:
		return []byte("[" + errorBody(r) + "]")
	case s.delivered:
		return nil
	default:
		return []byte(",\r\n" + lastChunk(r) + ",\r\n" + errorBody(r) + "]")
	}
}
