// Package responses reads OpenAI's Responses API.
package responses

import (
	"net/http"
	"path"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/openai"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

var (
	bodyClaim  = wire.Claim{Codec: codec{}, Named: true, Recognise: isResponsesRequest}
	countClaim = wire.Claim{Codec: codec{}, Named: true, Recognise: isResponsesRequest, IgnoreReply: true}
	headClaim  = wire.Claim{Codec: codec{}, Named: true}
)

// Claim is the [wire.Protocol] of this package. It also claims OpenAI's
// WebSockets, so that they do not pass unnoticed.
func Claim(h *wire.Head) (wire.Claim, bool) {
	switch {
	case h.IsUpgrade():
		return headClaim, h.EndsWith("/responses", "/realtime", "/realtime/translations", "/live/sessions")
	case h.Method == http.MethodGet && isStored(h.Route):
		return headClaim, true
	case h.Method == http.MethodPost && h.EndsWith("/cancel"):
		return headClaim, isStored(strings.TrimSuffix(h.Route, "/cancel"))
	case !h.HasBody:
		return wire.Claim{}, false
	case h.EndsWith("/responses/input_tokens"):
		return countClaim, true
	default:
		return bodyClaim, h.EndsWith("/responses", "/responses/compact")
	}
}

// isStored reports whether a route is that of one stored response.
func isStored(route string) bool {
	parent, id := path.Split(route)
	return strings.HasSuffix(parent, "/responses/") && strings.HasPrefix(id, "resp_")
}

// isResponsesRequest tells a request from, say, the answers to a survey. No one
// member is required: a stored prompt stands in for the model and the input.
func isResponsesRequest(o *jsondoc.Outline) wire.Recognition {
	if answer := hasOwnMember(o); answer != wire.Undecided {
		return answer
	}
	for name, scalar := range o.Members() {
		if strings.EqualFold(name, "prompt") && scalar == nil {
			return wire.Yes
		}
	}
	if hasModel(o) != wire.Yes {
		return wire.Undecided
	}
	return hasContext(o)
}

var (
	hasOwnMember = wire.HasMember("input", "previous_response_id")
	hasModel     = wire.HasMember("model")
	hasContext   = wire.HasMember("instructions", "conversation", "tools")
)

type codec struct{}

func (codec) API() string { return "openai-responses" }

func (codec) Request(root jsondoc.Value) []wire.Message {
	messages := []wire.Message{{Model: root.Get("model").Text()}}
	r := reader{Message: &messages[0]}
	r.request(root)
	return messages
}

func (codec) Response(root jsondoc.Value) []wire.Message {
	messages := make([]wire.Message, 1)
	r := reader{Message: &messages[0], reply: true}
	group := 0
	for item := range root.Get("output").Each() {
		r.item(group, item)
		if call, ok := callOf(item); ok {
			r.Calls = append(r.Calls, call)
		}
		group++
	}
	r.replyRest(root)
	return messages
}

func (codec) Stream(mediaType string) wire.Stream {
	if mediaType != sse.MediaType {
		return nil
	}
	return &stream{read: reader{reply: true}}
}

func (codec) Refuse(r wire.Refusal, _ *jsondoc.Outline) wire.Reply { return openai.Refuse(r) }
