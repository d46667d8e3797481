package responses

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// The channels that more than one kind of event writes to.
const (
	fieldContent   = "content"
	fieldSummary   = "summary"
	fieldArguments = "arguments"
	fieldCommands  = "commands"
	fieldDiff      = "diff"
)

// textKind describes a text that comes as deltas, and then once more when it is done.
type textKind struct {
	surface surface.Surface
	// channel names it, and index is the member that tells several in one item apart.
	channel, index string
	// whole is the member that holds it when it is done.
	whole string
}

var textKinds = map[string]textKind{
	"output_text":                     {surface.Output, fieldContent, "content_index", "text"},
	"refusal":                         {surface.Output, fieldContent, "content_index", "refusal"},
	"audio.transcript":                {surface.Output, "transcript", "content_index", "transcript"},
	"reasoning":                       {surface.Reasoning, fieldContent, "content_index", "text"},
	"reasoning_text":                  {surface.Reasoning, fieldContent, "content_index", "text"},
	"reasoning_summary_text":          {surface.Reasoning, fieldSummary, "summary_index", "text"},
	"function_call_arguments":         {surface.ToolCall, fieldArguments, "", "arguments"},
	"mcp_call_arguments":              {surface.ToolCall, fieldArguments, "", "arguments"},
	"custom_tool_call_input":          {surface.ToolCall, fieldArguments, "", "input"},
	"code_interpreter_call_code":      {surface.ToolCall, fieldArguments, "", "code"},
	"shell_call_command":              {surface.ToolCall, fieldCommands, "command_index", "command"},
	"apply_patch_call_operation_diff": {surface.ToolCall, fieldDiff, "", "diff"},
}

// textEvent reads an event about something within an item, and names the member
// that it has read.
func (s *stream) textEvent(ev *wire.Event, p *progress, subject, stage []byte, root jsondoc.Value) string {
	if kind, ok := textKinds[string(subject)]; ok {
		p.locked = p.locked || kind.channel == "transcript" // The audio would still speak it.
		return p.text(ev, kind, stage, root)
	}
	output := p.part(surface.Output)
	switch string(subject) {
	case "content_part":
		s.partEvent(ev, p, fieldContent, root.Get("content_index"), stage, root.Get("part"))
		return "part"
	case "reasoning_summary_part":
		s.partEvent(ev, p, fieldSummary, root.Get("summary_index"), stage, root.Get("part"))
		return "part"
	case "output_text.annotation":
		s.read.annotation(output, root.Get("annotation"))
		ev.AddDependent(p.group, root, "")
		return "annotation"
	case "shell_call_output_content":
		return s.shellEvent(ev, p, stage, root)
	case "audio":
		ev.AddGap(wire.GapAudio, output, root.Get("delta"))
		return "delta"
	case "image_generation_call":
		ev.AddGap(wire.GapImage, output, root.Get("partial_image_b64"))
		return "partial_image_b64"
	}
	unknown := textKind{surface.Output, string(subject), "content_index", "text"}
	if p.call != nil {
		unknown.surface = surface.ToolCall
	}
	return p.text(ev, unknown, stage, root)
}

func (p *progress) text(ev *wire.Event, kind textKind, stage []byte, root jsondoc.Value) string {
	if string(stage) != "done" {
		member := "delta"
		if string(stage) == "added" {
			member = kind.whole
		}
		p.piece(ev, kind.surface, kind.channel, root.Get(kind.index).Int(0), root.Get(member))
		return member
	}
	part, whole := p.part(kind.surface), root.Get(kind.whole)
	isCall := kind.surface == surface.ToolCall
	part.Repeat, p.streamed = p.done || p.streamed && !isCall, p.streamed || !whole.IsEmpty()
	ev.AddValue(part, whole)
	if isCall && p.call == nil && !p.reported && !p.done {
		p.callPiece(ev, wire.Channel{Group: p.group, Field: fieldArguments}, jsondoc.Value{})
	}
	switch {
	case p.call == nil:
		p.end(ev)
	case p.hosted:
		// The provider runs it now, which may take minutes, so the hold ends here.
		if !whole.IsEmpty() {
			p.call.Arguments = slices.Clone(whole.Bytes())
		}
		p.hold(ev)
		p.end(ev)
	}
	return kind.whole
}

// partEvent reads a content or summary part as it is added or done.
func (s *stream) partEvent(ev *wire.Event, p *progress, field string, index jsondoc.Value, stage []byte, content jsondoc.Value) {
	part := p.part(surface.Output)
	if field == fieldSummary || content.Get("type").Is("reasoning_text") {
		part.Surface = surface.Reasoning
	}
	if string(stage) == "added" {
		s.read.content(part, content)
		p.continueParts(ev, func(jsondoc.Value) (string, int) { return field, index.Int(0) })
		return
	}
	part.Repeat = p.streamed
	s.read.content(part, content)
	p.streamed = p.streamed || len(ev.Parts) > 0
	p.end(ev)
}

func (s *stream) shellEvent(ev *wire.Event, p *progress, stage []byte, root jsondoc.Value) string {
	part := p.part(surface.ToolResult)
	if string(stage) == "done" {
		part.Repeat = p.streamed
		s.read.shellOutput(part, root.Get("output"))
		p.end(ev)
		return "output"
	}
	delta := root.Get("delta")
	for _, field := range []string{"stdout", "stderr"} {
		p.piece(ev, part.Surface, field, root.Get("command_index").Int(0), delta.Get(field))
	}
	ev.AddOthers(part, delta, "stdout", "stderr")
	return "delta"
}

// continueParts turns the texts of a start event that deltas may add to into the
// first pieces of their channels. locate gives the channel of a content part.
func (p *progress) continueParts(ev *wire.Event, locate func(content jsondoc.Value) (field string, index int)) {
	kept := 0
	for _, part := range ev.Parts {
		field, index := "", 0
		switch text := part.Value; {
		case text.Kind() != jsondoc.String:
		case part.Surface == surface.ToolCall && part.Nested && p.call != nil:
			field, index = argumentChannel(text)
		case isSpoken(part.Surface) && (text.Name().Is("text") || text.Name().Is("refusal")):
			field, index = locate(text.Parent())
		}
		if field == "" {
			ev.Parts[kept] = part
			kept++
		} else {
			p.piece(ev, part.Surface, field, index, part.Value)
		}
	}
	ev.Parts = ev.Parts[:kept]
}

func isSpoken(on surface.Surface) bool { return on == surface.Output || on == surface.Reasoning }

// argumentChannel returns the channel of a string among a call's arguments.
func argumentChannel(text jsondoc.Value) (field string, index int) {
	switch {
	case text.Name().Is(fieldDiff):
		return fieldDiff, 0
	case text.Parent().Kind() == jsondoc.Array:
		return listedChannel(text)
	default:
		return fieldArguments, 0
	}
}

// listedChannel returns the channel of an element of one of an item's lists. Only
// the first few are looked for; no deltas continue a later one.
func listedChannel(element jsondoc.Value) (field string, index int) {
	const furthest = 64
	list := element.Parent()
	for i, other := range list.Elements() {
		if other == element {
			return list.Name().Text(), i
		}
		if i == furthest {
			break
		}
	}
	return "", 0
}
