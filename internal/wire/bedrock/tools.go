package bedrock

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// placeholderConfig stands in where no tool is left but the history has used one:
// Bedrock then insists on a list that is not empty.
const placeholderConfig = `{"tools":[{"toolSpec":{"name":"no_tool_available",` +
	`"description":"No tool is available. Never call this.","inputSchema":{"json":{"type":"object","properties":{}}}}}]}`

func (r *reader) tools(root jsondoc.Value) {
	config := root.Get("toolConfig")
	for tool := range config.Get("tools").Each() {
		if !isCachePoint(tool) {
			r.AddTool(toolName(tool), tool, tool)
		}
	}
	r.AddOthers(wire.Part{Surface: surface.ToolDescription}, config, "tools", "toolChoice")
	usedTools := len(r.toolOfCall) > 0
	r.Mend = func(ed *jsondoc.Editor, removed map[string]bool) {
		// Bedrock has no choice of "none", and "auto" would offer tools that the caller had ruled out.
		forced := config.Get("toolChoice").Get("tool").Get("name")
		noneLeft := !mendCachePoints(ed, config.Get("tools")) || forced.Exists() && removed[forced.Text()]
		switch {
		case noneLeft && usedTools:
			ed.Replace(config, placeholderConfig)
		case noneLeft:
			ed.Remove(config)
		}
		removeReferences(ed, root.Get("messages"), func(name string) bool { return noneLeft || removed[name] })
	}
}

func isCachePoint(tool jsondoc.Value) bool { return tool.HasOnly("cachePoint") }

func toolName(tool jsondoc.Value) string {
	if spec := tool.Get("toolSpec"); spec.Exists() {
		return spec.Get("name").Text()
	}
	return tool.Get("systemTool").Get("name").Text()
}

// mendCachePoints removes those with nothing left to cache, and reports whether a tool is left.
func mendCachePoints(ed *jsondoc.Editor, tools jsondoc.Value) (anyLeft bool) {
	followsTool := false
	for tool := range tools.Each() {
		switch {
		case ed.Removed(tool):
		case !isCachePoint(tool):
			followsTool, anyLeft = true, true
		case followsTool:
			followsTool = false
		default:
			ed.Remove(tool)
		}
	}
	return anyLeft
}

// removeReferences removes the blocks that switch a tool that is gone on or off.
func removeReferences(ed *jsondoc.Editor, messages jsondoc.Value, gone func(name string) bool) {
	for message := range messages.Each() {
		content := message.Get("content")
		for block := range content.Each() {
			for _, kind := range [...]string{"toolAddition", "toolRemoval"} {
				if name := block.Get(kind).Get("tool").Get("name"); name.Exists() && gone(name.Text()) {
					ed.Remove(block)
				}
			}
		}
		if ed.Emptied(content) {
			ed.Remove(message)
		}
	}
}
