package bedrock

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func outline(root jsondoc.Value) []wire.Entry {
	entries := wire.AppendText(nil, wire.RoleSystem, root.Get("system"))
	entries = wire.AppendText(entries, wire.RoleUser, root.Get("promptVariables"))
	for message := range root.Get("messages").Each() {
		role := wire.RoleOf(wire.SurfaceOfRole(message.Get("role")))
		var within []wire.Entry
		for block := range message.Get("content").Each() {
			if call := block.Get("toolUse"); call.Exists() {
				within = append(within, wire.Entry{
					Role: wire.RoleCall, Tool: call.Get("name").Text(), CallID: call.Get("toolUseId").Text(),
					Hosted: isHosted(call), Holder: call, Arguments: call.Get("input"),
				})
			}
			if result := block.Get("toolResult"); result.Exists() {
				entry := wire.Entry{Role: wire.RoleResult, CallID: result.Get("toolUseId").Text(), Holder: result}
				if entry.Hosted = role == wire.RoleAssistant; !entry.Hosted {
					entry.Body = wire.Body{Value: result.Get("content"), Before: `[{"text":`, After: "}]"}
				}
				within = append(within, entry)
			}
		}
		entries = wire.AppendMessage(entries, role, message, within)
	}
	return entries
}

func isHosted(call jsondoc.Value) bool { return call.Get("type").Is("server_tool_use") }
