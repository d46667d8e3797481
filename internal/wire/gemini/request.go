package gemini

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

var (
	requestExemptions = exempt(
		"model", "systemInstruction", "contents", "content", "title", "requests", "generateContentRequest", "tools",
		"cachedContent", "continuationToken", "toolConfig.functionCallingConfig",
		"generationConfig.speechConfig.voiceConfig.replicatedVoiceConfig",
		"generationConfig.speechConfig.multiSpeakerVoiceConfig.speakerVoiceConfigs.voiceConfig.replicatedVoiceConfig",
	)
	systemPart = wire.Part{Surface: surface.System}
)

// readRequest reads the body of any method. Counting tokens may wrap a request,
// and a batch of embeddings wraps many.
func readRequest(m *wire.Message, root jsondoc.Value) {
	wrapped := root.Get("generateContentRequest", "generate_content_request")
	readConversation(m, root)
	readTools(m, root)
	readSettings(m, root)
	if len(m.Tools) > 0 {
		m.Mend = func(ed *jsondoc.Editor, removed map[string]bool) { mendTools(ed, removed, root) }
	}

	embedded := wire.Part{Surface: surface.User, Latest: true}
	readContent(m, embedded, root.Get("content"))
	m.AddValue(embedded, root.Get("title"))
	for request := range root.Get("requests").Each() {
		readRequest(m, request)
	}
	if wrapped.Exists() {
		readRequest(m, wrapped)
	}
}

func readConversation(m *wire.Message, root jsondoc.Value) {
	if instruction := root.Get("systemInstruction", "system_instruction"); instruction.Exists() {
		start := len(m.Parts)
		readContent(m, systemPart, instruction)
		if len(m.Parts) > start {
			wire.MarkAnchor(m)
		}
	}
	turns := wire.Turns{Message: m}
	for content := range root.Get("contents").Each() {
		role := surfaceOfRole(content.Get("role"))
		if role == surface.User && holdsOnlyResults(content) {
			turns.Next(surface.ToolResult)
		} else {
			turns.Next(role)
		}
		readContent(m, wire.Part{Surface: role}, content)
	}
	turns.End()
}

func surfaceOfRole(role jsondoc.Value) surface.Surface {
	switch strings.ToLower(role.Text()) {
	case "model", "assistant":
		return surface.Assistant
	case "system":
		return surface.System
	case "function", "tool":
		return surface.ToolResult
	default:
		return surface.User
	}
}

var resultKinds = spellings("functionResponse", "toolResponse", "codeExecutionResult")

func holdsOnlyResults(content jsondoc.Value) bool {
	for part := range content.Get("parts").Each() {
		isResult := slices.ContainsFunc(resultKinds, func(kind string) bool { return part.Get(kind).Exists() })
		if !isResult {
			return false
		}
	}
	return content.Kind() == jsondoc.Object
}

func readContent(m *wire.Message, base wire.Part, content jsondoc.Value) {
	for part := range content.Get("parts").Each() {
		readPart(m, base, part)
	}
	m.AddOthers(base, content, "role", "parts")
}

func readSettings(m *wire.Message, root jsondoc.Value) {
	history := wire.Part{Surface: surface.Assistant}
	m.AddGap(wire.GapServerHistory, history, root.Get("cachedContent", "cached_content"))
	m.AddGap(wire.GapServerHistory, history, root.Get("continuationToken", "continuation_token"))
	for v := range root.Get("generationConfig", "generation_config").Get("speechConfig", "speech_config").Walk() {
		if name := v.Name(); name.Is("replicatedVoiceConfig") || name.Is("replicated_voice_config") {
			m.AddGap(wire.GapAudio, systemPart, v)
		}
	}
	requestExemptions.addRest(m, systemPart, root)
}
