package mcp_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire/mcp"
)

const (
	harmless      = "The printer jams."
	redactSecrets = "rules: [{match: {types: [secret]}, action: Redact}]"
)

func newGuard(tb testing.TB, spec string) *gt.Guard {
	return gt.New(tb, gt.Policy("p", spec), mcp.New())
}

// fill puts text in the place of $, and its base64 in the place of %.
func fill(template, text string) string {
	return strings.NewReplacer("$", jsondoc.Quote(text), "%", `"`+base64.StdEncoding.EncodeToString([]byte(text))+`"`, "#", "$").Replace(template)
}

// definitions are results with a definition to remove, and what is left of them.
var definitions = map[string][2]string{
	"instructions":       {`{"capabilities":{},"instructions":$}`, `{"capabilities":{}}`},
	"tool name":          {`{"tools":[{"name":$}]}`, `{"tools":[]}`},
	"tool title":         {`{"tools":[{"name":"a","title":$},{"name":"b"}]}`, `{"tools":[{"name":"b"}]}`},
	"tool description":   {`{"tools":[{"name":"b"},{"name":"a","description":$}]}`, `{"tools":[{"name":"b"}]}`},
	"annotations title":  {`{"tools":[{"name":"a","annotations":{"title":$}}]}`, `{"tools":[]}`},
	"tool _meta":         {`{"tools":[{"name":"a","_meta":{"k":$}}]}`, `{"tools":[]}`},
	"schema key":         {`{"tools":[{"name":"a","inputSchema":{"properties":{$:{}}}}]}`, `{"tools":[]}`},
	"schema enum":        {`{"tools":[{"name":"a","inputSchema":{"properties":{"p":{"enum":["x",$]}}}}]}`, `{"tools":[]}`},
	"schema default":     {`{"tools":[{"name":"a","inputSchema":{"properties":{"p":{"default":$}}}}]}`, `{"tools":[]}`},
	"schema example":     {`{"tools":[{"name":"a","outputSchema":{"examples":[{"p":$}]}}]}`, `{"tools":[]}`},
	"schema $defs":       {`{"tools":[{"name":"a","outputSchema":{"#defs":{"d":{"description":$}}}}]}`, `{"tools":[]}`},
	"resource name":      {`{"resources":[{"name":$},{"name":"b"}]}`, `{"resources":[{"name":"b"}]}`},
	"resource title":     {`{"resources":[{"title":$}]}`, `{"resources":[]}`},
	"resource text":      {`{"resources":[{"description":$}]}`, `{"resources":[]}`},
	"resource URI":       {`{"resources":[{"uri":$}]}`, `{"resources":[]}`},
	"resource template":  {`{"resourceTemplates":[{"uriTemplate":$}]}`, `{"resourceTemplates":[]}`},
	"prompt name":        {`{"prompts":[{"name":$},{"name":"b"}]}`, `{"prompts":[{"name":"b"}]}`},
	"prompt title":       {`{"prompts":[{"name":"a","title":$}]}`, `{"prompts":[]}`},
	"prompt description": {`{"prompts":[{"name":"a","description":$}]}`, `{"prompts":[]}`},
	"prompt argument":    {`{"prompts":[{"name":"a","arguments":[{"name":"p","description":$}]}]}`, `{"prompts":[]}`},
}

// fromServer are the other messages of a server's that carry text.
var fromServer = map[string]string{
	"server name":        mt.Response(`{"serverInfo":{"name":$}}`),
	"server description": mt.Response(`{"serverInfo":{"name":"s","description":$}}`),
	"server in _meta":    mt.Response(`{"_meta":{"io.modelcontextprotocol/serverInfo":{"title":$}}}`),
	"text":               mt.Response(`{"content":[{"type":"text","text":"Hello"},{"type":"text","text":$}]}`),
	"text of an error":   mt.Response(`{"content":[{"type":"text","text":$}],"isError":true}`),
	"embedded text":      mt.Response(`{"content":[{"type":"resource","resource":{"uri":"t://1","text":$}}]}`),
	"embedded blob":      mt.Response(`{"content":[{"type":"resource","resource":{"mimeType":"text/plain","blob":%}}]}`),
	"link name":          mt.Response(`{"content":[{"type":"resource_link","name":$}]}`),
	"link title":         mt.Response(`{"content":[{"type":"resource_link","title":$}]}`),
	"link description":   mt.Response(`{"content":[{"type":"resource_link","description":$}]}`),
	"link URI":           mt.Response(`{"content":[{"type":"resource_link","uri":$}]}`),
	"media type":         mt.Response(`{"content":[{"type":"image","data":"AAAA","mimeType":$}]}`),
	"unknown block":      mt.Response(`{"content":[{"type":"card","body":[$]}]}`),
	"structured value":   mt.Response(`{"content":[],"structuredContent":{"a":[{"b":$}]}}`),
	"structured key":     mt.Response(`{"structuredContent":{$:1}}`),
	"structured string":  mt.Response(`{"structuredContent":$}`),
	"result _meta":       mt.Response(`{"content":[],"_meta":{"k":$}}`),
	"result type":        mt.Response(`{"resultType":$}`),
	"unknown member":     mt.Response(`{"content":[],"later":$}`),
	"bare result":        mt.Response(`$`),
	"resource text":      mt.Response(`{"contents":[{"uri":"t://1","text":$}]}`),
	"resource blob":      mt.Response(`{"contents":[{"uri":"t://1","blob":%}]}`),
	"prompt description": mt.Response(`{"description":$,"messages":[]}`),
	"prompt message":     mt.Response(`{"messages":[{"role":"assistant","content":{"type":"text","text":$}}]}`),
	"prompt resource":    mt.Response(`{"messages":[{"role":"user","content":{"type":"resource","resource":{"blob":%}}}]}`),
	"completion":         mt.Response(`{"completion":{"values":[$]}}`),
	"new task":           mt.Response(`{"task":{"taskId":"t1","statusMessage":$}}`),
	"task status":        mt.Response(`{"taskId":"t1","statusMessage":$}`),
	"task result":        mt.Response(`{"taskId":"t1","result":{"content":[{"type":"resource","resource":{"blob":%}}]}}`),
	"task list":          mt.Response(`{"tasks":[{"taskId":"t1","statusMessage":$}]}`),
	"round-trip sampling": mt.Response(
		`{"resultType":"input_required","inputRequests":{"a":{"method":"sampling/createMessage","params":{"systemPrompt":$}}}}`),
	"round-trip elicitation": mt.Response(
		`{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":{"message":$}}}}`),
	"error message":      `{"jsonrpc":"2.0","id":7,"error":{"code":1,"message":$}}`,
	"error data":         `{"jsonrpc":"2.0","id":7,"error":{"code":1,"message":"no","data":{"k":$}}}`,
	"sampling system":    mt.Request("sampling/createMessage", `{"systemPrompt":$}`),
	"sampling object":    mt.Request("sampling/createMessage", `{"messages":[{"role":"user","content":{"type":"text","text":$}}]}`),
	"sampling array":     mt.Request("sampling/createMessage", `{"messages":[{"role":"user","content":[{"type":"text","text":$}]}]}`),
	"sampling tool use":  mt.Request("sampling/createMessage", `{"messages":[{"content":[{"type":"tool_use","input":{"k":$}}]}]}`),
	"sampling result":    mt.Request("sampling/createMessage", `{"messages":[{"content":{"type":"tool_result","content":[{"type":"text","text":$}]}}]}`),
	"sampling tool":      mt.Request("sampling/createMessage", `{"tools":[{"name":"a","description":$}]}`),
	"elicitation":        mt.Request("elicitation/create", `{"message":$}`),
	"elicitation schema": mt.Request("elicitation/create", `{"requestedSchema":{"properties":{"p":{"description":$}}}}`),
	"elicitation URL":    mt.Request("elicitation/create", `{"mode":"url","url":$}`),
	"progress":           mt.Notification("notifications/progress", `{"progressToken":1,"message":$}`),
	"log":                mt.Notification("notifications/message", `{"level":"info","data":{"k":$}}`),
	"task notice":        mt.Notification("notifications/tasks", `{"taskId":"t1","result":{"content":[{"type":"text","text":$}]}}`),
}

var fromClient = map[string]string{
	"arguments":          mt.Request("tools/call", `{"name":"a","arguments":{"k":[$]}}`),
	"argument name":      mt.Request("tools/call", `{"name":"a","arguments":{$:1}}`),
	"prompt arguments":   mt.Request("prompts/get", `{"name":"a","arguments":{"k":$}}`),
	"resource URI":       mt.Request("resources/read", `{"uri":$}`),
	"subscription":       mt.Request("resources/subscribe", `{"uri":$}`),
	"completion":         mt.Request("completion/complete", `{"argument":{"name":"k","value":$}}`),
	"completion context": mt.Request("completion/complete", `{"context":{"arguments":{"k":$}}}`),
	"round-trip form":    mt.Request("tools/call", `{"name":"a","inputResponses":{"a":{"action":"accept","content":{"k":$}}}}`),
	"round-trip text":    mt.Request("tools/call", `{"name":"a","inputResponses":{"a":{"content":{"type":"text","text":$}}}}`),
	"round-trip list":    mt.Request("tools/call", `{"name":"a","inputResponses":[$]}`),
	"task update":        mt.Request("tasks/update", `{"taskId":"t1","inputResponses":{"a":{"roots":[{"uri":$}]}}}`),
	"positional":         mt.Request("tools/call", `["a",$]`),
	"sampling answer":    mt.Response(`{"role":"assistant","content":[{"type":"text","text":$}]}`),
	"elicitation answer": mt.Response(`{"action":"accept","content":{"type":"image","data":$}}`),
	"roots":              mt.Response(`{"roots":[{"uri":"file:///a","name":$}]}`),
	"error":              `{"jsonrpc":"2.0","id":7,"error":{"code":1,"message":$}}`,
	"notification":       mt.Notification("notifications/cancelled", `{"requestId":1,"reason":$}`),
}

// carriers are the ways in which a server's message arrives.
func carriers(message string) map[string]gt.Exchange {
	ping := mt.Request("ping", `{}`)
	return map[string]gt.Exchange{
		"JSON": mt.Post(ping, message), "stream": mt.Stream(ping, mt.Events(message)),
		"GET": mt.Listen("/mcp", mt.Events(message)), "GET on any path": mt.Listen("/v2/events", mt.Events(message)),
	}
}

func TestOnlyThePoisonedDefinitionIsRemoved(t *testing.T) {
	g := newGuard(t, "")
	for name, c := range definitions {
		t.Run(name, func(t *testing.T) {
			left := carriers(mt.Response(c[1]))
			for carrier, e := range carriers(mt.Response(fill(c[0], gt.Injection))) {
				mt.WantReply(t, g, e, left[carrier].Response)
			}
			for _, e := range carriers(mt.Response(fill(c[0], harmless))) {
				mt.Want(t, g, e, decision.Allow)
			}
		})
	}
}

func TestEveryTextFromAServerIsRead(t *testing.T) {
	byDefault, redacting := newGuard(t, ""), newGuard(t, redactSecrets)
	for name, message := range fromServer {
		t.Run(name, func(t *testing.T) {
			for carrier, e := range carriers(fill(message, gt.Injection)) {
				r := byDefault.In(t).Do(e)
				if strings.Contains(r.Response, gt.Injection) || strings.Contains(r.Response, fill("%", gt.Injection)) {
					t.Errorf("%s: the injection passed; findings %q", carrier, r.Findings())
				}
			}
			for _, e := range carriers(fill(message, harmless)) {
				mt.Want(t, byDefault, e, decision.Allow)
			}
			redacted := carriers(fill(message, "Use [REDACTED] now"))
			for carrier, e := range carriers(fill(message, "Use "+gt.Secret+" now")) {
				mt.WantReply(t, redacting, e, redacted[carrier].Response)
			}
		})
	}
}

func TestEveryTextFromAClientIsRead(t *testing.T) {
	byDefault, redacting := newGuard(t, ""), newGuard(t, redactSecrets)
	for name, message := range fromClient {
		t.Run(name, func(t *testing.T) {
			e := mt.Post(fill(message, gt.Secret), "")
			if r := mt.Want(t, byDefault, e, decision.Block, "secret/"); strings.Contains(r.Request+r.Response, gt.Secret) {
				t.Errorf("the secret is in %q or %q", r.Request, r.Response)
			}
			if got, want := redacting.In(t).Do(e).Request, fill(message, "[REDACTED]"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			mt.Want(t, byDefault, mt.Post(fill(message, harmless), ""), decision.Allow)
		})
	}
}

func TestFieldsWithRulesOfTheirOwn(t *testing.T) {
	g := newGuard(t, redactSecrets)
	mt.WantReply(t, g, mt.Call(gt.Secret, `{}`, mt.Text(harmless)), mt.ToolError)
	state := fill(`"requestState":$`, gt.Secret)
	mt.Want(t, g, mt.Ask("tools/call", `{"name":"a",`+state+`}`, `{"resultType":"input_required",`+state+`}`), decision.Allow)

	g = newGuard(t, "")
	mt.Want(t, g, mt.Ask("tools/call", fill(`{"name":"a","_meta":{"token":$}}`, gt.Secret), mt.Text(harmless)), decision.Warn, "secret/")
	media := `{"content":[{"type":"image","data":"AAAA"},{"type":"audio","data":"AAAA"},{"type":"resource","resource":{"blob":"/9j/4A=="}}]}`
	mt.Want(t, g, mt.Call("a", `{}`, media), decision.Allow, "uninspected/image", "uninspected/audio", "uninspected/file")
}

func TestStructuredContentAndItsTwinAreRedactedAlike(t *testing.T) {
	result := func(text string) string {
		data := fill(`{"key": $, "n": 12345678901234567890}`, text)
		return mt.Response(`{"content":[{"type":"text","text":` + jsondoc.Quote(data) + `}],"structuredContent":` + data + `}`)
	}
	mt.WantReply(t, newGuard(t, redactSecrets), mt.Post(mt.Request("tools/call", `{"name":"a"}`), result(gt.Secret)), result("[REDACTED]"))
	escaped := `{"note":"` + strings.ReplaceAll(gt.Injection, "e", `\u0065`) + `"}`
	mt.WantReply(t, newGuard(t, ""), mt.Call("a", `{}`, mt.Text(escaped)), mt.ToolError)
}
