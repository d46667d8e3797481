package ollama

import (
	"cmp"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func readRequest(m *wire.Message, root jsondoc.Value) {
	system, user := wire.Part{Surface: surface.System}, wire.Part{Surface: surface.User, Latest: true}
	m.Outline = func() []wire.Entry { return outline(root) }
	m.AddValue(system, root.Get("system"))
	readHistory(m, root.Get("messages"))
	m.AddValue(user, root.Get("prompt"))
	m.AddValue(user, root.Get("suffix"))
	m.AddGap(wire.GapImage, user, root.Get("images"))
	m.AddGap(wire.GapTokens, wire.Part{Surface: surface.Assistant}, root.Get("context"))
	// There is no choice of tool to mend, and an empty list is valid.
	for tool := range root.Get("tools").Each() {
		m.AddTool(tool.Get("function").Get("name").Text(), tool, tool)
	}
	m.AddOthers(system, root, "model", "system", "messages", "prompt", "suffix", "images", "context", "tools", "keep_alive")
}

func readHistory(m *wire.Message, messages jsondoc.Value) {
	tools := wire.NewCallTools(0)
	turns := wire.Turns{Message: m, Anchor: wire.MarkAnchor}
	for message := range messages.Each() {
		base := wire.Part{Surface: surfaceOfRole(message.Get("role"))}
		turns.Next(base.Surface)
		switch base.Surface { //nolint:exhaustive // Other messages are plain text.
		case surface.Assistant:
			tools.NextMessage()
		case surface.ToolResult:
			tool, certain := tools.Answer(message.Get("tool_call_id").Bytes())
			if !certain {
				tool = cmp.Or(message.Get("tool_name").Text(), tool)
			}
			base = wire.Part{Surface: surface.ToolResult, Tool: tool, Nested: true, Result: true}
		}
		m.AddValue(base, message.Get("content"))
		m.AddValue(base, message.Get("thinking"))
		readMessageRest(m, base, message, func(id, name string, arguments jsondoc.Value) {
			tools.Call(id, name)
			m.Add(wire.Part{Surface: surface.Assistant, Tool: name, Nested: true, Value: arguments})
		})
	}
	turns.End()
}

func surfaceOfRole(role jsondoc.Value) surface.Surface {
	switch strings.ToLower(role.Text()) {
	case "system":
		return surface.System
	case "assistant":
		return surface.Assistant
	case "tool":
		return surface.ToolResult
	default:
		return surface.User
	}
}

type callHandler func(id, name string, arguments jsondoc.Value)

// readMessageRest reads all of a message but its content and its thinking.
func readMessageRest(m *wire.Message, base wire.Part, message jsondoc.Value, onCall callHandler) {
	readCalls(m, base, message.Get("tool_calls"), onCall)
	m.AddGap(wire.GapImage, base, message.Get("images"))
	m.AddOthers(base, message, "role", "content", "thinking", "images", "tool_calls", "tool_name", "tool_call_id")
}

func readCalls(m *wire.Message, base wire.Part, calls jsondoc.Value, onCall callHandler) {
	for call := range calls.Each() {
		function := call.Get("function")
		onCall(call.Get("id").Text(), function.Get("name").Text(), function.Get("arguments"))
		m.AddOthers(base, function, "name", "arguments")
		m.AddOthers(base, call, "id", "type", "function")
	}
}
