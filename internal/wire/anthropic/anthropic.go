// Package anthropic reads Anthropic's Messages API, also as Vertex AI hosts it.
package anthropic

import (
	"cmp"
	"path"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

var (
	messagesClaim = wire.Claim{Codec: codec{}, Named: true, Recognise: isMessagesRequest}
	countClaim    = wire.Claim{Codec: codec{}, Named: true, Recognise: wire.HasMember("messages"), IgnoreReply: true}
	batchClaim    = wire.Claim{Codec: codec{batch: true}, Named: true, Recognise: wire.HasMember("requests"), IgnoreReply: true}
)

// Claim is the [wire.Protocol] of this package.
func Claim(h *wire.Head) (wire.Claim, bool) {
	switch {
	case !h.HasBody || h.IsUpgrade():
		return wire.Claim{}, false
	case h.EndsWith("/messages"):
		isOpenAIThread := path.Base(path.Dir(path.Dir(h.Route))) == "threads"
		return messagesClaim, !isOpenAIThread
	case h.EndsWith("/messages/count_tokens"):
		return countClaim, true
	case h.EndsWith(":rawpredict", ":streamrawpredict"):
		return vertexClaim(h), true
	default:
		return batchClaim, h.EndsWith("/messages/batches")
	}
}

// vertexClaim bids for a method that Vertex AI offers for models of every make.
func vertexClaim(h *wire.Head) wire.Claim {
	if !strings.Contains(h.Route, "/publishers/anthropic/") {
		return wire.Claim{Codec: codec{}, Recognise: wire.HasMember("anthropic_version")}
	}
	model, _, _ := strings.Cut(path.Base(h.Path), ":")
	if model == "count-tokens" {
		return countClaim
	}
	return wire.Claim{Codec: codec{model: model}, Named: true}
}

// isMessagesRequest asks for more than a list of messages, which services for
// SMS and chat also take at this path.
var isMessagesRequest = wire.Both(wire.HasMember("messages"), wire.HasMember("model", "max_tokens", "anthropic_version"))

// NewCodec returns the codec of the Messages API, for hosts that wrap it. Its
// stream needs only the data of each event, not its name.
func NewCodec() wire.Codec { return codec{} }

type codec struct {
	// model is the one that the path names, if any.
	model string
	batch bool
}

func (codec) API() string { return "anthropic" }

func (c codec) Request(root jsondoc.Value) []wire.Message {
	if !c.batch {
		return []wire.Message{*c.request(root)}
	}
	var messages []wire.Message
	for entry := range root.Get("requests").Each() {
		if params := entry.Get("params"); params.Exists() {
			messages = append(messages, *c.request(params))
		}
	}
	return messages
}

func (c codec) request(root jsondoc.Value) *wire.Message {
	r := reader{Message: &wire.Message{Model: cmp.Or(c.model, root.Get("model").Text())}}
	r.request(root)
	return r.Message
}

func (codec) Response(root jsondoc.Value) []wire.Message {
	messages := make([]wire.Message, 1)
	r := reader{Message: &messages[0]}
	r.replyContent(root.Get("content"))
	r.replyRest(root)
	return messages
}

func (codec) Stream(mediaType string) wire.Stream {
	if mediaType != sse.MediaType {
		return nil
	}
	return new(stream)
}

func (codec) Refuse(r wire.Refusal, _ *jsondoc.Outline) wire.Reply { return r.Reply(errorBody(r)) }

func errorBody(r wire.Refusal) string {
	kind := "invalid_request_error"
	if r.Unavailable {
		kind = "api_error"
	}
	return `{"type":"error","error":{"type":"` + kind + `","message":` + jsondoc.Quote(r.Message) + `},"request_id":null}`
}
