package anthropic

import (
	"bytes"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func isResult(kind []byte) bool { return bytes.HasSuffix(kind, []byte("tool_result")) }

// result reads the answer to a call, whether the client or the provider made it.
func (r *reader) result(place wire.Part, block jsondoc.Value) {
	part := wire.Part{
		Surface: surface.ToolResult, Group: place.Group, Nested: true,
		Tool: r.toolOfCall[string(block.Get("tool_use_id").Bytes())],
		// The model has read the provider's results as they were, and its signed
		// thinking is bound to that, so spotlighting leaves them alone.
		Result: block.Get("type").Is("tool_result"),
	}
	r.blocks(part, block.Get("content"))
	r.AddOthers(part, block, "type", "tool_use_id", "content", "caller", "cache_control")
}

// serverResult reads what a tool of the provider's returned, or a block of an
// unknown type.
func (r *reader) serverResult(part wire.Part, block jsondoc.Value) {
	switch string(block.Get("type").Bytes()) {
	case "web_search_result", "advisor_redacted_result":
		r.AddOthers(part, block, "type", "encrypted_content")
	case "encrypted_code_execution_result":
		r.blocks(part, block.Get("content"))
		r.AddOthers(part, block, "type", "content", "encrypted_stdout")
	case "web_fetch_result", "code_execution_result", "bash_code_execution_result":
		r.blocks(part, block.Get("content"))
		r.AddOthers(part, block, "type", "content")
	case "tool_search_tool_search_result":
		r.blocks(part, block.Get("tool_references"))
		r.AddOthers(part, block, "type", "tool_references")
	case "text_editor_code_execution_view_result":
		switch content, fileType := block.Get("content"), block.Get("file_type"); {
		case fileType.Is("image"):
			r.AddGap(wire.GapImage, part, content)
		case fileType.Is("pdf"):
			r.AddGap(wire.GapFile, part, content)
		default:
			r.AddValue(part, content)
		}
		r.AddOthers(part, block, "type", "content", "file_type")
	default:
		r.AddOthers(part, block, "type", "cache_control")
	}
}
