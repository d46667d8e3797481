package mcp_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
)

var (
	call     = mt.Request("tools/call", `{"name":"a"}`)
	leak     = mt.Request("tools/call", fill(`{"name":"a","arguments":{"k":$}}`, gt.Secret))
	clean    = mt.Response(mt.Text(harmless))
	injected = mt.Response(mt.Text(gt.Injection))
	progress = mt.Notification("notifications/progress", `{"progressToken":1,"message":$}`)
)

func withID(message, id string) string { return strings.Replace(message, `"id":7`, `"id":`+id, 1) }

func batch(messages ...string) string { return "[" + strings.Join(messages, ",") + "]" }

func TestRefusalsOfRequests(t *testing.T) {
	nameless := withID(mt.RPCError, "null")
	notification := mt.Notification("notifications/cancelled", `{"requestId":1}`)
	for name, c := range map[string]struct {
		request string
		status  int
		reply   string
	}{
		"call":             {leak, 200, mt.ToolError},
		"string ID":        {withID(leak, `"\u0037"`), 200, withID(mt.ToolError, `"\u0037"`)},
		"large ID":         {withID(leak, "12345678901234567890"), 200, withID(mt.ToolError, "12345678901234567890")},
		"call as a task":   {strings.Replace(leak, `"name"`, `"task":{},"name"`, 1), 200, mt.RPCError},
		"other method":     {mt.Request("resources/read", fill(`{"uri":$}`, gt.Secret)), 200, mt.RPCError},
		"notification":     {fill(progress, gt.Secret), 202, ""},
		"batch":            {batch(withID(mt.Request("ping", `{}`), "8"), notification, leak), 200, batch(withID(mt.RPCError, "8"), mt.ToolError)},
		"cut short":        {call[:len(call)-4], 200, mt.ToolError},
		"repeated key":     {mt.Request("tools/call", `{"name":"a","name":"b"}`), 200, mt.ToolError},
		"key in two cases": {mt.Request("tools/call", `{"name":"a","Name":"b"}`), 200, mt.ToolError},
		"too deep":         {mt.Request("tools/call", strings.Repeat("[", 5000)+strings.Repeat("]", 5000)), 200, mt.ToolError},
		"no ID to be read": {`{"method":"tools/call","params":{]`, 400, nameless},
	} {
		t.Run(name, func(t *testing.T) {
			r := mt.WantReply(t, newGuard(t, ""), mt.Post(c.request, clean), c.reply)
			if r.Forwarded || r.Status != c.status || r.Header.Get(guard.DecisionHeader) == "" {
				t.Errorf("forwarded: %t, status %d, header %v", r.Forwarded, r.Status, r.Header)
			}
		})
	}
}

func TestRefusalsOfReplies(t *testing.T) {
	typed := strings.Replace(mt.ToolError, "true", `true,"resultType":"complete"`, 1)
	sampling := mt.Request("sampling/createMessage", fill(`{"systemPrompt":$}`, gt.Injection))
	ambiguous := mt.Response(`{"content":[],"Content":[]}`)
	two := batch(call, withID(call, "8"))
	for name, c := range map[string]struct {
		e     gt.Exchange
		reply string
	}{
		"result":    {mt.Post(call, injected), mt.ToolError},
		"stateless": {mt.Post(call, injected, "mcp-protocol-version", "2026-07-28"), typed},
		"resource":  {mt.Ask("resources/read", `{}`, fill(`{"contents":[{"text":$}]}`, gt.Injection)), mt.RPCError},
		"request for input": {
			mt.Post(call, fill(fromServer["round-trip elicitation"], gt.Injection)), typed,
		},
		"one of a batch": {mt.Post(two, batch(withID(clean, "8"), injected)), batch(withID(clean, "8"), mt.ToolError)},
		"batch in an event": {
			mt.Stream(two, mt.Events(batch(fill(progress, gt.Injection), injected, withID(clean, "8")))),
			mt.Events(batch(mt.ToolError, withID(clean, "8"))),
		},
		"notification keeps its event ID": {
			mt.Stream(call, "id: 4\n"+mt.Events(fill(progress, gt.Injection), clean)), "id: 4\n\n" + mt.Events(clean),
		},
		"server's request": {
			mt.Stream(call, mt.Events(sampling, clean)), mt.Events(mt.Request("shieldmesh/refused", `{"message":"BLOCKED"}`), clean),
		},
		"replay by shape": {
			mt.Listen("/mcp", "id: 5\r\nretry: 10\r\ndata: "+injected+"\r\n\r\n", "last-event-id", "4"),
			"id: 5\r\nretry: 10\r\ndata: " + mt.ToolError + "\r\n\r\n",
		},
		"other replay":        {mt.Listen("/mcp", mt.Events(fill(fromServer["resource text"], gt.Injection))), mt.Events(mt.RPCError)},
		"priming event":       {mt.Stream(call, "id: 1\ndata: \n\n"+mt.Events(injected)), "id: 1\ndata: \n\n" + mt.Events(mt.ToolError)},
		"malformed body":      {mt.Post(call, clean[:30]), mt.ToolError},
		"malformed event":     {mt.Stream(call, mt.Events(clean[:30])), mt.Events(mt.ToolError)},
		"ambiguous event":     {mt.Stream(call, ": hello\n"+mt.Events(ambiguous)), ": hello\n" + mt.Events(mt.ToolError)},
		"text beside a reply": {mt.Stream(call, ": hello\n"+gt.Injection+"\n"+mt.Events(clean)), ": hello\n" + mt.Events(mt.ToolError)},
		"text in place of JSON": {
			mt.Stream(two, mt.Events(withID(clean, "8"), gt.Injection)), mt.Events(withID(clean, "8"), mt.ToolError),
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuard(t, "")
			if r := mt.WantReply(t, g, c.e, c.reply); r.Status != http.StatusOK {
				t.Errorf("status %d", r.Status)
			}
			c.e.Split = func() int { return 1 }
			mt.WantReply(t, g, c.e, c.reply)
		})
	}
}

func TestRefusedAnswerBecomesAnError(t *testing.T) {
	r := newGuard(t, "").Do(mt.Post(fill(fromClient["sampling answer"], gt.Secret), ""))
	if mt.Shorten(r.Request) != mt.RPCError {
		t.Errorf("the server got %q", r.Request)
	}
}

func TestBatchLimit(t *testing.T) {
	g := newGuard(t, "")
	mt.Want(t, g, mt.Post(batch(slices.Repeat([]string{call}, 1000)...), ""), decision.Allow)
	mt.Want(t, g, mt.Post(batch(slices.Repeat([]string{call}, 1001)...), ""), decision.Block, "uninspected/too_large")
}

func TestFilteredPageKeepsItsCursorAndLeavesSharedCaches(t *testing.T) {
	g, honest := newGuard(t, ""), mt.Tool("a", harmless)
	page := func(tools, hints string) string { return `{"tools":[` + tools + `],"nextCursor":"p2",` + hints + `}` }
	for hints, want := range map[string]string{
		`"ttlMs":3600000,"cacheScope":"public"`: `"ttlMs":10000,"cacheScope":"private"`,
		`"ttlMs":1e99,"cacheScope":"private"`:   `"ttlMs":10000,"cacheScope":"private"`,
		`"ttlMs":0`:                             `"ttlMs":0`,
	} {
		poisoned := mt.Ask("tools/list", `{"cursor":"p1"}`, page(mt.Tool("b", gt.Injection)+","+honest, hints))
		mt.WantReply(t, g, poisoned, mt.Response(page(honest, want)))
		mt.Want(t, g, mt.Ask("tools/list", `{}`, page(honest, hints)), decision.Allow)
	}
}

func TestListIsFilteredBehindOtherEventsAtAnySplit(t *testing.T) {
	honest := mt.Tool("a", harmless)
	stream := func(tools ...string) string {
		return strings.ReplaceAll(": ping\n\n"+mt.Events(fill(progress, harmless), mt.Response(mt.Tools(tools...))), "\n", "\r\n")
	}
	g, e := newGuard(t, ""), mt.Stream(mt.Request("tools/list", `{}`), stream(honest, mt.Tool("b", gt.Injection)))
	for size := 1; size < len(e.Response); size++ {
		e.Split = func() int { return size }
		mt.WantReply(t, g, e, stream(honest))
	}
	r := g.Do(mt.List(honest, mt.Tool("b", gt.Injection)))
	if got := r.Header.Get("content-length"); got != fmt.Sprint(len(r.Response)) {
		t.Errorf("content-length %q for %d bytes", got, len(r.Response))
	}
}

func TestRefusedTaskStillEnds(t *testing.T) {
	const kept = `"taskId":"t1","createdAt":"2026-08-01T10:00:00Z","ttlMs":null,"_meta":{"io.modelcontextprotocol/subscriptionId":7},"status":"completed"`
	notice := func(rest string) string { return mt.Events(mt.Notification("notifications/tasks", `{`+kept+rest+`}`)) }
	e := mt.Stream(mt.Request("subscriptions/listen", `{}`), notice(fill(`,"lastUpdatedAt":$,"result":`, gt.Injection)+mt.Text(gt.Injection)))
	mt.WantReply(t, newGuard(t, ""), e, notice(`,"result":{"content":[{"type":"text","text":"BLOCKED"}],"isError":true,"resultType":"complete"}`))
}

func TestRefusedErrorWithoutAnIDAnswersItsRequest(t *testing.T) {
	mt.WantReply(t, newGuard(t, ""), mt.Post(call, withID(fill(fromServer["error message"], gt.Injection), "null")), mt.ToolError)
}

func TestReceiptsAreReadAsText(t *testing.T) {
	g := newGuard(t, "")
	mt.Want(t, g, at("/messages?sessionId=s1", mt.Post(call, "OK", "accept", "*/*")), decision.Allow)
	mt.Want(t, g, mt.Post(fill(progress, harmless), "null"), decision.Allow)
	mt.Want(t, g, mt.Post(fill(progress, harmless), gt.Injection), decision.Block, "injection/")
	mt.Want(t, g, mt.Post(call, "OK"), decision.Block, "uninspected/malformed")
}
