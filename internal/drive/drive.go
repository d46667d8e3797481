// Package drive takes a raw exchange through a guard in memory, the way that a
// proxy would.
package drive

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// Exchange is what the client sends and what the upstream would answer.
type Exchange struct {
	Transport guard.Transport
	// Method defaults to POST, and the header's content-type to JSON.
	Method, Path string
	Header       wire.Header
	Request      string

	// Status is 0 if no response comes. ContentType defaults to JSON.
	Status         int
	ContentType    string
	ResponseHeader wire.Header
	Response       string

	// Truncated says that the last body went on. It is then not taken for malformed.
	Truncated bool
	// Split returns the size of the next piece of a body. Without it, each is one piece.
	Split func() int
}

// Result is what came out on both sides.
type Result struct {
	// Forwarded says whether the request got through, as Request with RequestEdits.
	Forwarded    bool
	Request      string
	RequestEdits wire.Header

	// Header is that of our own reply, or else the edits to the upstream's.
	Status   int
	Header   wire.Header
	Response string
	// Pieces holds what left after each piece of the upstream's body.
	Pieces []string

	Records []*decision.Record
}

// Findings returns "type/kind@surface" for each finding that was recorded.
func (r *Result) Findings() []string {
	var names []string
	for _, record := range r.Records {
		for _, p := range record.Policies {
			for _, f := range p.Findings {
				names = append(names, f.Type+"/"+f.Kind+"@"+f.Surface)
			}
		}
	}
	return names
}

// Action returns the strongest action that was taken.
func (r *Result) Action() decision.Action {
	action := decision.Allow
	for _, record := range r.Records {
		action = decision.Stronger(action, record.Action)
	}
	return action
}

// Uninspected is the outcome of an exchange that went by with no decision.
const Uninspected decision.Action = "uninspected"

// Outcome is like [Result.Action], but [Uninspected] if nothing was decided.
func (r *Result) Outcome() decision.Action {
	if len(r.Records) == 0 {
		return Uninspected
	}
	return r.Action()
}

// Audited returns the strongest action of the policies that only audited.
func (r *Result) Audited() decision.Action {
	action := decision.Allow
	for _, record := range r.Records {
		action = decision.Stronger(action, record.Audited())
	}
	return action
}

// Rules returns the rules that fired in any policy, sorted.
func (r *Result) Rules() []string {
	var rules []string
	for _, record := range r.Records {
		for _, p := range record.Policies {
			for _, reason := range p.Reasons {
				rules = append(rules, reason.Rule)
			}
		}
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// Run takes e through engine. It sets the transport's Decided.
func Run(engine *guard.Engine, e *Exchange) *Result {
	r, transport := &Result{Status: e.Status}, e.Transport
	transport.Decided = func(record *decision.Record) { r.Records = append(r.Records, record) }
	x := engine.Begin(transport)
	defer x.Close()

	header := slices.Clone(e.Header)
	if header.Get("content-type") == "" && e.Request != "" {
		header = append(header, wire.Field{Name: "content-type", Value: "application/json"})
	}
	head := wire.NewHead(cmp.Or(e.Method, http.MethodPost), e.Path, header, e.Request != "")
	lacksResponse := e.Truncated && e.Response == ""
	pieces, edits, reply := e.send(x.RequestHeaders(head), x.RequestBody, e.Request, lacksResponse)
	r.Request, r.RequestEdits = strings.Join(pieces, ""), edits
	if r.Forwarded = reply == nil; r.Forwarded && e.Status != 0 && !lacksResponse {
		header = append(slices.Clone(e.ResponseHeader), wire.Field{Name: "content-type", Value: cmp.Or(e.ContentType, "application/json")})
		r.Pieces, r.Header, reply = e.send(x.ResponseHeaders(e.Status, header, e.Response == ""), x.ResponseBody, e.Response, e.Truncated)
		r.Response = strings.Join(r.Pieces, "")
	}
	if reply != nil {
		r.Status, r.Header, r.Response = reply.Status, reply.Header, string(reply.Body)
	}
	return r
}

func (e *Exchange) send(step guard.Step, write func([]byte, bool) guard.Step, body string, mayGoOn bool) (pieces []string, edits wire.Header, reply *wire.Reply) {
	ends := !mayGoOn || json.Valid([]byte(body))
	for {
		if step.Head != nil {
			edits = step.Head.Fields
		}
		if body == "" || step.End || step.Reply != nil {
			return pieces, edits, step.Reply
		}
		size := len(body)
		if e.Split != nil {
			size = min(max(e.Split(), 1), size)
		}
		step = write([]byte(body[:size]), ends && size == len(body))
		body, pieces = body[size:], append(pieces, string(step.Body))
	}
}

// pieceBytes is the size in which a recorded body is fed, about as Envoy reads it.
const pieceBytes = 16 << 10

func fromRecording(e *recording.Exchange) *Exchange {
	response := headerOf(e.ResponseHeaders)
	return &Exchange{
		Transport: guard.Transport{Destination: e.Host, Principal: e.Workload.Principal},
		Method:    e.Method, Path: e.Path, Request: e.Request + string(e.RequestBase64),
		Header: append(without(headerOf(e.Headers), ":authority"), wire.Field{Name: ":authority", Value: e.Host}),
		Status: e.Status, ContentType: cmp.Or(e.ContentType, response.Get("content-type")),
		ResponseHeader: without(response, "content-type"), Response: e.Response + string(e.ResponseBase64),
		Truncated: e.Truncated, Split: func() int { return pieceBytes },
	}
}

func headerOf(fields map[string]string) wire.Header {
	var header wire.Header
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		header = append(header, wire.Field{Name: strings.ToLower(name), Value: fields[name]})
	}
	return header
}

func without(header wire.Header, name string) wire.Header {
	return slices.DeleteFunc(header, func(f wire.Field) bool { return f.Name == name })
}
