package responses

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// requestFields are read by name, or are IDs and settings without text.
var requestFields = []string{
	"model", "instructions", "input", "prompt", "tools", "tool_choice", "previous_response_id", "conversation",
	"include", "prompt_cache_key", "safety_identifier", "service_tier", "stream_options", "truncation",
	"background_options", "prompt_cache_options", "prompt_cache_retention",
}

func (r *reader) request(root jsondoc.Value) {
	r.Outline = func() []wire.Entry { return outline(root) }
	system, user := wire.Part{Surface: surface.System}, wire.Part{Surface: surface.User}
	r.contents(system, root.Get("instructions"))
	anchored := len(r.Parts) > 0
	r.MarkAnchor("instructions")

	prompt, start := root.Get("prompt"), len(r.Parts)
	for _, variable := range prompt.Get("variables").Members() {
		r.contents(user, variable)
	}
	r.input(root.Get("input"), anchored, start)
	r.AddOthers(user, prompt, "id", "version", "variables")

	r.tools(root.Get("tools"))
	if len(r.Tools) > 0 {
		r.Mend = func(ed *jsondoc.Editor, _ map[string]bool) { r.mend(ed, root) }
	}
	history := wire.Part{Surface: surface.Assistant}
	r.AddGap(wire.GapServerHistory, history, root.Get("previous_response_id"))
	r.AddGap(wire.GapServerHistory, history, root.Get("conversation"))
	r.AddGap(wire.GapServerHistory, system, prompt.Get("id"))
	r.AddOthers(system, root, requestFields...)
}

// input reads the conversation. Unless anchored, system messages at its start are
// the opening prompt. The parts from latestStart on are the user's latest words
// until an item says otherwise.
func (r *reader) input(items jsondoc.Value, anchored bool, latestStart int) {
	latestEnd := len(r.Parts)
	for item := range items.Each() {
		start := len(r.Parts)
		author := authorOf(item)
		if !anchored && author != surface.System {
			anchored = true
			r.MarkAnchor()
		}
		r.item(0, item)
		switch author { //nolint:exhaustive // Other items leave the question open.
		case surface.User:
			latestStart, latestEnd = start, len(r.Parts)
		case surface.Assistant:
			latestStart, latestEnd = 0, 0
		}
	}
	if !anchored {
		r.MarkAnchor()
	}
	r.MarkLatest(latestStart, latestEnd)
}

// authorOf says whose turn an item belongs to, or "" if that cannot be told.
func authorOf(item jsondoc.Value) surface.Surface {
	switch kind := item.Get("type").Bytes(); string(kind) {
	case "", "message":
		if isReference(item) {
			return ""
		}
		return surfaceOfRole(item.Get("role"), surface.User)
	case "additional_tools":
		return surface.System
	case "reasoning":
		return surface.Assistant
	default:
		if _, ok := callKindOf(kind); ok {
			return surface.Assistant
		}
		return ""
	}
}

func surfaceOfRole(role jsondoc.Value, fallback surface.Surface) surface.Surface {
	switch string(role.Bytes()) {
	case "system", "developer":
		return surface.System
	case "user":
		return surface.User
	case "assistant":
		return surface.Assistant
	case "tool":
		return surface.ToolResult
	default:
		return fallback
	}
}

// isReference reports whether an item without a type stands for a stored one.
func isReference(item jsondoc.Value) bool {
	return item.Get("id").Exists() && !item.Get("content").Exists()
}
