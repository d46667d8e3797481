package mcp

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// readContent reads a content block, or a list of them.
func readContent(m *wire.Message, part wire.Part, content jsondoc.Value) {
	for block := range content.Each() {
		switch kind := string(block.Get("type").Bytes()); kind {
		case "text":
			text := asData(part)
			text.Result = text.Nested
			m.AddValue(text, block.Get("text"))
			m.AddOthers(part, block, "type", "text")
		case "image", "audio":
			m.AddGap(kind, part, block.Get("data"))
			m.AddOthers(part, block, "type", "data")
		case "resource":
			readResource(m, fromTool(part), block.Get("resource"))
			m.AddOthers(part, block, "type", "resource")
		case "tool_result":
			readContent(m, fromTool(part), block.Get("content"))
			m.AddOthers(fromTool(part), block, "type", "content", "toolUseId")
		default:
			m.AddValue(part, block)
		}
	}
}

func readResource(m *wire.Message, part wire.Part, resource jsondoc.Value) {
	m.AddValue(asData(part), resource.Get("text"))
	m.AddMedia(part, resource.Get("mimeType").Text(), resource.Get("blob"))
	m.AddOthers(part, resource, "text", "blob")
}

// asData lets a tool's text be JSON, as the twin of structured content is.
func asData(part wire.Part) wire.Part {
	part.Nested = part.Surface == surface.ToolResult
	return part
}

// fromTool is the part for data that is embedded in a conversation.
func fromTool(part wire.Part) wire.Part {
	if part.Surface == surface.User {
		part.Surface = surface.ToolResult
	}
	return part
}
