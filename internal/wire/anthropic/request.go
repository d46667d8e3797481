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
	anchored := len(r.Parts) > 0
	r.MarkAnchor("system")
	r.turns(root.Get("messages"), anchored)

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

// turns reads the conversation. Unless anchored, system messages at its start
// are the opening prompt.
func (r *reader) turns(messages jsondoc.Value, anchored bool) {
	latestStart, latestEnd := 0, 0
	for message := range messages.Each() {
		part := wire.Part{Surface: wire.SurfaceOfRole(message.Get("role"))}
		if !anchored && part.Surface != surface.System {
			anchored = true
			r.MarkAnchor()
		}
		start, content := len(r.Parts), message.Get("content")
		r.blocks(part, content)
		r.AddOthers(part, message, "role", "content", "clear_at")
		switch {
		case part.Surface == surface.Assistant:
			latestStart, latestEnd = 0, 0
		case part.Surface == surface.User && !isOnlyResults(content):
			latestStart, latestEnd = start, len(r.Parts)
		}
	}
	if !anchored {
		r.MarkAnchor()
	}
	r.MarkLatest(latestStart, latestEnd)
}

func isOnlyResults(content jsondoc.Value) bool {
	for block := range content.Each() {
		if !isResult(block.Get("type").Bytes()) {
			return false
		}
	}
	return true
}
