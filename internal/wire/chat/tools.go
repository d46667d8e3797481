package chat

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func readTools(m *wire.Message, root jsondoc.Value) {
	for _, list := range []string{"tools", "functions"} {
		for tool := range root.Get(list).Each() {
			m.AddTool(toolName(tool), tool, tool)
		}
	}
	if len(m.Tools) > 0 {
		m.Mend = func(ed *jsondoc.Editor, removed map[string]bool) {
			mendChoice(ed, removed, root.Get("tools"), root.Get("tool_choice"), root.Get("parallel_tool_calls"))
			mendChoice(ed, removed, root.Get("functions"), root.Get("function_call"), jsondoc.Value{})
		}
	}
}

// toolName names a definition, or a choice of one.
func toolName(tool jsondoc.Value) string {
	for _, name := range []jsondoc.Value{tool.Get("function").Get("name"), tool.Get("custom").Get("name"), tool.Get("name")} {
		if name.Exists() {
			return name.Text()
		}
	}
	return tool.Get("type").Text()
}

// mendChoice keeps a request valid once tools are gone: providers refuse an empty
// list, options without a list, and the choice of a tool that is not in it.
func mendChoice(ed *jsondoc.Editor, removed map[string]bool, tools, choice, parallel jsondoc.Value) {
	if ed.Emptied(tools) {
		ed.Remove(tools)
		ed.Remove(choice)
		ed.Remove(parallel)
		return
	}
	allowed := choice.Get("allowed_tools").Get("tools")
	for tool := range allowed.Each() {
		if removed[toolName(tool)] {
			ed.Remove(tool)
		}
	}
	if ed.Emptied(allowed) || choice.Kind() == jsondoc.Object && removed[toolName(choice)] {
		// "auto" would offer tools that the caller had ruled out.
		ed.Replace(choice, `"none"`)
	}
}
