// Package bedrock reads Amazon Bedrock's runtime: the Converse API, and
// InvokeModel where its body is Anthropic's.
package bedrock

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/anthropic"
)

var (
	isConverseRequest  = wire.HasMember("messages", "system", "promptVariables")
	isAnthropicRequest = wire.HasMember("anthropic_version")
)

// Claim is the [wire.Protocol] of this package.
func Claim(h *wire.Head) (wire.Claim, bool) {
	o := operation{streamed: h.EndsWith("/converse-stream", "/invoke-with-response-stream")}
	if !h.HasBody || !o.streamed && !h.EndsWith("/converse", "/invoke") {
		return wire.Claim{}, false
	}
	if o.model = modelOf(h.Path); o.model == "" {
		return wire.Claim{}, false
	}
	if h.EndsWith("/converse", "/converse-stream") {
		return wire.Claim{Codec: converseCodec{o}, Named: true, Recognise: isConverseRequest}, true
	}
	// It is named whatever the model, since an ARN hides the make, and the version may come last.
	return wire.Claim{Codec: invokeCodec{o, anthropic.NewCodec()}, Named: true, Recognise: isAnthropicRequest}, true
}

// modelOf returns the ID in …/model/ID/operation. A decoded ARN has slashes of its own.
func modelOf(path string) string {
	segments := strings.Split(path, "/")
	segments = segments[:len(segments)-1]
	for i, segment := range slices.Backward(segments[:max(len(segments)-1, 0)]) {
		if strings.EqualFold(segment, "model") {
			return strings.Join(segments[i+1:], "/")
		}
	}
	return ""
}

// operation is what the path says, and what the two codecs share.
type operation struct {
	model    string
	streamed bool
}

// isEventStream does not insist on the label, which neither SDKs check nor all gateways keep.
func (o operation) isEventStream(mediaType string) bool {
	return mediaType == eventStreamType || o.streamed && mediaType != "application/json"
}

func (operation) Refuse(r wire.Refusal, _ *jsondoc.Outline) wire.Reply {
	kind := "ValidationException"
	if r.Unavailable {
		kind = "ServiceUnavailableException"
	}
	reply := r.Reply(errorBody(r))
	reply.Header = append(reply.Header, wire.Field{Name: "x-amzn-errortype", Value: kind})
	return reply
}

func errorBody(r wire.Refusal) string { return `{"message":` + jsondoc.Quote(r.Message) + `}` }

type converseCodec struct{ operation }

func (converseCodec) API() string { return "bedrock" }

func (c converseCodec) Request(root jsondoc.Value) []wire.Message {
	messages := []wire.Message{{Model: c.model}}
	r := reader{Message: &messages[0]}
	r.request(root)
	return messages
}

func (converseCodec) Response(root jsondoc.Value) []wire.Message {
	messages := make([]wire.Message, 1)
	r := reader{Message: &messages[0]}
	r.response(root)
	return messages
}

func (c converseCodec) Stream(mediaType string) wire.Stream {
	if !c.isEventStream(mediaType) {
		return nil
	}
	return &converseStream{signs: maySignReasoning(c.model)}
}
