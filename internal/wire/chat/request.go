package chat

import (
	"cmp"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxReserved bounds the room that a list's length alone can claim.
const maxReserved = 4096

func readChatRequest(m *wire.Message, root jsondoc.Value) {
	m.Outline = func() []wire.Entry { return outline(root) }
	// A message has a text, and a call has two.
	texts := min(root.Get("messages").Len()*4/3+root.Get("tools").Len(), maxReserved)
	m.Parts = make([]wire.Part, 0, texts)
	tools := wire.NewCallTools(texts / 4)
	turns := wire.Turns{Message: m, Anchor: wire.MarkAnchor}
	for message := range root.Get("messages").Each() {
		part := wire.Part{Surface: surfaceOfRole(message.Get("role"))}
		turns.Next(part.Surface)
		if role := message.Get("role"); part.Surface == surface.User && !role.Is("user") {
			m.AddValue(part, role) // Chat templates write any role into the prompt.
		}
		if part.Surface == surface.Assistant {
			tools.NextMessage()
		}
		if part.Surface == surface.ToolResult {
			tool, certain := tools.Answer(message.Get("tool_call_id").Bytes())
			if !certain {
				tool = cmp.Or(message.Get("name").Text(), tool)
			}
			part.Tool, part.Nested, part.Result = tool, true, true
		}
		readMessage(m, part, message, func(id, name string, arguments jsondoc.Value) {
			tools.Call(id, name)
			m.Add(wire.Part{Surface: surface.Assistant, Tool: name, Value: arguments, Nested: true})
		})
	}
	turns.End()

	readTools(m, root)
	m.AddValue(wire.Part{Surface: surface.User, Latest: true}, root.Get("prompt")) // OpenRouter takes it for messages.
	// Azure fetches these itself, with credentials that are meant for it.
	m.AddGap(wire.GapServerHistory, wire.Part{Surface: surface.ToolResult}, root.Get("data_sources"))
	m.AddValue(wire.Part{Surface: surface.User}, root.Get("prediction"))
	m.AddValue(wire.Part{Surface: surface.User}, root.Get("chat_template_kwargs"))
	m.AddValue(wire.Part{Surface: surface.ToolResult}, root.Get("documents"))
	m.AddOthers(wire.Part{Surface: surface.System}, root,
		"model", "messages", "prompt", "tools", "functions", "tool_choice", "function_call", "prediction",
		"chat_template_kwargs", "documents", "stream_options", "logit_bias", "reasoning_effort", "service_tier",
		"data_sources")
}

func surfaceOfRole(role jsondoc.Value) surface.Surface {
	switch string(role.Bytes()) {
	case "system", "developer":
		return surface.System
	case "assistant":
		return surface.Assistant
	case "tool", "function", "ipython":
		return surface.ToolResult
	default:
		return surface.User
	}
}

// readPlainRequest reads a completions or an embeddings request.
func readPlainRequest(m *wire.Message, root jsondoc.Value) {
	part := wire.Part{Surface: surface.User, Latest: true}
	for _, field := range []string{"prompt", "suffix", "input"} {
		tokens := false
		for item := range root.Get(field).Each() {
			if item.Kind() == jsondoc.Number || item.Kind() == jsondoc.Array && isNumbers(item) {
				tokens = true
			} else {
				readContent(m, part, item)
			}
		}
		if tokens {
			m.AddGap(wire.GapTokens, part, root.Get(field))
		}
	}
	m.AddOthers(wire.Part{Surface: surface.System}, root, "model", "prompt", "suffix", "input", "logit_bias", "stream_options")
}

func isNumbers(list jsondoc.Value) bool {
	for item := range list.Each() {
		if item.Kind() != jsondoc.Number {
			return false
		}
	}
	return true
}
