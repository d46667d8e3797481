package mcp

import (
	"cmp"
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// resultFields are read by name, or are opaque.
var resultFields = []string{
	"tools", "prompts", "resources", "resourceTemplates", "instructions", "serverInfo", "content", "structuredContent",
	"contents", "messages", "inputRequests", "result", "requestState", "nextCursor", "taskId", "progressToken",
}

// readResult reads a result by its shape, since its method may not be known.
func readResult(m *wire.Message, part wire.Part, result jsondoc.Value) {
	if result.Kind() != jsondoc.Object {
		m.AddValue(part, result)
		return
	}
	readDefinitions(m, result)
	readContent(m, part, result.Get("content"))
	data := part
	data.Nested = true
	m.AddValue(data, result.Get("structuredContent"))
	for resource := range result.Get("contents").Each() {
		readResource(m, part, resource)
	}
	readConversation(m, result.Get("messages"))
	for _, input := range result.Get("inputRequests").Members() {
		readServerParams(m, part, input.Get("method").Text(), input.Get("params"))
		m.AddOthers(part, input, "method", "params")
	}
	if inputs := result.Get("inputRequests"); inputs.Kind() != jsondoc.Object {
		m.AddValue(part, inputs)
	}
	if isToolResult(result) {
		m.RPC.Results = append(m.RPC.Results, result)
	}
	readResult(m, part, result.Get("result")) // That of a finished task.
	m.AddOthers(part, result, resultFields...)
}

// isToolResult judges by shape. Some servers give an unfinished result an empty
// content. One with more than that counts, whatever it says: a client may use it.
func isToolResult(result jsondoc.Value) bool {
	content := result.Get("content")
	return !content.IsEmpty() || result.Get("structuredContent").Exists() || content.Exists() && isFinished(result)
}

// isFinished reports whether a result is neither a task nor a request for input.
func isFinished(result jsondoc.Value) bool {
	kind := result.Get("resultType")
	return result.Exists() && !result.Get("task").Exists() && (!kind.Exists() || kind.Is("complete"))
}

func readDefinitions(m *wire.Message, result jsondoc.Value) {
	define := func(definition jsondoc.Value) {
		m.Add(wire.Part{Surface: surface.ToolDescription, Value: definition, Definition: definition})
	}
	before := len(m.Parts)
	for tool := range result.Get("tools").Each() {
		m.AddTool(tool.Get("name").Text(), tool, tool)
	}
	for prompt := range result.Get("prompts").Each() {
		m.RPC.Prompts = append(m.RPC.Prompts, wire.Tool{Name: prompt.Get("name").Text(), Definition: prompt})
		define(prompt)
	}
	for _, list := range []string{"resources", "resourceTemplates"} {
		for resource := range result.Get(list).Each() {
			define(resource)
		}
	}
	if next := result.Get("nextCursor"); !next.IsEmpty() && m.RPC.NextCursor == "" {
		m.RPC.NextCursor = fingerprint(cmp.Or(next.Text(), string(next.Raw())))
	}
	m.RPC.Greets = m.RPC.Greets || result.Get("capabilities").Exists()
	if instructions := result.Get("instructions"); !instructions.IsEmpty() {
		m.RPC.Instructions = instructions
		define(instructions)
	}
	m.AddValue(wire.Part{Surface: surface.ToolDescription}, result.Get("serverInfo"))
	if len(m.Parts) > before {
		m.Mend = func(ed *jsondoc.Editor, _ map[string]bool) { limitCaching(ed, result) }
	}
}

// limitCaching keeps a filtered list out of shared caches, and makes the client
// ask again soon, in case a definition is approved.
func limitCaching(ed *jsondoc.Editor, result jsondoc.Value) {
	const maxTTLMs = 10_000
	if ttl := result.Get("ttlMs"); ttl.Exists() && ttl.Int(maxTTLMs+1) > maxTTLMs {
		ed.Replace(ttl, strconv.Itoa(maxTTLMs))
	}
	ed.Replace(result.Get("cacheScope"), `"private"`)
}

// readServerParams reads a server's request or notification.
func readServerParams(m *wire.Message, part wire.Part, method string, params jsondoc.Value) {
	if method != "sampling/createMessage" {
		readResult(m, part, params)
		return
	}
	// The server's "system" prompt deserves no more trust than its messages.
	m.AddValue(wire.Part{Surface: surface.User}, params.Get("systemPrompt"))
	readConversation(m, params.Get("messages"))
	for tool := range params.Get("tools").Each() {
		m.Add(wire.Part{Surface: surface.ToolDescription, Value: tool, Definition: tool})
	}
	m.AddOthers(part, params, "systemPrompt", "messages", "tools")
}

// readConversation reads the messages of a prompt or of sampling. They are meant
// to instruct a model, so they are judged as a user's words, not as data.
func readConversation(m *wire.Message, messages jsondoc.Value) {
	part := wire.Part{Surface: surface.User}
	for message := range messages.Each() {
		readContent(m, part, message.Get("content"))
		m.AddOthers(part, message, "role", "content")
	}
}
