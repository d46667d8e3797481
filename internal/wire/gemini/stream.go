package gemini

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// eventStream is a reply in server-sent events.
type eventStream struct {
	sse.Framer
	decoder
}

// KeepAlive returns nil, as the Go SDK takes a comment for an error.
func (*eventStream) KeepAlive() []byte { return nil }

func (s *eventStream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	if root.Exists() {
		s.decode(root, ev)
	} else {
		ev.Add(wire.Part{Surface: surface.Output, Literal: string(f.Data)})
	}
	// The server writes some errors as bare JSON, outside any event.
	ev.Failed = ev.Failed || len(f.Stray) > 0 && f.Stray[0] == '{'
}

func (s *eventStream) Refuse(r wire.Refusal, started bool) []byte {
	if !started {
		return s.Event("", errorBody(r))
	}
	return append(s.Event("", lastChunk(r)), s.Event("", errorBody(r))...)
}

// lastChunk goes before the error that cuts a stream. Without a finish reason,
// the SDK would resume from its last continuation token.
func lastChunk(r wire.Refusal) string {
	reason := "SAFETY"
	if r.Unavailable {
		reason = "OTHER"
	}
	return `{"candidates":[{"content":{"role":"model","parts":[{"text":""}]},"finishReason":"` + reason + `","index":0}]}`
}

// decoder reads the chunks of a stream in either framing.
type decoder struct {
	// open holds the candidates that have not finished.
	open wire.Choices[candidateState]
	// channelCount numbers the channels of calls.
	channelCount int
}

type candidateState struct {
	// thinking says that the last part was a thought.
	thinking bool
	// call is the one whose arguments are still arriving.
	call *partialCall
	// hasThoughts and hasCalls say that there are such channels to end.
	hasThoughts, hasCalls bool
}

func (d *decoder) decode(root jsondoc.Value, ev *wire.Event) {
	position := 0
	for candidate := range root.Get("candidates").Each() {
		d.decodeCandidate(ev, outputOf(candidate, position), candidate)
		position++
	}
	ev.Final = position > 0 && len(d.open) == 0
	ev.Failed = !root.Get("error").IsEmpty()
	ev.AddOthers(wire.Part{Surface: surface.Output}, root, replyFields...)
}

func (d *decoder) decodeCandidate(ev *wire.Event, base wire.Part, candidate jsondoc.Value) {
	group := base.Group
	state := d.open.Get(ev, group)
	for part := range candidate.Get("content").Get("parts").Each() {
		d.decodePart(ev, state, base, part)
	}
	readCandidateRest(&ev.Message, base, candidate)

	if isFinished(candidate.Get("finishReason", "finish_reason")) {
		state.closeCall()
		delete(d.open, group)
		ev.Ends = append(ev.Ends, wire.End{Group: group, Provisional: true}) // Some models send a reason in every event.
		return
	}
	if state.hasThoughts && !state.thinking {
		state.hasThoughts = false
		ev.Ends = append(ev.Ends, wire.End{Group: group, Surface: surface.Reasoning})
	}
	if state.hasCalls && state.call == nil {
		state.hasCalls = false
		ev.Ends = append(ev.Ends, wire.End{Group: group, Surface: surface.ToolCall})
	}
}

// isFinished reads a finish reason, which some clients ask to get as a number.
func isFinished(reason jsondoc.Value) bool {
	return !reason.IsEmpty() && reason.Int(-1) != 0 && !reason.Is("FINISH_REASON_UNSPECIFIED")
}

func (d *decoder) decodePart(ev *wire.Event, state *candidateState, base wire.Part, part jsondoc.Value) {
	text, place := part.Get("text"), placeOfText(base, part)
	ev.AddPiece(place, wire.Channel{Group: base.Group, Field: string(place.Surface)}, text)
	onlyText := part.HasOnly("text", "thought", "thoughtSignature") // As nearly every part is.
	if !text.IsEmpty() || !onlyText {
		state.thinking = place.Surface == surface.Reasoning
		state.hasThoughts = state.hasThoughts || state.thinking
	}
	if onlyText {
		return
	}
	ev.AddPiece(spoken(base), wire.Channel{Group: base.Group, Field: "transcript"}, transcription(part).Get("text"))
	if call := functionCall(part); call.Exists() {
		d.decodeCall(ev, state, base, call)
	}
	readUnsplit(&ev.Message, base, part)
}
