package chat

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/openai"
)

// messageFields are the members of a message or a delta that are read by name,
// or that are opaque and must be neither flagged nor edited.
var messageFields = []string{
	"role", "content", "refusal", "reasoning", "reasoning_content", "reasoning_details", "tool_calls",
	"function_call", "audio", "images", "tool_call_id", "cache_control",
	"extra_content", "thought_signature",
}

// readMessage reads a message of a request or of a reply, and hands its tool
// calls to onCall.
func readMessage(m *wire.Message, part wire.Part, message jsondoc.Value, onCall func(id, name string, arguments jsondoc.Value)) {
	for item := range message.Get("content").Each() {
		readContent(m, part, item)
	}
	if message.HasOnly("role", "content", "tool_call_id") {
		return // Most of a long history is so.
	}
	m.AddValue(part, message.Get("refusal"))

	thought := reasoningOf(part)
	m.AddValue(thought, message.Get("reasoning"))
	repeat := thought
	repeat.Repeat = message.Get("reasoning").Exists()
	m.AddValue(repeat, message.Get("reasoning_content"))
	for detail := range message.Get("reasoning_details").Each() {
		repeat.Locked = openai.IsSigned(detail)
		m.AddValue(repeat, detail.Get("text"))
		m.AddValue(repeat, detail.Get("summary"))
		m.AddOthers(repeat, detail, detailFields...)
	}

	for call := range message.Get("tool_calls").Each() {
		for _, body := range callBodies(call) {
			if name := body.name.Text(); name != "" || !body.arguments.IsEmpty() {
				onCall(call.Get("id").Text(), name, body.arguments)
			}
		}
		readCallRest(m, part, call)
	}
	if call := message.Get("function_call"); call.Exists() {
		onCall("", call.Get("name").Text(), call.Get("arguments"))
	}

	// The audio would still speak a transcript that had been redacted.
	spoken := part
	spoken.Locked = true
	m.AddValue(spoken, message.Get("audio").Get("transcript"))
	readRest(m, part, message)
}

// readRest reads what is never split between deltas.
func readRest(m *wire.Message, part wire.Part, message jsondoc.Value) {
	m.AddGap(wire.GapAudio, part, message.Get("audio"))
	m.AddGap(wire.GapImage, part, message.Get("images"))
	m.AddDependent(part.Group, message.Get("annotations"), "[]")
	m.AddOthers(part, message.Get("function_call"), "arguments")
	readExtraContent(m, part, message)
	m.AddOthers(part, message, messageFields...)
}

// readExtraContent reads around the signature of Gemini's dialect.
func readExtraContent(m *wire.Message, part wire.Part, holder jsondoc.Value) {
	extra := holder.Get("extra_content")
	m.AddOthers(part, extra, "google")
	m.AddOthers(part, extra.Get("google"), "thought_signature")
}

// readCallRest reads all of a tool call but its arguments. The model writes the name too.
func readCallRest(m *wire.Message, part wire.Part, call jsondoc.Value) {
	m.AddOthers(part, call.Get("function"), "arguments")
	if call.HasOnly("id", "type", "function") {
		return
	}
	m.AddOthers(part, call.Get("custom"), "input")
	readExtraContent(m, part, call)
	m.AddOthers(part, call, "id", "type", "function", "custom", "extra_content")
}

var detailFields = []string{"type", "text", "summary", "signature", "data", "format", "id"}

type callBody struct{ name, arguments jsondoc.Value }

// callBodies returns the two forms of a call. Some hosts send both, one of them blank.
func callBodies(call jsondoc.Value) [2]callBody {
	function, custom := call.Get("function"), call.Get("custom")
	return [2]callBody{
		{function.Get("name"), function.Get("arguments")},
		{custom.Get("name"), custom.Get("input")},
	}
}

// reasoningOf returns the part for thoughts that belong with part.
func reasoningOf(part wire.Part) wire.Part {
	if part.Surface == surface.Output {
		part.Surface = surface.Reasoning
	}
	return part
}

// readContent reads a string or one content part.
func readContent(m *wire.Message, part wire.Part, item jsondoc.Value) {
	kind := item.Get("type")
	if !kind.Exists() {
		m.AddValue(part, item)
		return
	}
	field := kind.Text()
	switch field {
	case "image_url", "input_image":
		m.AddGap(wire.GapImage, part, item)
	case "input_audio", "audio_url":
		m.AddGap(wire.GapAudio, part, item)
	case "video_url":
		m.AddGap(wire.GapVideo, part, item)
	case "file":
		data := item.Get("file").Get("file_data")
		if mediaType, ok := openai.DataURLType(data); ok {
			m.AddMedia(part, mediaType, data)
		} else {
			m.AddGap(wire.GapFile, part, item)
		}
		m.AddOthers(part, item.Get("file"), "file_data", "file_id")
	case "document_url":
		m.AddGap(wire.GapFile, part, item)
	case "thinking":
		thought := reasoningOf(part)
		thought.Locked = !item.Get("signature").IsEmpty()
		for inner := range item.Get("thinking").Each() {
			readContent(m, thought, inner)
		}
	default:
		field = "text"
	}
	if part.Surface == surface.Output || part.Surface == surface.Reasoning {
		m.AddMore(0, part, item.Get("text"))
	} else {
		m.AddValue(part, item.Get("text"))
	}
	m.AddOthers(part, item, "type", "text", field, "signature", "cache_control")
}
