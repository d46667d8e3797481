// Package recording defines raw exchanges as JSON lines: what the filter captures,
// and what shieldctl replays. They hold everything that was said, unmasked.
package recording

import (
	"time"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// Exchange is a request and its response, as their senders wrote them. A body is
// in its text field if it is UTF-8, and else in base64.
type Exchange struct {
	Time time.Time `json:"time,omitzero"`
	// ID is that of the exchange's decisions.
	ID string `json:"id,omitempty"`
	// Source says where a recording came from, for people.
	Source   string          `json:"source,omitempty"`
	Workload policy.Workload `json:"workload,omitzero"`
	// API is a note. The protocol is recognised from the request.
	API    string `json:"api,omitempty"`
	Host   string `json:"host"`
	Method string `json:"method"`
	Path   string `json:"path"`
	// Headers and ResponseHeaders, by lower-case name, are those needed to read
	// the bodies, such as content-encoding.
	Headers       map[string]string `json:"headers,omitempty"`
	Request       string            `json:"request,omitempty"`
	RequestBase64 []byte            `json:"request_b64,omitempty"`

	// Status is 0 if no response came, as after a blocked request.
	Status          int               `json:"status,omitempty"`
	ContentType     string            `json:"content_type,omitempty"`
	ResponseHeaders map[string]string `json:"response_headers,omitempty"`
	Response        string            `json:"response,omitempty"`
	ResponseBase64  []byte            `json:"response_b64,omitempty"`
	// Truncated says that a body went on beyond what was recorded.
	Truncated bool `json:"truncated,omitempty"`
}

// RequestBody returns the request's bytes.
func (e *Exchange) RequestBody() []byte { return append([]byte(e.Request), e.RequestBase64...) }

// ResponseBody returns the response's bytes.
func (e *Exchange) ResponseBody() []byte { return append([]byte(e.Response), e.ResponseBase64...) }

// SetBodies stores each body in the field that suits it.
func (e *Exchange) SetBodies(request, response []byte) {
	e.Request, e.RequestBase64 = textOrBytes(request)
	e.Response, e.ResponseBase64 = textOrBytes(response)
}

func textOrBytes(body []byte) (string, []byte) {
	if utf8.Valid(body) {
		return string(body), nil
	}
	return "", body
}
