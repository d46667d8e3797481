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
	hasInstructions := len(r.Parts) > 0
	wire.MarkAnchor(r.Message)

	// A stored prompt's variables are the user's latest words until an item says otherwise.
	prompt, turns := root.Get("prompt"), wire.Turns{Message: r.Message}
	turns.Next(surface.User)
	for _, variable := range prompt.Get("variables").Members() {
		r.contents(user, variable)
	}
	if !hasInstructions {
		turns.Anchor = wire.MarkAnchor
	}
	for item := range root.Get("input").Each() {
		turns.Next(authorOf(item))
		r.item(0, item)
	}
	turns.End()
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
