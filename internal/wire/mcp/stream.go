package mcp

import (
	"bytes"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// stream reads events that each hold whole messages, so nothing is ever held.
type stream struct {
	sse.Framer
	codec *codec
}

func (c *codec) Stream(mediaType string) wire.Stream {
	if mediaType != sse.MediaType {
		return nil
	}
	return &stream{codec: c}
}

// Next is called once the event before has left, so only now do its responses count:
// an event can still be refused after it is decoded.
func (s *stream) Next(buf []byte, eof bool, f *wire.Frame) (bool, error) {
	for _, r := range s.codec.answering {
		r.answered = true
	}
	s.codec.answering = nil
	return s.Framer.Next(buf, eof, f)
}

func (s *stream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	c := s.codec
	switch {
	case string(f.Name) == "endpoint" && !root.Exists():
		c.certain = true
		c.announce(string(f.Data))
	case !c.certain && !looksLikeJSONRPC(f.Data, root):
		ev.Tentative = true
	case root.Exists():
		c.certain, ev.RPCs = true, c.Response(root)
	default:
		c.certain = true
		ev.Add(wire.Part{Surface: surface.ToolResult, Literal: string(f.Data)})
	}
}

// looksLikeJSONRPC also judges data that could not be parsed, by its bytes.
func looksLikeJSONRPC(data []byte, root jsondoc.Value) bool {
	for message := range root.Each() {
		for name := range message.Members() {
			if bytes.EqualFold(name.Bytes(), []byte("jsonrpc")) {
				return true
			}
		}
	}
	return !root.Exists() && bytes.Contains(data, []byte(`"jsonrpc"`))
}

func (s *stream) Refuse(r wire.Refusal, started bool) []byte {
	var out []byte
	for _, response := range s.codec.refusals(r, started) {
		out = append(out, s.Event("message", response)...)
	}
	return out
}
