package chat

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func outline(root jsondoc.Value) []wire.Entry {
	entries := make([]wire.Entry, 0, min(root.Get("messages").Len()*4/3, maxReserved))
	if documents := root.Get("documents"); !documents.IsEmpty() {
		entries = append(entries, wire.Entry{Role: wire.RoleResult, Holder: documents})
	}
	for message := range root.Get("messages").Each() {
		if role := wire.RoleOf(surfaceOfRole(message.Get("role"))); role != wire.RoleResult {
			entries = wire.AppendMessage(entries, role, message, callsOf(message))
			continue
		}
		entries = append(entries, wire.Entry{
			Role: wire.RoleResult, Tool: message.Get("name").Text(), CallID: message.Get("tool_call_id").Text(),
			Holder: message, Body: wire.Body{Value: message.Get("content")},
		})
	}
	return wire.AppendText(entries, wire.RoleUser, root.Get("prompt"))
}

func callsOf(message jsondoc.Value) (calls []wire.Entry) {
	add := func(holder jsondoc.Value, body callBody) {
		if name := body.name.Text(); name != "" {
			calls = append(calls, wire.Entry{Role: wire.RoleCall, Tool: name, CallID: holder.Get("id").Text(), Holder: holder, Arguments: body.arguments})
		}
	}
	for call := range message.Get("tool_calls").Each() {
		for _, body := range callBodies(call) {
			add(call, body)
		}
	}
	legacy := message.Get("function_call")
	add(legacy, callBody{legacy.Get("name"), legacy.Get("arguments")})
	return calls
}
