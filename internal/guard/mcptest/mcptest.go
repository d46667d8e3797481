// Package mcptest builds MCP exchanges for [guardtest], and checks their outcomes.
package mcptest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// Request returns a request whose ID is 7.
func Request(method, params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"` + method + `","params":` + params + `}`
}

// Notification returns a notification.
func Notification(method, params string) string {
	return `{"jsonrpc":"2.0","method":"` + method + `","params":` + params + `}`
}

// Response returns the response to a [Request].
func Response(result string) string { return `{"jsonrpc":"2.0","id":7,"result":` + result + `}` }

// Text returns a tool's result with one block of text.
func Text(text string) string {
	return `{"content":[{"type":"text","text":` + jsondoc.Quote(text) + `}]}`
}

// Tool returns a tool's definition. Each of members is added to it.
func Tool(name, description string, members ...string) string {
	return `{` + strings.Join(append([]string{`"name":` + jsondoc.Quote(name), `"description":` + jsondoc.Quote(description)}, members...), ",") + `}`
}

// Tools returns the result of tools/list.
func Tools(tools ...string) string { return `{"tools":[` + strings.Join(tools, ",") + `]}` }

// Events returns a stream of the messages.
func Events(messages ...string) string {
	var b strings.Builder
	for _, message := range messages {
		b.WriteString("event: message\ndata: " + message + "\n\n")
	}
	return b.String()
}

// Post returns an exchange with /mcp whose reply is JSON. header holds names and values.
func Post(request, response string, header ...string) guardtest.Exchange {
	e := guardtest.Exchange{Path: "/mcp", Request: request, Response: response}
	for pair := range slices.Chunk(header, 2) {
		e.Header = append(e.Header, wire.Field{Name: pair[0], Value: pair[1]})
	}
	if e.Header.Get("accept") == "" {
		e.Header = append(e.Header, wire.Field{Name: "accept", Value: "application/json, " + sse.MediaType})
	}
	return e
}

// Stream is like [Post], for a reply that is an event stream.
func Stream(request, events string, header ...string) guardtest.Exchange {
	e := Post(request, events, header...)
	e.ContentType = sse.MediaType
	return e
}

// Listen returns a GET that is answered with events.
func Listen(path, events string, header ...string) guardtest.Exchange {
	e := Stream("", events, append(header, "accept", sse.MediaType)...)
	e.Method, e.Path = "GET", path
	return e
}

// Ask returns the exchange of one request and its result.
func Ask(method, params, result string, header ...string) guardtest.Exchange {
	return Post(Request(method, params), Response(result), header...)
}

// Call returns a call of a tool, and its result.
func Call(tool, arguments, result string, header ...string) guardtest.Exchange {
	return Ask("tools/call", `{"name":`+jsondoc.Quote(tool)+`,"arguments":`+arguments+`}`, result, header...)
}

// List returns a listing of the tools.
func List(tools ...string) guardtest.Exchange { return Ask("tools/list", `{}`, Tools(tools...)) }

// Want runs e, and checks the action and that each of findings starts one that was
// recorded. Less than a redaction must change nothing.
func Want(tb testing.TB, g *guardtest.Guard, e guardtest.Exchange, action decision.Action, findings ...string) *guardtest.Result {
	tb.Helper()
	r := g.In(tb).Do(e)
	if r.Action() != action {
		tb.Errorf("action %s, want %s; findings %q, reply %.400q", r.Action(), action, r.Findings(), r.Response)
	} else if (action == decision.Allow || action == decision.Warn) && (r.Request != e.Request || r.Response != e.Response) {
		tb.Errorf("the bytes changed:\nrequest %.400q\nreply   %.400q", r.Request, r.Response)
	}
	for _, want := range findings {
		if !slices.ContainsFunc(r.Findings(), func(f string) bool { return strings.HasPrefix(f, want) }) {
			tb.Errorf("findings %q, want %s", r.Findings(), want)
		}
	}
	return r
}

// WantReply runs e, and checks that the client gets want.
func WantReply(tb testing.TB, g *guardtest.Guard, e guardtest.Exchange, want string) *guardtest.Result {
	tb.Helper()
	r := g.In(tb).Do(e)
	if got := Shorten(r.Response); got != want {
		tb.Errorf("findings %q\n got %.900q\nwant %.900q", r.Findings(), got, want)
	}
	return r
}

// Shorten replaces the message of each refusal with BLOCKED.
func Shorten(body string) string { return refusalMessage.ReplaceAllString(body, "BLOCKED") }

var refusalMessage = regexp.MustCompile(`Blocked by ShieldMesh: .*? \(decision [0-9a-f]+\)`)

// The refusals of a [Request], as [Shorten] leaves them.
const (
	ToolError = `{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":"BLOCKED"}],"isError":true}}`
	RPCError  = `{"jsonrpc":"2.0","id":7,"error":{"code":-31001,"message":"BLOCKED"}}`
)
