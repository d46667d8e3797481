// Package wire defines what a protocol is: it recognises its exchanges, points
// out the texts in their bodies, and words refusals in its own way. Each protocol
// is a package below this one and knows no detector.
package wire

import (
	"net/http"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Protocol judges a request by its head. It returns false for one that cannot be
// its own.
type Protocol func(*Head) (Claim, bool)

// Claim is a protocol's bid for an exchange.
type Claim struct {
	Codec Codec
	// Named says that the path or the headers point to this protocol. Then the
	// look at the body is not cut short, and a body that is not JSON is malformed.
	Named bool
	// Recognise settles the claim from the start of the body. It is nil if the
	// head is proof enough.
	Recognise func(*jsondoc.Outline) Recognition
	// HeadParts are texts in the headers. They are judged first if the headers
	// must leave before the body has been read.
	HeadParts func() []Part
	// IgnoreReply says that a successful reply holds no text, as with embeddings.
	IgnoreReply bool
}

// Recognition is a protocol's answer to "is this body yours?".
type Recognition int

// The answers. Undecided becomes No when the body has nothing more to show.
const (
	Undecided Recognition = iota
	Yes
	No
)

// HasMember recognises an object that has any of the names at its top level.
// Case is ignored here so that the codec gets to refuse a case variant.
func HasMember(names ...string) func(*jsondoc.Outline) Recognition {
	return func(o *jsondoc.Outline) Recognition {
		if o.IsArray() {
			return No
		}
		for member := range o.Members() {
			for _, name := range names {
				if strings.EqualFold(member, name) {
					return Yes
				}
			}
		}
		return Undecided
	}
}

// Both recognises a body that first and second do.
func Both(first, second func(*jsondoc.Outline) Recognition) func(*jsondoc.Outline) Recognition {
	return func(o *jsondoc.Outline) Recognition {
		if answer := first(o); answer != Yes {
			return answer
		}
		return second(o)
	}
}

// Codec reads the bodies of one exchange. It must not keep a Value, or bytes of
// one, past the call that gave it.
type Codec interface {
	// API names the protocol to Rego and in metrics.
	API() string
	// Request returns the messages of a request body: one, or those of a batch.
	Request(root jsondoc.Value) []Message
	// Response is the same for a JSON reply of any status.
	Response(root jsondoc.Value) []Message
	// Stream returns a reader for a streamed reply, or nil if a reply of this
	// media type is a single document.
	Stream(mediaType string) Stream
	// Refuse returns the reply that answers the whole exchange with a refusal.
	// start is the start of the request body if Request has not seen it.
	Refuse(r Refusal, start *jsondoc.Outline) Reply
}

// Refusal is what a client is told in place of an answer.
type Refusal struct {
	// Message is one line for people. It holds no inspected text.
	Message string
	// Unavailable means that no decision was reached, so a retry may succeed.
	Unavailable bool
}

// Status is the HTTP status of an LLM API's refusal. A block is a 400 because
// applications read 403 as bad credentials.
func (r Refusal) Status() int {
	if r.Unavailable {
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}

// Reply returns an LLM API's refusal with the given JSON body.
func (r Refusal) Reply(body string) Reply {
	header := Header{{"content-type", "application/json"}}
	if !r.Unavailable {
		header = append(header, Field{"x-should-retry", "false"})
	}
	return Reply{Status: r.Status(), Header: header, Body: []byte(body)}
}

// Reply is a whole HTTP response of our own.
type Reply struct {
	Status int
	Header Header
	Body   []byte
}
