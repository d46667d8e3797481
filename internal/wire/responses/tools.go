package responses

import (
	"cmp"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func (r *reader) tools(list jsondoc.Value) {
	for tool := range list.Each() {
		r.tool(tool)
	}
}

// tool reads a definition: whole, unless it holds tools, credentials or files.
func (r *reader) tool(tool jsondoc.Value) {
	name := toolName(tool)
	part := wire.Part{Surface: surface.ToolDescription, Tool: name, Definition: tool}
	var text jsondoc.Value
	switch string(tool.Get("type").Bytes()) {
	case "namespace":
		r.tools(tool.Get("tools"))
		r.holders = append(r.holders, tool)
		r.AddOthers(part, tool, "type", "tools")
	case "mcp":
		// The credentials, and any in the URL, are meant for the provider.
		r.AddOthers(part, tool, "type", "authorization", "headers", "server_url", "connector_id", "tunnel_id")
	case "shell":
		r.container(part, tool.Get("environment"))
		r.AddOthers(part, tool, "type", "environment")
	case "code_interpreter":
		r.container(part, tool.Get("container"))
		r.AddOthers(part, tool, "type", "container")
	case "image_generation":
		r.AddGap(wire.GapImage, part, tool.Get("input_image_mask"))
		r.AddOthers(part, tool, "type", "input_image_mask")
	default:
		text = tool
	}
	r.AddTool(name, tool, text)
}

// container reads the settings of the place where a hosted tool runs code.
func (r *reader) container(part wire.Part, container jsondoc.Value) {
	if container.Kind() == jsondoc.String {
		return // Its ID.
	}
	for skill := range container.Get("skills").Each() {
		r.AddGap(wire.GapFile, part, skill.Get("source"))
		r.AddGap(wire.GapFile, part, skill.Get("skill_id"))
		r.AddOthers(part, skill, "type", "source", "skill_id")
	}
	r.AddGap(wire.GapFile, part, container.Get("file_ids"))
	r.AddOthers(part, container.Get("network_policy"), "type", "domain_secrets")
	r.AddOthers(part, container, "type", "container_id", "file_ids", "skills", "network_policy")
}

// toolItem reads an item that defines tools in the middle of a conversation.
func (r *reader) toolItem(group int, item jsondoc.Value) {
	r.tools(item.Get("tools"))
	if item.Get("type").Is("additional_tools") {
		r.holders = append(r.holders, item)
	}
	r.AddOthers(wire.Part{Surface: surface.ToolResult, Group: group}, item,
		"type", "id", "call_id", "role", "status", "execution", "created_by", "tools")
}

// toolName names a definition, or a choice of one. A hosted MCP server counts as
// one tool.
func toolName(tool jsondoc.Value) string {
	if tool.Get("type").Is("mcp") {
		return tool.Get("server_label").Text()
	}
	return cmp.Or(tool.Get("name").Text(), tool.Get("type").Text())
}

// mend keeps a request valid once tools are gone: providers refuse an empty
// namespace, a choice without tools, and the choice of a tool that is not offered.
func (r *reader) mend(ed *jsondoc.Editor, root jsondoc.Value) {
	for _, holder := range r.holders { // The inner ones come first.
		if ed.Emptied(holder.Get("tools")) {
			ed.Remove(holder)
		}
	}
	gone, anyLeft := map[string]bool{}, false
	for _, tool := range r.Tools {
		// A namesake outside a removed namespace can still be chosen.
		removed := isRemoved(ed, tool.Definition)
		if wasGone, seen := gone[tool.Name]; !seen || wasGone {
			gone[tool.Name] = removed
		}
		anyLeft = anyLeft || !removed
	}
	if tools := root.Get("tools"); ed.Emptied(tools) {
		ed.Remove(tools)
	}
	choice := root.Get("tool_choice")
	allowed := choice.Get("tools")
	for tool := range allowed.Each() {
		if gone[toolName(tool)] {
			ed.Remove(tool)
		}
	}
	switch {
	case !anyLeft:
		ed.Remove(choice)
	case ed.Emptied(allowed) || choice.Kind() == jsondoc.Object && gone[toolName(choice)]:
		// "auto" would offer tools that the caller had ruled out.
		ed.Replace(choice, `"none"`)
	}
}

// isRemoved reports whether v goes, by itself or with what holds it.
func isRemoved(ed *jsondoc.Editor, v jsondoc.Value) bool {
	for ; v.Exists(); v = v.Parent() {
		if ed.Removed(v) {
			return true
		}
	}
	return false
}
