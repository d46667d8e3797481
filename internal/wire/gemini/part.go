package gemini

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// codeTool is the built-in tool that runs executableCode.
const codeTool = "codeExecution"

// These members are read by name, or are opaque.
var (
	partFields = spellings(
		"text", "thought", "thoughtSignature", "functionCall", "functionResponse", "toolCall", "toolResponse",
		"executableCode", "codeExecutionResult", "inlineData", "fileData", "audioTranscription",
	)
	callFields   = spellings("id", "name", "toolType", "args", "partialArgs")
	resultFields = spellings("id", "name", "toolType", "response", "parts", "scheduling")
	mediaFields  = spellings("mimeType", "data", "fileUri")
)

// readPart reads a part that is whole.
func readPart(m *wire.Message, base wire.Part, part jsondoc.Value) {
	m.AddValue(placeOfText(base, part), part.Get("text"))
	readWholeRest(m, base, part)
}

// readWholeRest reads all of a whole part but its text.
func readWholeRest(m *wire.Message, base wire.Part, part jsondoc.Value) {
	m.AddValue(spoken(base), transcription(part).Get("text"))
	if call := functionCall(part); call.Exists() {
		readCall(m, base, call.Get("name").Text(), call)
	}
	readUnsplit(m, base, part)
}

func functionCall(part jsondoc.Value) jsondoc.Value { return part.Get("functionCall", "function_call") }

func partialArgs(call jsondoc.Value) jsondoc.Value { return call.Get("partialArgs", "partial_args") }

func transcription(part jsondoc.Value) jsondoc.Value {
	return part.Get("audioTranscription", "audio_transcription")
}

// placeOfText tells a reply's thoughts from its answer. A thought is a summary,
// which the signature does not cover, so it can be edited.
func placeOfText(base wire.Part, part jsondoc.Value) wire.Part {
	if base.Surface == surface.Output && part.Get("thought").Kind() == jsondoc.True {
		base.Surface = surface.Reasoning
	}
	return base
}

// spoken locks a transcript, since the audio would still speak what was redacted.
func spoken(base wire.Part) wire.Part {
	base.Locked = true
	return base
}

// readUnsplit reads the members of a part that no stream splits.
func readUnsplit(m *wire.Message, base wire.Part, part jsondoc.Value) {
	if call := part.Get("toolCall", "tool_call"); call.Exists() {
		readCall(m, base, call.Get("toolType", "tool_type").Text(), call)
	}
	if code := part.Get("executableCode", "executable_code"); code.Exists() {
		readCode(m, base, code)
	}
	if result := part.Get("functionResponse", "function_response"); result.Exists() {
		readResult(m, resultOf(base, result.Get("name").Text()), result)
	}
	if result := part.Get("toolResponse", "tool_response"); result.Exists() {
		readResult(m, resultOf(base, result.Get("toolType", "tool_type").Text()), result)
	}
	if result := part.Get("codeExecutionResult", "code_execution_result"); result.Exists() {
		m.AddValue(resultOf(base, codeTool), result.Get("output"))
		m.AddOthers(resultOf(base, codeTool), result, "id", "outcome", "output")
	}
	if blob := part.Get("inlineData", "inline_data"); blob.Exists() {
		m.AddMedia(base, blob.Get("mimeType", "mime_type").Text(), blob.Get("data"))
		m.AddOthers(base, blob, mediaFields...)
	}
	if file := part.Get("fileData", "file_data"); file.Exists() {
		m.AddMedia(base, file.Get("mimeType", "mime_type").Text(), file)
		m.AddOthers(base, file, mediaFields...)
	}
	m.AddOthers(spoken(base), transcription(part), "text")
	m.AddOthers(base, part, partFields...)
}

// readCall reads a whole call: a new one in a reply, or one of the history.
func readCall(m *wire.Message, base wire.Part, name string, call jsondoc.Value) {
	arguments := argumentsOf(base, name)
	if base.Surface == surface.Output {
		m.AddCall(base, call.Get("id").Text(), name, call.Get("args"))
		m.MarkHosted(call != functionCall(call.Parent()))
	} else {
		m.AddValue(arguments, call.Get("args"))
	}
	m.AddValue(arguments, partialArgs(call))
	m.AddOthers(arguments, call, callFields...)
}

func readCode(m *wire.Message, base wire.Part, code jsondoc.Value) {
	if base.Surface == surface.Output {
		m.Calls = append(m.Calls, wire.Call{ID: code.Get("id").Text(), Name: codeTool, Arguments: slices.Clone(code.Raw()), Hosted: true})
	}
	m.AddOthers(argumentsOf(base, codeTool), code, "id", "language")
}

func argumentsOf(base wire.Part, tool string) wire.Part {
	if base.Surface == surface.Output {
		base.Surface = surface.ToolCall
	}
	base.Tool, base.Nested = tool, true
	return base
}

func resultOf(base wire.Part, tool string) wire.Part {
	return wire.Part{Surface: surface.ToolResult, Tool: tool, Group: base.Group, Nested: true, Result: true}
}

func readResult(m *wire.Message, base wire.Part, result jsondoc.Value) {
	m.AddValue(base, result.Get("response"))
	for part := range result.Get("parts").Each() {
		readPart(m, base, part)
	}
	m.AddOthers(base, result, resultFields...)
}
