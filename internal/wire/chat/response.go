package chat

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// replyFields and choiceFields are read by name, or hold no text of the model's.
var (
	replyFields = []string{
		"id", "object", "created", "model", "choices", "system_fingerprint", "service_tier", "usage", "obfuscation",
		"provider", "p", "prompt_filter_results", "moderation", "prompt_token_ids", "generationId", "request_id",
	}
	choiceFields = []string{
		"index", "delta", "message", "text", "finish_reason", "native_finish_reason", "logprobs", "token_ids",
		"content_filter_results",
	}
)

func readResponse(m *wire.Message, root jsondoc.Value) {
	for i, choice := range root.Get("choices").Elements() {
		part := wire.Part{Surface: surface.Output, Group: i}
		readMessage(m, part, choice.Get("message"), func(id, name string, arguments jsondoc.Value) {
			m.AddCall(part, id, name, arguments)
		})
		m.AddValue(part, choice.Get("text"))
		m.AddValue(part, choice.Get("delta"))
		readChoiceRest(m, part, choice)
	}
	readReplyRest(m, wire.Part{Surface: surface.Output}, root)
}

func readChoiceRest(m *wire.Message, part wire.Part, choice jsondoc.Value) {
	m.AddDependent(part.Group, choice.Get("logprobs"), "null")
	m.AddDependent(part.Group, choice.Get("token_ids"), "null")
	m.AddOthers(part, choice, choiceFields...)
}

func readReplyRest(m *wire.Message, part wire.Part, root jsondoc.Value) {
	if choices := root.Get("choices"); choices.Kind() != jsondoc.Array {
		m.AddValue(part, choices)
	}
	m.AddOthers(part, root, replyFields...)
}
