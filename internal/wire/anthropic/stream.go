package anthropic

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

type stream struct {
	sse.Framer
	// read writes to the event in hand.
	read reader
	// calls holds the open calls by the index of their block.
	calls map[int]*wire.Call
	// runs holds, for each open text block, the group of its run of adjacent ones.
	runs map[int]int
	// paused is the run whose block has just stopped, if any. The next may go on with it.
	paused *pause
}

type pause struct{ group, nextIndex int }

func (s *stream) Refuse(r wire.Refusal, _ bool) []byte { return s.Event("error", errorBody(r)) }

func (s *stream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	ev.Failed = string(f.Name) == "error"
	if !root.Exists() {
		ev.Add(wire.Part{Surface: surface.Output, Literal: string(f.Data)})
		return
	}
	kind := root.Get("type").Bytes()
	if kind == nil {
		kind = f.Name // Python's SDK does the same.
	}
	s.read.Message = &ev.Message
	part := wire.Part{Surface: surface.Output, Group: root.Get("index").Int(0)}
	payload := "type"
	switch string(kind) {
	case "content_block_delta":
		payload = "delta"
		s.delta(ev, part, root.Get(payload))
	case "content_block_start":
		payload = "content_block"
		s.start(ev, part, root.Get(payload))
	case "content_block_stop":
		s.stop(ev, part.Group)
	case "message_start", "message_delta":
		if payload = "message"; string(kind) == "message_delta" {
			payload = "delta"
		}
		s.message(ev, root.Get(payload))
	case "message_stop":
		ev.Final, s.calls = true, nil
	case "error":
		ev.Failed = true
	}
	ev.AddOthers(part, root, "type", "index", payload, "usage", "request_id")
	if string(kind) == "ping" && !ev.Failed && len(ev.Parts)+len(f.Stray) == 0 {
		f.KeepAlive = true
	}
	s.read.Message, s.read.references = nil, nil
}

// message reads the message so far, whose last block later deltas may add to.
func (s *stream) message(ev *wire.Event, message jsondoc.Value) {
	s.endPause(ev)
	part := output
	for block := range message.Get("content").Each() {
		if part.Group > 0 {
			s.stop(ev, part.Group-1)
		}
		s.start(ev, part, block)
		part.Group++
	}
	s.read.replyRest(message)
}

// start reads a block. Any text that it already has is the first piece of its channel.
func (s *stream) start(ev *wire.Event, part wire.Part, block jsondoc.Value) {
	kind, run := block.Get("type").Bytes(), part.Group
	if s.paused != nil && s.paused.nextIndex == part.Group && string(kind) == "text" {
		run, s.paused = s.paused.group, nil
	}
	s.endPause(ev)
	switch string(kind) {
	case "text":
		if s.runs == nil {
			s.runs = map[int]int{}
		}
		if len(s.runs) < maxRemembered {
			s.runs[part.Group] = run
		}
		s.text(ev, part, block)
	case "thinking", "compaction":
		s.thought(ev, part, block)
	case "tool_use", "server_tool_use", "mcp_tool_use":
		s.startCall(ev, part, block)
	default:
		s.read.block(part, block)
	}
}

func (s *stream) stop(ev *wire.Event, index int) {
	if run, isText := s.runs[index]; isText {
		s.endPause(ev)
		s.paused = &pause{run, index + 1}
		delete(s.runs, index)
		return
	}
	ev.Ends = append(ev.Ends, wire.End{Group: index})
	delete(s.calls, index)
}

func (s *stream) endPause(ev *wire.Event) {
	if s.paused != nil {
		ev.Ends = append(ev.Ends, wire.End{Group: s.paused.group})
		s.paused = nil
	}
}

func (s *stream) delta(ev *wire.Event, part wire.Part, delta jsondoc.Value) {
	switch string(delta.Get("type").Bytes()) {
	case "text_delta":
		s.text(ev, part, delta)
	case "thinking_delta", "compaction_delta":
		s.thought(ev, part, delta)
	case "input_json_delta":
		s.arguments(ev, part, delta.Get("partial_json"))
		ev.AddOthers(part, delta, "type", "partial_json")
	case "signature_delta":
		ev.AddOthers(part, delta, "type", "signature")
	case "citations_delta":
		s.read.citation(part, delta.Get("citation"), delta.Parent())
		ev.AddOthers(part, delta, "type", "citation")
	default:
		ev.AddOthers(part, delta, "type")
	}
}

func (s *stream) text(ev *wire.Event, part wire.Part, v jsondoc.Value) {
	if run, ok := s.runs[part.Group]; ok {
		part.Group = run
	}
	ev.AddPiece(part, wire.Channel{Group: part.Group, Field: "text"}, v.Get("text"))
	s.read.textRest(part, v)
}

func (s *stream) thought(ev *wire.Event, part wire.Part, v jsondoc.Value) {
	thought, field := thoughtOf(part, v)
	ev.AddPiece(thought, wire.Channel{Group: part.Group, Field: field}, v.Get(field))
	s.read.thoughtRest(thought, field, v)
}

// startCall opens a call. Its input stands unless deltas follow.
func (s *stream) startCall(ev *wire.Event, part wire.Part, block jsondoc.Value) {
	id, name := s.read.callRest(part, block)
	input := block.Get("input")
	if s.calls[part.Group] != nil {
		ev.AddCall(part, id, name, input) // Its index is taken, so it has no deltas of its own.
		return
	}
	call := s.call(part.Group)
	*call = wire.Call{ID: id, Name: name, Arguments: slices.Clone(input.Raw()), Hosted: !isClientCall(block)}
	ev.Add(wire.Part{Surface: surface.ToolCall, Group: part.Group, Tool: name, Nested: true, Value: input})
	s.arguments(ev, part, jsondoc.Value{})
}

func (s *stream) arguments(ev *wire.Event, part wire.Part, piece jsondoc.Value) {
	call := s.call(part.Group)
	if piece.Kind() != jsondoc.String {
		ev.Add(wire.Part{Surface: surface.ToolCall, Group: part.Group, Tool: call.Name, Value: piece})
	} else if !piece.IsEmpty() {
		call.Arguments = nil
	}
	ev.AddDelta(wire.Delta{Channel: wire.Channel{Group: part.Group, Field: "input"}, Surface: surface.ToolCall, Value: piece, Call: call})
}

// call returns the call of a block, which it may have to open.
func (s *stream) call(index int) *wire.Call {
	if s.calls[index] == nil {
		if s.calls == nil {
			s.calls = map[int]*wire.Call{}
		}
		s.calls[index] = new(wire.Call)
	}
	return s.calls[index]
}
