package mcp

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// readClientParams reads what a client's request or notification sends to the server.
func readClientParams(m *wire.Message, method string, params jsondoc.Value) {
	part := wire.Part{Surface: surface.ToolCall}
	if method == methodCall {
		part.Tool = params.Get("name").Text()
		m.AddCall(part, "", part.Tool, params.Get("arguments"))
		m.RPC.Tool, m.RPC.Arguments = part.Tool, m.Calls[0].Arguments
	} else {
		m.AddValue(part, params.Get("arguments"))
	}
	if method == "prompts/get" {
		m.RPC.Prompt = params.Get("name").Text()
	}
	// Another name would call something else, so it cannot be edited.
	m.AddValue(wire.Part{Surface: surface.ToolCall, Tool: part.Tool, Locked: true}, params.Get("name"))
	answers := params.Get("inputResponses")
	for _, answer := range answers.Members() {
		readAnswer(m, part, answer)
	}
	if answers.Kind() != jsondoc.Object {
		m.AddValue(part, answers)
	}
	// The application writes _meta, not the model, and may put its credentials there.
	m.AddValue(wire.Part{Surface: surface.System, Tool: part.Tool}, params.Get("_meta"))
	m.AddOthers(part, params, "name", "arguments", "inputResponses", "_meta", "requestState", "cursor", "taskId", "progressToken")
}

// readAnswer reads a client's answer to sampling, elicitation or a request for roots.
func readAnswer(m *wire.Message, part wire.Part, answer jsondoc.Value) {
	if answer.Get("action").Exists() {
		m.AddValue(part, answer) // Its content is the user's form, of any shape.
		return
	}
	readContent(m, part, answer.Get("content"))
	m.AddOthers(part, answer, "content", "role", "model", "stopReason")
}
