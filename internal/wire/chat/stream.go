package chat

import (
	"bytes"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/openai"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

type stream struct {
	sse.Framer
	choices wire.Choices[choiceState]
	// callCount numbers the channels of calls, since hosts reuse their indexes.
	callCount int
	// over says that the stream has failed or ended, so its texts start afresh.
	over bool
}

type choiceState struct {
	calls    map[callSlot]*openCall
	thinking bool
	// content is the text so far, until an event fails to repeat it and diverged is set.
	content  []byte
	diverged bool
}

// callSlot is a call's index, and which of its forms is meant.
type callSlot struct{ index, form int }

type openCall struct {
	wire.Call
	channel wire.Channel
}

func (s *stream) Refuse(r wire.Refusal, _ bool) []byte {
	return s.Event("", `{"error":`+openai.Error(r)+`}`)
}

func (s *stream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	s.decode(f, root, ev)
	s.over = s.over || ev.Failed || ev.Final
}

func (s *stream) decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	if !root.Exists() {
		if ev.Final = bytes.HasPrefix(f.Data, []byte("[DONE]")); !ev.Final || len(f.Data) > len("[DONE]") {
			ev.Add(wire.Part{Surface: surface.Output, Literal: string(f.Data)})
		}
		ev.Failed = string(f.Name) == "error"
		return
	}
	ev.Failed = !root.Get("error").IsEmpty() || string(f.Name) == "error"
	choices := root.Get("choices")
	for i, choice := range choices.Elements() {
		s.decodeChoice(ev, choice.Get("index").Int(i), choice)
	}
	if choices.Kind() != jsondoc.Array || !root.HasOnly(replyFields...) {
		readReplyRest(&ev.Message, wire.Part{Surface: surface.Output, Repeat: true}, root)
	}
}

func (s *stream) decodeChoice(ev *wire.Event, group int, choice jsondoc.Value) {
	state := s.choices.Get(ev, group)
	part := wire.Part{Surface: surface.Output, Group: group}
	delta, first := choice.Get("delta"), len(ev.Deltas)

	// Nearly every event is plain, and needs few of the steps below.
	plain := choice.HasOnly("index", "delta", "logprobs", "finish_reason") && !choice.Get("logprobs").Exists()
	if !plain {
		decodeText(ev, part, "text", choice.Get("text"))
	}
	if isOnlyContent(delta) {
		decodeText(ev, part, "content", delta.Get("content"))
	} else {
		s.decodeDelta(ev, state, part, delta)
	}
	state.endThinking(ev, group, ev.Deltas[first:])
	state.diverged = state.diverged || s.over
	state.decodeRepeat(ev, part, delta.Get("content"), choice.Get("message"))
	if !plain {
		readChoiceRest(&ev.Message, part, choice)
	}

	switch reason := choice.Get("finish_reason"); {
	case reason.Is("error"):
		ev.Failed = true
	case !reason.IsEmpty():
		ev.Ends = append(ev.Ends, wire.End{Group: group})
		*state = choiceState{diverged: true}
	}
}

// isOnlyContent picks out the delta that nearly every event holds.
func isOnlyContent(delta jsondoc.Value) bool {
	for name, value := range delta.Members() {
		if value.Kind() != jsondoc.String || !name.Is("content") && !name.Is("role") {
			return false
		}
	}
	return delta.Kind() == jsondoc.Object
}

func (s *stream) decodeDelta(ev *wire.Event, state *choiceState, part wire.Part, delta jsondoc.Value) {
	thought := reasoningOf(part)
	decodeText(ev, thought, "reasoning", delta.Get("reasoning"))
	repeat := thought
	repeat.Repeat = delta.Get("reasoning").Exists()
	decodeText(ev, repeat, "reasoning_content", delta.Get("reasoning_content"))
	for detail := range delta.Get("reasoning_details").Each() {
		for _, field := range []string{"text", "summary"} {
			decodeIndexed(ev, wire.Part{Surface: surface.Reasoning, Group: part.Group, Locked: openai.IsSigned(detail), Repeat: true},
				field+" detail", detail.Get("index").Int(0), detail.Get(field))
		}
		ev.AddOthers(thought, detail, detailFields...)
	}
	for item := range delta.Get("content").Each() {
		decodeContent(ev, part, "content", item)
	}
	decodeText(ev, part, "refusal", delta.Get("refusal"))
	spoken := part
	spoken.Locked = true
	decodeText(ev, spoken, "transcript", delta.Get("audio").Get("transcript"))

	position := 0
	for call := range delta.Get("tool_calls").Each() {
		for form, body := range callBodies(call) {
			s.decodeCall(ev, state, part, callSlot{call.Get("index").Int(position), form}, call.Get("id").Text(), body)
		}
		readCallRest(&ev.Message, part, call)
		position++
	}
	legacy := delta.Get("function_call")
	s.decodeCall(ev, state, part, callSlot{form: -1}, "", callBody{legacy.Get("name"), legacy.Get("arguments")})
	readRest(&ev.Message, part, delta)
}

// decodeContent reads a string, or one of the parts that Mistral streams.
func decodeContent(ev *wire.Event, part wire.Part, field string, item jsondoc.Value) {
	switch kind := item.Get("type"); {
	case item.Kind() == jsondoc.String:
		decodeText(ev, part, field, item)
	case kind.Is("text"):
		decodeText(ev, part, field, item.Get("text"))
		ev.AddOthers(part, item, "type", "text")
	case kind.Is("thinking"):
		thought := reasoningOf(part)
		thought.Locked = !item.Get("signature").IsEmpty()
		for inner := range item.Get("thinking").Each() {
			decodeContent(ev, thought, "thinking", inner)
		}
		ev.AddOthers(part, item, "type", "thinking", "signature")
	default:
		readContent(&ev.Message, part, item)
	}
}

func decodeText(ev *wire.Event, part wire.Part, field string, text jsondoc.Value) {
	decodeIndexed(ev, part, field, 0, text)
}

func decodeIndexed(ev *wire.Event, part wire.Part, field string, index int, text jsondoc.Value) {
	ev.AddPiece(part, wire.Channel{Group: part.Group, Field: field, Index: index}, text)
}

func (s *stream) decodeCall(ev *wire.Event, state *choiceState, part wire.Part, slot callSlot, id string, body callBody) {
	call, name := state.calls[slot], body.name.Text()
	if name == "" && body.arguments.IsEmpty() && (id == "" || slot.form != 0 || !body.name.Parent().Exists()) {
		return
	}
	if body.arguments.Exists() && body.arguments.Kind() != jsondoc.String {
		if name == "" && call != nil {
			id, name = call.ID, call.Name
		}
		ev.AddCall(part, id, name, body.arguments)
		return
	}
	if call == nil || startsAnotherCall(call.ID, id, name) {
		s.callCount++
		call = &openCall{channel: wire.Channel{Group: part.Group, Field: "arguments", Index: s.callCount}}
		if state.calls == nil {
			state.calls = map[callSlot]*openCall{}
		}
		state.calls[slot] = call
	}
	if call.ID == "" {
		call.ID = id
	}
	// A name may come in pieces, or whole with every fragment.
	if name != call.Name && len(call.Name) < maxNameBytes {
		call.Name += name
	}
	ev.AddDelta(wire.Delta{Channel: call.channel, Surface: surface.ToolCall, Value: body.arguments, Call: &call.Call})
}

// startsAnotherCall reports whether a fragment is no part of the call that is open at its
// index. Some hosts give every call index 0, and others every fragment a new ID.
func startsAnotherCall(openID, id, name string) bool {
	return name != "" && id != "" && openID != "" && id != openID
}

// maxNameBytes stops a name from growing. Providers allow 64 or 128 bytes.
const maxNameBytes = 4096

// endThinking completes the reasoning when the answer begins, as no event does.
func (c *choiceState) endThinking(ev *wire.Event, group int, deltas []wire.Delta) {
	for _, d := range deltas {
		if d.Surface == surface.Reasoning {
			c.thinking = true
		} else if c.thinking {
			c.thinking = false
			ev.Ends = append(ev.Ends, wire.End{Group: group, Surface: surface.Reasoning})
		}
	}
}

// decodeRepeat reads the message that some hosts send beside each delta. With
// Perplexity, its content is all of the text so far.
func (c *choiceState) decodeRepeat(ev *wire.Event, part wire.Part, piece, message jsondoc.Value) {
	if !message.Exists() {
		if !piece.IsEmpty() {
			c.content, c.diverged = nil, true
		}
		return
	}
	start := len(ev.Parts)
	part.Repeat = true
	readMessage(&ev.Message, part, message, func(id, name string, arguments jsondoc.Value) {
		ev.AddCall(part, id, name, arguments)
	})
	content := message.Get("content")
	if !c.diverged {
		c.content = append(c.content, piece.Bytes()...)
		c.diverged = piece.Kind() == jsondoc.Array || !bytes.Equal(content.Bytes(), c.content)
	}
	switch {
	case c.diverged && !piece.IsEmpty():
		// The copy may hold a share of a finding that only the deltas show whole.
		ev.AddDependent(part.Group, content, `""`)
	case !c.diverged && len(c.content) > 0:
		ev.Parts = slices.Delete(ev.Parts, start, start+1)
		ev.AddDelta(wire.Delta{
			Channel: wire.Channel{Group: part.Group, Field: "content"}, Surface: part.Surface, Value: content, Cumulative: true,
		})
	}
}
