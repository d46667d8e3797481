package bedrock

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func (r *reader) request(root jsondoc.Value) {
	r.Outline = func() []wire.Entry { return outline(root) }
	system := wire.Part{Surface: surface.System}
	for block := range root.Get("system").Each() {
		r.block(system, block)
	}
	turns := wire.Turns{Message: r.Message, Anchor: markAnchor}
	for message := range root.Get("messages").Each() {
		base := wire.Part{Surface: wire.SurfaceOfRole(message.Get("role"))}
		if base.Surface == surface.User && holdsOnlyResults(message) {
			turns.Next(surface.ToolResult)
		} else {
			turns.Next(base.Surface)
		}
		for block := range message.Get("content").Each() {
			r.block(base, block)
		}
		r.AddOthers(base, message, "role", "content")
	}
	turns.End()

	// Variables fill in a prompt that is stored with AWS.
	variables := root.Get("promptVariables")
	r.AddGap(wire.GapServerHistory, system, variables)
	filling := wire.Part{Surface: surface.User, Latest: root.Get("messages").IsEmpty()}
	for _, variable := range variables.Members() {
		r.AddOthers(filling, variable)
	}
	r.tools(root)
	r.AddOthers(system, root, "system", "messages", "toolConfig", "promptVariables")
}

func holdsOnlyResults(message jsondoc.Value) bool {
	for block := range message.Get("content").Each() {
		if !block.Get("toolResult").Exists() && !block.Get("cachePoint").Exists() {
			return false
		}
	}
	return true
}

// markAnchor prefers a plain block to guardContent, where the user's own
// guardrail would judge the hardening.
func markAnchor(m *wire.Message) {
	for i, p := range slices.Backward(m.Parts) {
		list := p.Value.Parent().Parent()
		if p.Surface == surface.System && p.Value.Kind() == jsondoc.String && p.Value.Name().Is("text") && list.Kind() == jsondoc.Array {
			m.Parts[i].Anchor = true
			return
		}
	}
	wire.MarkAnchor(m)
}
