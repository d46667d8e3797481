// Package gemini reads Google's Gemini API, which Vertex AI serves too. Its
// servers take every key in camelCase and in snake_case, and a lone value
// wherever a list is due.
package gemini

import (
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

var recognise = wire.HasMember(spellings(
	"contents", "content", "requests", "systemInstruction", "tools", "generateContentRequest", "cachedContent",
	"continuationToken",
)...)

// Claim is the [wire.Protocol] of this package.
func Claim(h *wire.Head) (wire.Claim, bool) {
	var c codec
	ignoreReply := false
	switch {
	case h.IsUpgrade():
		return wire.Claim{Codec: c, Named: true}, strings.Contains(h.Route, "bidigenerate")
	case !h.HasBody:
		return wire.Claim{}, false
	case h.EndsWith(":generatecontent"):
	case h.EndsWith(":streamgeneratecontent"):
		c.streamsArray = !strings.Contains(h.Query, "alt=sse")
	case h.EndsWith(":counttokens", ":embedcontent", ":batchembedcontents", "/cachedcontents"):
		ignoreReply = true
	default:
		return wire.Claim{}, false
	}
	if resource := lastSegment(h.Path); strings.Contains(resource, ":") {
		c.model = resource[:strings.LastIndexByte(resource, ':')]
	}
	return wire.Claim{Codec: c, Named: true, Recognise: recognise, IgnoreReply: ignoreReply}, true
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

type codec struct {
	// model is empty if the path names none.
	model string
	// streamsArray says that the reply is a JSON array that arrives bit by bit.
	streamsArray bool
}

func (codec) API() string { return "gemini" }

func (c codec) Request(root jsondoc.Value) []wire.Message {
	messages := []wire.Message{{Model: c.model}}
	if c.model == "" {
		messages[0].Model = lastSegment(root.Get("model").Text())
	}
	readRequest(&messages[0], root)
	messages[0].Outline = func() []wire.Entry { return outline(root) }
	return messages
}

func (codec) Response(root jsondoc.Value) []wire.Message {
	messages := make([]wire.Message, 1)
	readResponse(&messages[0], root)
	return messages
}

func (c codec) Stream(mediaType string) wire.Stream {
	switch {
	case mediaType == sse.MediaType:
		return new(eventStream)
	case c.streamsArray:
		return new(arrayStream)
	default:
		return nil
	}
}

func (codec) Refuse(r wire.Refusal, _ *jsondoc.Outline) wire.Reply { return r.Reply(errorBody(r)) }

func errorBody(r wire.Refusal) string {
	status := "INVALID_ARGUMENT"
	if r.Unavailable {
		status = "UNAVAILABLE"
	}
	return `{"error":{"code":` + strconv.Itoa(r.Status()) + `,"message":` + jsondoc.Quote(r.Message) + `,"status":"` + status + `"}}`
}
