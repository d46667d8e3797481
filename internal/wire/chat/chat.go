// Package chat reads OpenAI's Chat Completions API, with the dialects of its
// many other hosts, and its two plainer relatives: completions and embeddings.
package chat

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/openai"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

var (
	chatClaim = wire.Claim{
		Codec: codec{"openai-chat", readChatRequest}, Named: true, Recognise: wire.HasMember("messages", "prompt"),
	}
	completionsClaim = wire.Claim{
		Codec: codec{"openai-completions", readPlainRequest}, Named: true, Recognise: wire.HasMember("prompt"),
	}
	embeddingsClaim = wire.Claim{
		Codec: codec{"openai-embeddings", readPlainRequest}, Named: true, Recognise: wire.HasMember("input", "messages", "prompt"),
		IgnoreReply: true,
	}
)

// Claim is the [wire.Protocol] of this package.
func Claim(h *wire.Head) (wire.Claim, bool) {
	switch {
	case h.IsUpgrade():
		return chatClaim, h.EndsWith("/chat/completions")
	case !h.HasBody:
		return wire.Claim{}, false
	case h.EndsWith("/chat/completions", "/agents/completions"),
		h.EndsWith(":rawpredict", ":streamrawpredict") && strings.Contains(h.Route, "/publishers/mistralai/"):
		return chatClaim, true
	case h.EndsWith("/completions"):
		return completionsClaim, true
	default:
		return embeddingsClaim, h.EndsWith("/embeddings", "/api/embed")
	}
}

type codec struct {
	api         string
	readRequest func(*wire.Message, jsondoc.Value)
}

func (c codec) API() string { return c.api }

func (c codec) Request(root jsondoc.Value) []wire.Message {
	messages := []wire.Message{{Model: root.Get("model").Text()}}
	c.readRequest(&messages[0], root)
	return messages
}

func (codec) Response(root jsondoc.Value) []wire.Message {
	messages := make([]wire.Message, 1)
	readResponse(&messages[0], root)
	return messages
}

func (codec) Stream(mediaType string) wire.Stream {
	if mediaType != sse.MediaType {
		return nil
	}
	return new(stream)
}

func (codec) Refuse(r wire.Refusal, _ *jsondoc.Outline) wire.Reply { return openai.Refuse(r) }
