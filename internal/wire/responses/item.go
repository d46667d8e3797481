package responses

import (
	"bytes"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/openai"
)

// reader adds what it reads to a message.
type reader struct {
	*wire.Message
	// reply says that the model's items are new, not history.
	reply      bool
	toolOfCall map[string]string
	// holders are the namespaces and items that are invalid without a tool.
	holders []jsondoc.Value
}

// spoken returns the place of what the model wrote, which in a reply is on the
// given surface.
func (r *reader) spoken(group int, on surface.Surface) wire.Part {
	if !r.reply {
		on = surface.Assistant
	}
	return wire.Part{Surface: on, Group: group}
}

// item reads one item of the input or the output. It does not report calls.
func (r *reader) item(group int, item jsondoc.Value) {
	part := r.spoken(group, surface.Output)
	kind := item.Get("type").Bytes()
	if call, ok := callKindOf(kind); ok {
		r.call(group, call, item)
		return
	}
	switch string(kind) {
	case "", "message":
		r.message(group, item)
	case "reasoning":
		part = r.spoken(group, surface.Reasoning)
		part.Locked = openai.IsSigned(item)
		r.contents(part, item.Get("summary"))
		r.contents(part, item.Get("content"))
		r.AddOthers(part, item, "type", "id", "status", "summary", "content", "encrypted_content", "signature", "format")
	case "compaction":
		r.AddOthers(part, item, "type", "id", "encrypted_content", "created_by")
	case "item_reference":
		r.AddGap(wire.GapServerHistory, part, item)
		r.AddOthers(part, item, "type", "id")
	case "additional_tools", "tool_search_output", "mcp_list_tools":
		r.toolItem(group, item)
	default:
		if bytes.HasSuffix(kind, []byte("_output")) {
			r.result(group, item)
			return
		}
		if !r.reply {
			part.Surface = surfaceOfRole(item.Get("role"), surface.User)
		}
		r.AddOthers(part, item, "type", "id", "call_id", "approval_request_id", "status")
	}
}

func (r *reader) message(group int, item jsondoc.Value) {
	part := wire.Part{Surface: surfaceOfRole(item.Get("role"), surface.User), Group: group}
	if r.reply {
		part.Surface = surface.Output
	} else if isReference(item) {
		r.AddGap(wire.GapServerHistory, r.spoken(group, surface.Output), item)
	}
	for content := range item.Get("content").Each() {
		place := part
		// A compacted conversation gives the caller's own messages back.
		if r.reply && content.Get("type").Is("input_text") {
			if place.Surface = surfaceOfRole(item.Get("role"), surface.Output); place.Surface == surface.System {
				r.echo(content)
			} else if place.Surface == surface.Assistant {
				place = part
			}
		}
		r.content(place, content)
	}
	r.AddOthers(part, item, "type", "id", "role", "status", "phase", "content")
}

// result reads the answer to a call.
func (r *reader) result(group int, item jsondoc.Value) {
	id := item.Get("call_id")
	if !id.Exists() {
		id = item.Get("id") // As a local shell's output has it.
	}
	part := wire.Part{Surface: surface.ToolResult, Group: group, Tool: r.toolOfCall[string(id.Bytes())], Nested: true, Result: true}
	if part.Tool == "" {
		part.Tool = item.Get("name").Text()
	}
	if item.Get("type").Is("shell_call_output") {
		r.shellOutput(part, item.Get("output"))
	} else {
		r.contents(part, item.Get("output"))
	}
	// A program runs at the provider, where the model has read its result unwrapped.
	part.Result = false
	r.AddValue(part, item.Get("result"))
	r.AddOthers(part, item, "type", "id", "call_id", "status", "caller", "created_by", "output", "result")
}

func (r *reader) shellOutput(part wire.Part, output jsondoc.Value) {
	part.Nested = !r.reply // A reply streams it as plain text.
	for command := range output.Each() {
		r.AddValue(part, command.Get("stdout"))
		r.AddValue(part, command.Get("stderr"))
		r.AddOthers(part, command, "stdout", "stderr", "created_by")
	}
}

// replyFields are read by name, are IDs and counts, or echo the request.
var replyFields = append([]string{
	"id", "object", "status", "output", "output_text", "usage", "tool_usage", "billing", "moderation", "content_filters",
	"metadata", "user", "text", "reasoning", "context_management",
}, requestFields...)

// replyRest reads a response but for its items.
func (r *reader) replyRest(response jsondoc.Value) {
	for instruction := range response.Get("instructions").Each() {
		r.echo(instruction)
	}
	r.AddValue(wire.Part{Surface: surface.Output, Repeat: true}, response.Get("output_text"))
	r.AddOthers(wire.Part{Surface: surface.Output}, response, replyFields...)
}

// echo notes the strings of an instruction, which is text, a part or a message.
func (r *reader) echo(instruction jsondoc.Value) {
	if instruction.Kind() == jsondoc.String {
		r.PromptEchoes = append(r.PromptEchoes, instruction)
	}
	for _, field := range []string{"content", "text"} {
		for inner := range instruction.Get(field).Each() {
			r.echo(inner)
		}
	}
}
