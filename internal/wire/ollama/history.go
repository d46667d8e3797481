package ollama

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func outline(root jsondoc.Value) []wire.Entry {
	entries := wire.AppendText(nil, wire.RoleSystem, root.Get("system"))
	if !root.Get("context").IsEmpty() {
		entries = append([]wire.Entry{{Role: wire.RoleHidden}}, entries...)
	}
	for message := range root.Get("messages").Each() {
		role := wire.RoleOf(surfaceOfRole(message.Get("role")))
		if role == wire.RoleResult {
			entries = append(entries, wire.Entry{
				Role: role, Tool: message.Get("tool_name").Text(), CallID: message.Get("tool_call_id").Text(),
				Holder: message, Body: wire.Body{Value: message.Get("content"), Attachments: message.Get("images")},
			})
			continue
		}
		var calls []wire.Entry
		for call := range message.Get("tool_calls").Each() {
			function := call.Get("function")
			calls = append(calls, wire.Entry{
				Role: wire.RoleCall, Tool: function.Get("name").Text(), CallID: call.Get("id").Text(),
				Holder: call, Arguments: function.Get("arguments"),
			})
		}
		entries = wire.AppendMessage(entries, role, message, calls)
	}
	return wire.AppendText(entries, wire.RoleUser, root.Get("prompt"))
}
