package mcp_test

import (
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
)

func at(path string, e gt.Exchange) gt.Exchange {
	e.Path = path
	return e
}

func TestRecognition(t *testing.T) {
	// Everything that is taken for MCP is refused.
	g := newGuard(t, "mcp: {requirePins: true}")
	plain := func(path, request string) gt.Exchange { return at(path, mt.Post(request, `{}`, "accept", "*/*")) }
	metadata := gt.Exchange{Method: "GET", Path: "/.well-known/oauth-protected-resource/mcp", Response: `{"resource":"r"}`}
	for name, c := range map[string]struct {
		e     gt.Exchange
		isMCP bool
	}{
		"path":            {plain("/a/MCP/", mt.Request("ping", `{}`)), true},
		"accept":          {at("/rpc", mt.Post(mt.Request("ping", `{}`), `{}`)), true},
		"header":          {at("/rpc", mt.Post(mt.Request("ping", `{}`), `{}`, "accept", "*/*", "mcp-session-id", "s1")), true},
		"method":          {plain("/rpc", call), true},
		"method last":     {plain("/rpc", `{"params":{"name":"a"},"id":1,"method":"tools\/call"}`), true},
		"batch":           {plain("/rpc", batch(call)), true},
		"byte order mark": {plain("/mcp", "\ufeff\r\n"+call), true},
		"stream":          {mt.Listen("/sse", ""), true},
		"stream's shape":  {mt.Listen("/events", mt.Events(clean)), true},
		"other JSON-RPC":  {plain("/rpc", mt.Request("eth_call", `[]`)), false},
		"other JSON":      {plain("/mcp", `{"name":"a"}`), false},
		"other stream":    {mt.Listen("/events", mt.Events(`{"price":1}`, gt.Injection)), false},
		"OAuth metadata":  {metadata, false},
	} {
		t.Run(name, func(t *testing.T) {
			if c.isMCP {
				mt.Want(t, g, c.e, decision.Block, "pin/unpinned_server")
			} else {
				mt.Want(t, g, c.e, decision.Allow)
			}
		})
	}
}

// wantOrigin checks the method and the tool of the last decision on e.
func wantOrigin(t *testing.T, g *gt.Guard, e gt.Exchange, want string) {
	t.Helper()
	records := g.Do(e).Records
	if last := records[len(records)-1]; last.Phase != "response" || last.Method+" "+last.Tool != want {
		t.Errorf("got %s %q %q, want %q", last.Phase, last.Method, last.Tool, want)
	}
}

func TestResultOnAnotherStreamFindsItsRequest(t *testing.T) {
	g := newGuard(t, "")
	g.Do(mt.Stream(call, "id: 1\ndata: \n\n", "mcp-session-id", "s1"))
	wantOrigin(t, g, mt.Listen("/mcp", mt.Events(clean), "mcp-session-id", "s1"), "tools/call a")
	wantOrigin(t, g, mt.Listen("/mcp", mt.Events(clean), "mcp-session-id", "s2"), " ")
	wantOrigin(t, g, mt.Listen("/mcp", mt.Events(withID(clean, "8")), "mcp-session-id", "s1"), " ")

	g.Do(at("/messages?session_id=s3", mt.Post(call, "", "accept", "*/*")))
	wantOrigin(t, g, mt.Listen("/sse", "event: endpoint\ndata: /messages?session_id=s3\n\n"+mt.Events(clean)), "tools/call a")
}

func TestTaskKeepsItsTool(t *testing.T) {
	g := newGuard(t, "")
	g.Do(mt.Ask("tools/call", `{"name":"a","task":{}}`, `{"task":{"taskId":"t1"}}`))
	g.Do(mt.Call("b", `{}`, `{"resultType":"task","taskId":"t2"}`))
	finished := `{"taskId":"t2","result":` + mt.Text(harmless) + `}`
	wantOrigin(t, g, mt.Ask("tasks/result", `{"taskId":"t1"}`, mt.Text(harmless)), "tasks/result a")
	wantOrigin(t, g, mt.Ask("tasks/get", `{"taskId":"t2"}`, finished), "tasks/get b")
	wantOrigin(t, g, mt.Listen("/mcp", mt.Events(mt.Notification("notifications/tasks", finished))), "notifications/tasks b")
	wantOrigin(t, g, mt.Ask("tasks/result", `{"taskId":"t3"}`, mt.Text(harmless)), "tasks/result ")
	mt.WantReply(t, g, mt.Ask("tasks/result", `{"taskId":"t3"}`, mt.Text(gt.Injection)), mt.ToolError)
}

func TestRefusedLegacyCallGoesToAnUnknownTool(t *testing.T) {
	r := newGuard(t, "").Do(at("/messages?sessionId=s1", mt.Post(leak, "", "accept", "*/*")))
	if want := mt.Request("tools/call", `{"name":"BLOCKED","arguments":{}}`); mt.Shorten(r.Request) != want {
		t.Errorf("the server got %q", r.Request)
	}
}
