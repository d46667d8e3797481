package anthropic

import (
	"bytes"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func outline(root jsondoc.Value) []wire.Entry {
	entries := wire.AppendText(nil, wire.RoleSystem, root.Get("system"))
	for message := range root.Get("messages").Each() {
		var within []wire.Entry
		for block := range message.Get("content").Each() {
			switch kind := block.Get("type").Bytes(); {
			case isResult(kind):
				result := wire.Entry{Role: wire.RoleResult, CallID: block.Get("tool_use_id").Text(), Holder: block}
				if result.Hosted = string(kind) != "tool_result"; !result.Hosted {
					result.Body.Value = block.Get("content")
				}
				within = append(within, result)
			case bytes.HasSuffix(kind, []byte("tool_use")):
				within = append(within, wire.Entry{
					Role: wire.RoleCall, Tool: block.Get("name").Text(), CallID: block.Get("id").Text(),
					Hosted: !isClientCall(block), Holder: block, Arguments: block.Get("input"),
				})
			}
		}
		entries = wire.AppendMessage(entries, wire.RoleOf(wire.SurfaceOfRole(message.Get("role"))), message, within)
	}
	return entries
}

func isClientCall(block jsondoc.Value) bool { return block.Get("type").Is("tool_use") }
