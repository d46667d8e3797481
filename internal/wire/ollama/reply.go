package ollama

import (
	"bytes"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// replyFields are read by name, or hold no text of the model's.
var replyFields = []string{
	"model", "created_at", "message", "response", "thinking", "tool_calls", "done_reason", "context", "logprobs", "image",
}

// readReply reads a reply or one line of a stream, and hands to onText what a stream splits.
func readReply(m *wire.Message, root jsondoc.Value, onText func(base wire.Part, field string, text jsondoc.Value)) {
	output, thought := wire.Part{Surface: surface.Output}, wire.Part{Surface: surface.Reasoning}
	message := root.Get("message")
	onText(thought, "thinking", root.Get("thinking"))
	onText(thought, "message.thinking", message.Get("thinking"))
	onText(output, "response", root.Get("response"))
	onText(output, "message.content", message.Get("content"))
	// A call always arrives whole.
	onCall := func(id, name string, arguments jsondoc.Value) { m.AddCall(output, id, name, arguments) }
	readMessageRest(m, output, message, onCall)
	readCalls(m, output, root.Get("tool_calls"), onCall)
	m.AddGap(wire.GapImage, output, root.Get("image"))
	m.AddDependent(0, root.Get("logprobs"), "")
	m.AddDependent(0, root.Get("context"), "") // The tokens of the whole conversation.
	m.AddOthers(output, root, replyFields...)
}

// stream is a reply with one JSON object to a line.
type stream struct {
	// searched is how much of the line that is being read has no newline.
	searched int
	thinking bool
}

func (s *stream) Next(buf []byte, eof bool, f *wire.Frame) (bool, error) {
	if length := bytes.IndexByte(buf[s.searched:], '\n'); length >= 0 {
		buf = buf[:s.searched+length+1]
	} else if !eof {
		s.searched = len(buf)
		return false, nil
	}
	s.searched = 0
	*f = wire.Frame{Raw: buf, Data: bytes.TrimRight(buf, "\r\n"), KeepAlive: jsondoc.IsBlank(buf)}
	return true, nil
}

func (*stream) Rewrite(f *wire.Frame, data []byte) []byte {
	if data == nil {
		return nil
	}
	return slices.Concat(data, f.Raw[len(f.Data):])
}

// KeepAlive returns nil, as clients parse even a blank line.
func (*stream) KeepAlive() []byte { return nil }

func (*stream) Refuse(r wire.Refusal, _ bool) []byte { return []byte(errorBody(r) + "\n") }

func (s *stream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	if !root.Exists() {
		ev.Add(wire.Part{Surface: surface.Output, Literal: string(f.Data)})
		return
	}
	readReply(&ev.Message, root, func(base wire.Part, field string, text jsondoc.Value) {
		ev.AddPiece(base, wire.Channel{Field: field}, text)
	})
	// No line says that the thinking is over, but for the start of the answer.
	answers := len(ev.Calls) > 0
	for _, d := range ev.Deltas {
		s.thinking, answers = s.thinking || d.Surface == surface.Reasoning, answers || d.Surface == surface.Output
	}
	if s.thinking && answers {
		s.thinking, ev.Ends = false, append(ev.Ends, wire.End{Surface: surface.Reasoning})
	}
	ev.Final, ev.Failed = root.Get("done").Kind() == jsondoc.True, !root.Get("error").IsEmpty()
}
