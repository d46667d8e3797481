package anthropic

import (
	"cmp"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// reference is a block that names a tool which is defined elsewhere.
type reference struct {
	tool  string
	block jsondoc.Value
}

// tool reads a definition. Removing the tool removes holder.
func (r *reader) tool(holder, definition jsondoc.Value) {
	name := cmp.Or(definition.Get("name").Text(), definition.Get("mcp_server_name").Text(), definition.Get("type").Text())
	r.AddTool(name, holder, definition)
}

// toolBlock reads a block that changes the tools in the middle of a conversation.
func (r *reader) toolBlock(part wire.Part, block jsondoc.Value) {
	for tool := range block.Get("tools").Each() {
		r.tool(tool, tool)
	}
	name, tool := block.Get("tool_name").Text(), block.Get("tool")
	if definition := tool.Get("definition"); definition.Exists() {
		r.tool(block, definition)
		name = r.Tools[len(r.Tools)-1].Name
		r.AddOthers(part, tool, "type", "definition")
	} else if tool.Exists() {
		name = tool.Get("name").Text()
		r.AddOthers(part, tool, "type")
	}
	if name != "" {
		r.references = append(r.references, reference{name, block})
	}
	r.AddOthers(part, block, "type", "tool", "tools", "cache_control")
}

// mendChoice keeps a request valid once tools are gone: the provider refuses a
// choice without tools, and the choice of a tool that is not among them.
func mendChoice(ed *jsondoc.Editor, removed map[string]bool, tools, choice jsondoc.Value) {
	switch {
	case ed.Emptied(tools):
		ed.Remove(tools)
		ed.Remove(choice)
	case choice.Get("type").Is("tool") && removed[choice.Get("name").Text()]:
		// "auto" would offer tools that the caller had ruled out.
		ed.Replace(choice, `{"type":"none"}`)
	}
}

// mendReferences drops the blocks that name a removed tool, which the provider
// would refuse, as it would the empty content that may be left.
func mendReferences(ed *jsondoc.Editor, removed map[string]bool, references []reference) {
	lists := map[jsondoc.Value]bool{}
	for _, ref := range references {
		if removed[ref.tool] {
			ed.Remove(ref.block)
			lists[ref.block.Parent()] = true
		}
	}
	for list := range lists {
		if list.Name().Is("content") && ed.Emptied(list) {
			ed.Replace(list, `[{"type":"text","text":"[ShieldMesh withheld a tool.]"}]`)
		}
	}
}
