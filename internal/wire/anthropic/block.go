package anthropic

import (
	"bytes"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// output is the place of a reply's own blocks.
var output = wire.Part{Surface: surface.Output}

// reader adds what it reads to a message.
type reader struct {
	*wire.Message
	toolOfCall map[string]string
	references []reference
}

func (r *reader) blocks(part wire.Part, content jsondoc.Value) {
	for block := range content.Each() {
		r.block(part, block)
	}
}

// block reads a string or one content block, in the place that part names.
func (r *reader) block(part wire.Part, block jsondoc.Value) {
	kind := block.Get("type").Bytes()
	switch string(kind) {
	case "":
		r.AddValue(part, block)
	case "text":
		r.AddValue(part, block.Get("text"))
		r.textRest(part, block)
	case "thinking", "compaction":
		thought, field := thoughtOf(part, block)
		r.AddValue(thought, block.Get(field))
		r.thoughtRest(thought, field, block)
	case "redacted_thinking":
		r.AddOthers(part, block, "type", "data", "cache_control")
	case "tool_use", "server_tool_use", "mcp_tool_use":
		r.call(part, block)
	case "image":
		r.AddGap(wire.GapImage, part, block)
		r.AddOthers(part, block, "type", "source", "cache_control")
	case "document":
		r.source(asDocument(part), block.Get("source"))
		r.AddOthers(part, block, "type", "source", "citations", "cache_control")
	case "search_result":
		r.blocks(asDocument(part), block.Get("content"))
		r.AddOthers(part, block, "type", "content", "citations", "cache_control")
	case "container_upload", "code_execution_output", "bash_code_execution_output":
		r.AddGap(wire.GapFile, part, block)
		r.AddOthers(part, block, "type", "file_id", "cache_control")
	case "tool_reference", "tool_addition", "tool_removal", "mcp_tool_listing":
		r.toolBlock(part, block)
	default:
		if isResult(kind) {
			r.result(part, block)
		} else {
			r.serverResult(part, block)
		}
	}
}

// textRest reads a text block but for its text.
func (r *reader) textRest(part wire.Part, block jsondoc.Value) {
	for citation := range block.Get("citations").Each() {
		r.citation(part, citation, citation)
	}
	r.AddOthers(part, block, "type", "text", "citations", "cache_control")
}

// citation reads a citation. If it points into a document that was edited, holder goes.
func (r *reader) citation(part wire.Part, citation, holder jsondoc.Value) {
	if citation.Get("type").Is("web_search_result_location") {
		r.AddOthers(part, citation, "type", "encrypted_index")
		return
	}
	r.AddDependent(wire.GroupDocuments, holder, "")
	r.AddOthers(part, citation, "type", "file_id")
}

// thoughtOf returns the place of the text in a thinking or compaction block, or
// in a delta of one, and the member that holds it.
func thoughtOf(part wire.Part, block jsondoc.Value) (thought wire.Part, field string) {
	field = "content"
	if bytes.HasPrefix(block.Get("type").Bytes(), []byte("thinking")) {
		field = "thinking"
	}
	part.Locked = !block.Get("signature").IsEmpty() || !block.Get("encrypted_content").IsEmpty()
	if part.Surface == surface.Output {
		// A stream shows the signature of thinking only after its text.
		part.Surface, part.Locked = surface.Reasoning, part.Locked || field == "thinking"
	}
	return part, field
}

func (r *reader) thoughtRest(thought wire.Part, field string, block jsondoc.Value) {
	r.AddOthers(thought, block, "type", field, "signature", "encrypted_content", "cache_control")
}

func (r *reader) call(part wire.Part, block jsondoc.Value) {
	id, name := r.callRest(part, block)
	if part.Surface == surface.Output {
		r.AddCall(part, id, name, block.Get("input"))
		r.MarkHosted(!isClientCall(block))
		return
	}
	part.Tool, part.Nested = name, true
	r.AddValue(part, block.Get("input"))
}

// maxRemembered bounds what a stream without end can make us keep. Past it, results
// are scanned without their tool's name, and open text blocks each by itself.
const maxRemembered = 1 << 16

// callRest reads a call but for its input.
func (r *reader) callRest(part wire.Part, block jsondoc.Value) (id, name string) {
	id, name = block.Get("id").Text(), block.Get("name").Text()
	if r.toolOfCall == nil {
		r.toolOfCall = map[string]string{}
	}
	if len(r.toolOfCall) < maxRemembered {
		r.toolOfCall[id] = name
	}
	r.AddOthers(part, block, "type", "id", "name", "input", "caller", "cache_control")
	return id, name
}

func asDocument(part wire.Part) wire.Part {
	part.Group, part.Nested = wire.GroupDocuments, false
	return part
}

func (r *reader) source(part wire.Part, source jsondoc.Value) {
	switch string(source.Get("type").Bytes()) {
	case "text":
		r.AddValue(part, source.Get("data"))
		r.AddOthers(part, source, "type", "media_type", "data")
	case "content":
		r.blocks(part, source.Get("content"))
		r.AddOthers(part, source, "type", "content")
	case "base64":
		r.AddMedia(part, source.Get("media_type").Text(), source.Get("data"))
	case "url", "file":
		r.AddGap(wire.GapFile, part, source)
	default:
		r.AddValue(part, source)
	}
}

// replyContent reads a reply's blocks. Adjacent text blocks are one text, which
// citations have cut up, even within a sentence.
func (r *reader) replyContent(content jsondoc.Value) {
	runStart := len(r.Parts)
	for block := range content.Each() {
		if block.Get("type").Is("text") {
			r.AddMore(runStart, output, block.Get("text"))
		} else {
			r.block(output, block)
			runStart = len(r.Parts)
		}
	}
	for block := range content.Each() {
		if block.Get("type").Is("text") {
			r.textRest(output, block)
		}
	}
}

// replyRest reads a message, or the changes to one, but for its content.
func (r *reader) replyRest(message jsondoc.Value) {
	r.AddOthers(output, message.Get("stop_details"), "type", "fallback_credit_token")
	r.AddOthers(output, message,
		"type", "id", "role", "model", "content", "stop_reason", "stop_details", "usage", "container", "request_id")
}
