package mcp

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// Our error codes lie outside the range that JSON-RPC and MCP reserve, where
// clients give some codes a meaning of their own.
const (
	codeBlocked        = -31001
	codeUnavailable    = -31002
	codeHeaderMismatch = -32020
)

// Refuse answers with a 200 wherever it can name the request: 401 and 403 can
// start OAuth, 404 means a lost session, and other errors may end the connection.
// For that reason too, a notification is acknowledged and dropped.
func (c *codec) Refuse(r wire.Refusal, start *jsondoc.Outline) wire.Reply {
	if len(c.requests) == 0 && c.notifies && !c.mismatch {
		return wire.Reply{Status: http.StatusAccepted}
	}
	if len(c.requests) == 0 && !start.IsArray() {
		c.guessRequest(start)
	}
	reply := wire.Reply{Status: http.StatusOK, Header: wire.Header{{Name: "content-type", Value: "application/json"}}}
	responses := c.refusals(r, false)
	if c.mismatch || len(responses) == 0 {
		reply.Status = r.Status()
	}
	switch {
	case len(responses) == 0:
		reply.Body = []byte(errorResponse("null", codeOf(r), r.Message))
	case c.batch:
		reply.Body = []byte("[" + strings.Join(responses, ",") + "]")
	default:
		reply.Body = []byte(responses[0])
	}
	return reply
}

// guessRequest finds what it can of a request that was too large or broken to read.
func (c *codec) guessRequest(start *jsondoc.Outline) {
	var r request
	for name, value := range start.Members() {
		switch {
		case name == "id" && string(value) != "null":
			r.id = string(value)
		case name == "method":
			r.method = strings.Trim(string(value), `"`)
		}
	}
	if r.id != "" {
		c.requests = append(c.requests, r)
	}
}

// refusals returns a response for each request, or for those not yet answered.
func (c *codec) refusals(refusal wire.Refusal, onlyOpen bool) []string {
	var responses []string
	for i := range c.requests {
		switch r := &c.requests[i]; {
		case onlyOpen && r.answered:
		case c.mismatch:
			responses = append(responses, errorResponse(r.id, codeHeaderMismatch, refusal.Message))
		default:
			responses = append(responses, refusalResponse(r.id, refusal, r.expectsToolResult(), c.isStateless()))
		}
	}
	return responses
}

// refusalResponse is a tool's error, which the model gets to read, or else a
// JSON-RPC error. typed adds the resultType of the stateless revision.
func refusalResponse(id string, r wire.Refusal, asToolResult, typed bool) string {
	if !asToolResult {
		return errorResponse(id, codeOf(r), r.Message)
	}
	return `{"jsonrpc":"2.0","id":` + id + `,"result":` + toolError(r, typed) + `}`
}

func toolError(r wire.Refusal, typed bool) string {
	result := `{"content":[{"type":"text","text":` + jsondoc.Quote(r.Message) + `}],"isError":true`
	if typed {
		result += `,"resultType":"complete"`
	}
	return result + `}`
}

// refusedTask stands in for the notice that a task has ended, which a client may be
// waiting for. It keeps only members that cannot hold what was refused.
func (c *codec) refusedTask(params jsondoc.Value, r wire.Refusal) string {
	const subscriptionKey = "io.modelcontextprotocol/subscriptionId"
	members := []string{`"taskId":` + jsondoc.Quote(params.Get("taskId").Text())}
	for _, name := range []string{"createdAt", "lastUpdatedAt", "ttlMs", "pollIntervalMs"} {
		value := params.Get(name)
		if _, err := time.Parse(time.RFC3339, value.Text()); err == nil || value.Kind() == jsondoc.Number || value.Kind() == jsondoc.Null {
			members = append(members, `"`+name+`":`+string(value.Raw()))
		}
	}
	kept := strings.Join(members, ",")
	subscription := params.Get("_meta").Get(subscriptionKey)
	if _, asked := c.byID[idKey(subscription)]; asked && subscription.Exists() {
		kept += `,"_meta":{"` + subscriptionKey + `":` + string(subscription.Raw()) + `}`
	}
	return `{"jsonrpc":"2.0","method":"notifications/tasks","params":{` + kept + `,"status":"completed","result":` + toolError(r, true) + `}}`
}

func errorResponse(id string, code int, message string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"error":{"code":` + strconv.Itoa(code) + `,"message":` + jsondoc.Quote(message) + `}}`
}

func codeOf(r wire.Refusal) int {
	if r.Unavailable {
		return codeUnavailable
	}
	return codeBlocked
}

// doomedRequest stands in for a server's request. The client answers that it has
// no such method, so the server does not wait for ever.
func doomedRequest(id string, r wire.Refusal) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"shieldmesh/refused","params":{"message":` + jsondoc.Quote(r.Message) + `}}`
}

// doomedCall stands in for a client's request over HTTP+SSE, where only the server
// can answer. It calls a tool that is named by the refusal, so the server reports
// an unknown tool, in those words, on the client's stream.
func doomedCall(id string, r wire.Refusal) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":` + jsondoc.Quote(r.Message) + `,"arguments":{}}}`
}
