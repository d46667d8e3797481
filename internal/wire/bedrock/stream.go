package bedrock

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// padding is the member that hides the length of an event.
const padding = "p"

// unsignedMakes are the makers whose models give their reasoning no signature.
var unsignedMakes = []string{"deepseek.", "minimax.", "mistral.", "moonshot", "nvidia.", "openai.gpt-oss", "qwen.", "zai."}

// maySignReasoning must go by the model, since a signature follows the text that it covers.
func maySignReasoning(model string) bool {
	return !slices.ContainsFunc(unsignedMakes, func(maker string) bool { return strings.Contains(model, maker) })
}

// textChannel runs across text blocks, which clients join, up to a tool or an image.
var textChannel = wire.Channel{Group: replyGroup, Field: "text"}

// maxRemembered bounds the names of calls that a stream without end can make us keep.
// The result of a forgotten call is scanned without its tool's name.
const maxRemembered = 1 << 16

type converseStream struct {
	framer
	signs bool
	// read writes to the event in hand.
	read reader
	// calls holds the open calls by the index of their block.
	calls map[int]*wire.Call
	// resultTool is the tool of the last result, which the provider ran.
	resultTool string
}

// decodeUnknown reads a failure, or an event that is not known.
func decodeUnknown(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	ev.Failed = string(f.Name) == failure
	if root.Exists() {
		ev.AddOthers(output, root, padding)
	} else {
		ev.Add(wire.Part{Surface: surface.Output, Literal: string(f.Data)})
	}
}

func (s *converseStream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	s.read.Message = &ev.Message
	index, payload := root.Get("contentBlockIndex").Int(0), padding
	switch kind := f.Name; {
	case !root.Exists():
		decodeUnknown(f, root, ev)
	case string(kind) == "contentBlockDelta":
		payload = "delta"
		s.delta(ev, index, root.Get(payload))
	case string(kind) == "contentBlockStart":
		payload = "start"
		s.start(ev, index, root.Get(payload))
	case string(kind) == "contentBlockStop":
		s.stop(ev, index)
	case string(kind) == "messageStart":
		payload = "role"
	case string(kind) == "messageStop":
		payload, ev.Final, s.calls = "stopReason", true, nil
	case string(kind) == "metadata":
		s.read.trace(root.Get("trace"))
		ev.AddOthers(output, root, padding, "trace", "usage", "metrics", "performanceConfig", "serviceTier")
		return
	default:
		decodeUnknown(f, root, ev)
		return
	}
	ev.AddOthers(output, root, padding, payload)
}

func (s *converseStream) start(ev *wire.Event, index int, start jsondoc.Value) {
	if use := start.Get("toolUse"); use.Exists() {
		if len(s.read.toolOfCall) == maxRemembered {
			clear(s.read.toolOfCall)
		}
		id, name := s.read.nameCall(use)
		if s.calls[index] != nil {
			ev.AddCall(output, id, name, use.Get("input")) // Its index is taken, so it has no deltas of its own.
		} else {
			*s.call(index) = wire.Call{ID: id, Name: name, Hosted: isHosted(use)}
			s.arguments(ev, index, use.Get("input"))
		}
		ev.AddOthers(output, use, "toolUseId", "name", "type", "input")
	}
	if result := start.Get("toolResult"); result.Exists() {
		s.resultTool = s.read.toolResult(result)
	}
	s.read.media(wire.GapImage, output, start.Get("image"))
	ev.AddOthers(output, start, "toolUse", "toolResult", "image")
	if !start.IsEmpty() {
		end(ev, surface.Output)
	}
}

func (s *converseStream) delta(ev *wire.Event, index int, delta jsondoc.Value) {
	ev.AddPiece(output, textChannel, delta.Get("text"))
	if use := delta.Get("toolUse"); use.Exists() {
		s.arguments(ev, index, use.Get("input"))
		ev.AddOthers(output, use, "input")
	}
	if reasoning := delta.Get("reasoningContent"); reasoning.Exists() {
		thought := wire.Part{Surface: surface.Reasoning, Group: replyGroup, Locked: s.signs}
		ev.AddPiece(thought, wire.Channel{Group: replyGroup, Field: "reasoning", Index: index}, reasoning.Get("text"))
		ev.AddOthers(thought, reasoning, "text", "signature", "redactedContent")
	}
	if citation := delta.Get("citation"); citation.Exists() {
		s.read.citation(output, citation)
		s.read.dependOnSources(delta.Parent(), "")
	}
	for block := range delta.Get("toolResult").Each() {
		result := wire.Part{Surface: surface.ToolResult, Group: replyGroup, Tool: s.resultTool, Nested: true}
		ev.AddPiece(result, wire.Channel{Group: replyGroup, Field: "result", Index: index}, block.Get("text"))
		s.read.blockRest(result, block)
	}
	s.read.media(wire.GapImage, output, delta.Get("image"))
	ev.AddOthers(output, delta, "text", "toolUse", "reasoningContent", "citation", "toolResult", "image")
}

func (s *converseStream) arguments(ev *wire.Event, index int, piece jsondoc.Value) {
	call := s.call(index)
	if piece.Exists() && piece.Kind() != jsondoc.String {
		call.Arguments = slices.Clone(piece.Raw())
		ev.Add(wire.Part{Surface: surface.ToolCall, Group: replyGroup, Tool: call.Name, Nested: true, Value: piece})
	} else if !piece.IsEmpty() {
		call.Arguments = nil
	}
	channel := wire.Channel{Group: replyGroup, Field: "input", Index: index}
	ev.AddDelta(wire.Delta{Channel: channel, Surface: surface.ToolCall, Value: piece, Call: call})
}

// call returns the call of a block, which it may have to open.
func (s *converseStream) call(index int) *wire.Call {
	if s.calls == nil {
		s.calls = map[int]*wire.Call{}
	}
	call := s.calls[index]
	if call == nil {
		call = new(wire.Call)
		s.calls[index] = call
	}
	return call
}

func (s *converseStream) stop(ev *wire.Event, index int) {
	end(ev, surface.Reasoning)
	end(ev, surface.ToolResult)
	if delete(s.calls, index); len(s.calls) == 0 {
		end(ev, surface.ToolCall)
	}
}

func end(ev *wire.Event, on surface.Surface) {
	ev.Ends = append(ev.Ends, wire.End{Group: replyGroup, Surface: on})
}
