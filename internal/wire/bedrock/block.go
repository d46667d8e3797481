package bedrock

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// blockKinds are the members of a content block that are read by name, or hold no text.
var blockKinds = []string{
	"text", "json", "toolUse", "toolResult", "reasoningContent", "guardContent", "citationsContent", "document",
	"searchResult", wire.GapImage, wire.GapAudio, wire.GapVideo, "cachePoint",
}

// reader reads Converse's content blocks into a message.
type reader struct {
	*wire.Message
	// toolOfCall maps the IDs of the calls so far to their tools.
	toolOfCall map[string]string
}

// block reads a content block of any message, or of a tool result.
func (r *reader) block(base wire.Part, block jsondoc.Value) {
	r.AddValue(base, block.Get("text"))
	r.texts(base, block.Get("citationsContent").Get("content"))
	r.blockRest(base, block)
}

// blockRest reads all of a block but the text of its message.
func (r *reader) blockRest(base wire.Part, block jsondoc.Value) {
	if call := block.Get("toolUse"); call.Exists() {
		r.toolUse(base, call)
	}
	if result := block.Get("toolResult"); result.Exists() {
		r.toolResult(result)
	}
	if reasoning := block.Get("reasoningContent"); reasoning.Exists() {
		r.reasoning(base, reasoning)
	}
	if guarded := block.Get("guardContent"); guarded.Exists() {
		r.AddOthers(base, guarded.Get("text"), "qualifiers")
		r.AddGap(wire.GapImage, base, guarded.Get("image"))
		r.AddOthers(base, guarded, "text", "image")
	}
	if cited := block.Get("citationsContent"); cited.Exists() {
		for citation := range cited.Get("citations").Each() {
			r.citation(base, citation)
		}
		r.dependOnSources(cited.Get("citations"), "[]")
		r.AddOthers(base, cited, "content", "citations")
	}
	if document := block.Get("document"); document.Exists() {
		r.document(sourceOf(base), document)
	}
	if found := block.Get("searchResult"); found.Exists() {
		r.texts(sourceOf(base), found.Get("content"))
		r.AddOthers(sourceOf(base), found, "content", "citations")
	}
	for _, kind := range [...]string{wire.GapImage, wire.GapAudio, wire.GapVideo} {
		r.media(kind, base, block.Get(kind))
	}
	r.AddValue(base, block.Get("json"))
	r.AddOthers(base, block, blockKinds...)
}

// texts reads a list of {"text": …}.
func (r *reader) texts(base wire.Part, list jsondoc.Value) {
	for item := range list.Each() {
		r.AddOthers(base, item)
	}
}

func (r *reader) media(kind string, base wire.Part, media jsondoc.Value) {
	r.AddGap(kind, base, media)
	r.AddOthers(base, media, "format", "source")
}

func (r *reader) toolUse(base wire.Part, call jsondoc.Value) {
	id, name := r.nameCall(call)
	if base.Surface == surface.Output {
		r.AddCall(base, id, name, call.Get("input"))
		r.MarkHosted(isHosted(call))
	} else {
		r.Add(wire.Part{Surface: base.Surface, Tool: name, Nested: true, Value: call.Get("input")})
	}
	r.AddOthers(base, call, "toolUseId", "name", "type", "input")
}

// nameCall returns a call's ID and tool, and remembers them for its result.
func (r *reader) nameCall(call jsondoc.Value) (id, name string) {
	id, name = call.Get("toolUseId").Text(), call.Get("name").Text()
	if r.toolOfCall == nil {
		r.toolOfCall = map[string]string{}
	}
	r.toolOfCall[id] = name
	return id, name
}

// toolResult reads a result, and returns the name of its tool.
func (r *reader) toolResult(result jsondoc.Value) string {
	base := wire.Part{
		Surface: surface.ToolResult, Tool: r.toolOfCall[string(result.Get("toolUseId").Bytes())], Nested: true, Result: true,
	}
	for block := range result.Get("content").Each() {
		r.block(base, block)
	}
	r.AddOthers(base, result, "toolUseId", "content", "status", "type")
	return base.Tool
}

func (r *reader) reasoning(base wire.Part, reasoning jsondoc.Value) {
	if base.Surface == surface.Output {
		base.Surface = surface.Reasoning
	}
	r.AddOthers(base, reasoning, "reasoningText", "redactedContent")
	thought := reasoning.Get("reasoningText")
	base.Locked = !thought.Get("signature").IsEmpty()
	r.AddOthers(base, thought, "signature")
}

// sourceOf returns the part for a text that citations can point into.
func sourceOf(base wire.Part) wire.Part {
	return wire.Part{Surface: base.Surface, Tool: base.Tool, Group: wire.GroupDocuments}
}

func (r *reader) document(base wire.Part, document jsondoc.Value) {
	source := document.Get("source")
	if data := source.Get("bytes"); data.Exists() {
		r.AddMedia(base, mediaTypeOf(document.Get("format").Text()), data)
	}
	r.AddGap(wire.GapFile, base, source.Get("s3Location"))
	r.texts(base, source.Get("content"))
	r.AddOthers(base, source, "bytes", "s3Location", "content")
	r.AddOthers(base, document, "name", "format", "source", "citations")
	// A name must be unique and has a small alphabet, which a notice would break.
	base.Locked = true
	r.AddValue(base, document.Get("name"))
}

func mediaTypeOf(format string) string {
	switch format {
	case "txt", "md", "csv", "html":
		return "text/plain"
	default:
		return "application/" + format
	}
}

func (r *reader) citation(base wire.Part, citation jsondoc.Value) {
	r.texts(base, citation.Get("sourceContent"))
	r.AddOthers(base, citation, "sourceContent")
}

// dependOnSources lets citations go once a document has changed, as their offsets
// are stale, or once the reply has, as they may quote a piece of what was redacted.
func (r *reader) dependOnSources(citations jsondoc.Value, replacement string) {
	r.AddDependent(wire.GroupDocuments, citations, replacement)
	r.AddDependent(replyGroup, citations, replacement)
}
