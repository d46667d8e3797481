// Package ollama reads Ollama's own chat and generate API. Its OpenAI dialect is
// package chat's.
package ollama

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

var (
	chatClaim     = wire.Claim{Codec: codec{}, Named: true, Recognise: hasModelAnd("messages")}
	generateClaim = wire.Claim{Codec: codec{}, Named: true, Recognise: hasModelAnd("prompt")}
)

// Claim is the [wire.Protocol] of this package.
func Claim(h *wire.Head) (wire.Claim, bool) {
	if h.EndsWith("/api/chat") {
		return chatClaim, h.HasBody
	}
	return generateClaim, h.HasBody && h.EndsWith("/api/generate")
}

// hasModelAnd asks for a model too, since many web applications use these paths.
func hasModelAnd(input string) func(*jsondoc.Outline) wire.Recognition {
	return wire.Both(wire.HasMember("model"), wire.HasMember(input))
}

type codec struct{}

func (codec) API() string { return "ollama" }

func (codec) Request(root jsondoc.Value) []wire.Message {
	messages := []wire.Message{{Model: root.Get("model").Text()}}
	readRequest(&messages[0], root)
	return messages
}

func (codec) Response(root jsondoc.Value) []wire.Message {
	messages := make([]wire.Message, 1)
	readReply(&messages[0], root, func(base wire.Part, _ string, text jsondoc.Value) { messages[0].AddValue(base, text) })
	return messages
}

// Stream takes any label but JSON's for lines, as clients do not check it.
func (codec) Stream(mediaType string) wire.Stream {
	if mediaType == "application/json" {
		return nil
	}
	return new(stream)
}

func (codec) Refuse(r wire.Refusal, _ *jsondoc.Outline) wire.Reply { return r.Reply(errorBody(r)) }

func errorBody(r wire.Refusal) string { return `{"error":` + jsondoc.Quote(r.Message) + `}` }
