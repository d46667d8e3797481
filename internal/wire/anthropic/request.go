package anthropic

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// requestFields are read by name, or are IDs, tokens and settings without text.
var requestFields = []string{
	"model", "system", "messages", "tools", "tool_choice", "mcp_servers", "thread", "container", "diagnostics",
	"fallback_credit_token", "thinking", "cache_control", "service_tier", "anthropic_version", "anthropic_beta",
}

func (r *reader) request(root jsondoc.Value) {
	r.Outline = func() []wire.Entry { return outline(root) }
	system := wire.Part{Surface: surface.System}
	r.blocks(system, root.Get("system"))
	r.turns(root.Get("messages"))

	for tool := range root.Get("tools").Each() {
		r.tool(tool, tool)
	}
	if len(r.Tools) > 0 {
		r.Mend = func(ed *jsondoc.Editor, removed map[string]bool) {
			mendChoice(ed, removed, root.Get("tools"), root.Get("tool_choice"))
			mendReferences(ed, removed, r.references)
		}
	}
	for server := range root.Get("mcp_servers").Each() {
		// The token, and any in the URL, are meant for the provider.
		r.AddOthers(system, server, "type", "url", "authorization_token")
	}
	r.AddGap(wire.GapServerHistory, wire.Part{Surface: surface.Assistant}, root.Get("thread").Get("previous_message_id"))
	r.AddOthers(system, root, requestFields...)
}

// turns reads the conversation. Without a system prompt before it, system messages
// at its start are the opening prompt.
func (r *reader) turns(messages jsondoc.Value) {
	turns := wire.Turns{Message: r.Message}
	if len(r.Parts) > 0 {
		wire.MarkAnchor(r.Message)
	} else {
		turns.Anchor = wire.MarkAnchor
	}
	for message := range messages.Each() {
		part, content := wire.Part{Surface: wire.SurfaceOfRole(message.Get("role"))}, message.Get("content")
		if part.Surface == surface.User && isOnlyResults(content) {
			turns.Next(surface.ToolResult)
		} else {
			turns.Next(part.Surface)
		}
		r.blocks(part, content)
		r.AddOthers(part, message, "role", "content", "clear_at")
	}
	turns.End()
}

func isOnlyResults(content jsondoc.Value) bool {
	for block := range content.Each() {
		if !isResult(block.Get("type").Bytes()) {
			return false
		}
	}
	return true
}
