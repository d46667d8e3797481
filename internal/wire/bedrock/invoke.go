package bedrock

import (
	"encoding/base64"
	"errors"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

const chunkEvent = "chunk"

var errChunk = errors.New("a chunk of the event stream does not hold its bytes in base64")

// invokeCodec reads the model's own bodies, within Bedrock's framing and errors.
type invokeCodec struct {
	operation
	native wire.Codec
}

func (c invokeCodec) API() string { return c.native.API() }

func (c invokeCodec) Request(root jsondoc.Value) []wire.Message {
	messages := c.native.Request(root)
	for i := range messages {
		messages[i].Model = c.model
	}
	return messages
}

func (c invokeCodec) Response(root jsondoc.Value) []wire.Message { return c.native.Response(root) }

func (c invokeCodec) Stream(mediaType string) wire.Stream {
	if !c.isEventStream(mediaType) {
		return nil
	}
	return &invokeStream{native: c.native.Stream(sse.MediaType)}
}

// invokeStream shows each chunk as the model's own event, which it wraps in base64.
type invokeStream struct {
	framer
	native wire.Stream
	// envelope is the payload of the chunk in hand.
	envelope jsondoc.Doc
}

func (s *invokeStream) Next(buf []byte, eof bool, f *wire.Frame) (bool, error) {
	if whole, err := s.framer.Next(buf, eof, f); !whole || string(f.Name) != chunkEvent {
		return whole, err
	}
	if err := s.envelope.Parse(f.Data, jsondoc.Options{}); err != nil {
		return false, err
	}
	root := s.envelope.Root()
	encoded := root.Get("bytes")
	event, err := base64.StdEncoding.AppendDecode(nil, encoded.Bytes())
	if err != nil || encoded.Kind() != jsondoc.String || s.envelope.Err() != nil {
		return false, errChunk
	}
	f.Data, f.Stray = event, slices.Clip(f.Stray)
	for name, value := range root.Members() {
		if value != encoded && !name.Is(padding) {
			f.Stray = append(append(f.Stray, value.Raw()...), '\n')
		}
	}
	return true, nil
}

func (s *invokeStream) Rewrite(f *wire.Frame, data []byte) []byte {
	if data == nil || string(f.Name) != chunkEvent {
		return s.framer.Rewrite(f, data)
	}
	return s.framer.Rewrite(f, []byte(`{"bytes":"`+base64.StdEncoding.EncodeToString(data)+`"}`))
}

func (s *invokeStream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	if string(f.Name) == chunkEvent {
		s.native.Decode(f, root, ev)
	} else {
		decodeUnknown(f, root, ev)
	}
}
