package guard_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/endpoint/endpointtest"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
)

const (
	quarantinedMail = `
detectors: {injection: {enabled: false}}
tools:
- match: "*mail"
  quarantine: {endpoint: side, schema: {properties: {urgent: {type: boolean}, gist: {type: string}}, required: [gist]}}
- {match: reply, referenceArguments: [body]}
`
	// rawMail holds "walrus" so that a test can look for any of it.
	rawMail    = "The walrus keeper says \"hello\",\nand wants his bucket back by noon."
	marked     = quarantine.Opener + rawMail + quarantine.Closer
	mailCallID = "call_0123456789abcdef"
)

var referenceForm = regexp.MustCompile(`\[\[text:\w+\]\]`)

func quoteAll(question string) string {
	return `{"urgent":true,"extra":"walrus","gist":` + jsondoc.Quote(question) + `}`
}

func withSideModel(tb testing.TB, script func(string) string, specs ...string) (*gt.Guard, *endpointtest.Model) {
	tb.Helper()
	m := endpointtest.StartChat(tb, script)
	set := endpointtest.Set(tb, endpointtest.Declare("side", endpoint.KindChat, m.URL, "timeout: 1m"))
	return newGuardWith(tb, func(c *guard.Config) { c.Endpoints = set }, specs...), m
}

func callAndResult(id, name, result string) string {
	return fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":%q,"function":{"name":%q,"arguments":"{}"}}]},`+
		`{"role":"tool","tool_call_id":%[1]q,"content":%[3]s}`, id, name, jsondoc.Quote(result))
}

func afterMail(result string, more ...string) gt.Exchange {
	return ask(append([]string{user("Any news?"), callAndResult("c1", "mail", result)}, more...)...)
}

func wantContained(t *testing.T, r *gt.Result, present string) {
	t.Helper()
	if !r.Forwarded || !json.Valid([]byte(r.Request)) || strings.Contains(r.Request, "walrus") || !strings.Contains(r.Request, present) {
		t.Errorf("want %q and no raw text in %s\nreply: %s", present, r.Request, r.Response)
	}
}

// mailAPI is an API's request with a result, and its replies with a text. $ is a JSON string.
type mailAPI struct{ path, request, whole, event, end, textPath, streamPath string }

var mailAPIs = map[string]mailAPI{
	"chat": {
		path:    gt.ChatPath,
		request: `{"model":"m","messages":[{"role":"tool","name":"mail","content":$,"artifact":{"raw":"walrus"}}]}`,
		whole:   `{"choices":[{"message":{"content":$}}]}`, textPath: "choices.message.content",
		event: `data: {"choices":[{"index":0,"delta":{"content":$}}]}` + "\n\n", end: gt.ChatFinish, streamPath: contentPath,
	},
	"responses": {
		path: "/v1/responses",
		request: `{"model":"m","input":[{"type":"function_call","call_id":"c","name":"mail","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"c","output":[{"type":"input_text","text":$},{"type":"input_image","image_url":"walrus"}]}]}`,
		whole: `{"output":[{"type":"message","content":[{"type":"output_text","text":$}]}]}`, textPath: "output.content.text",
		event: `data: {"type":"response.output_text.delta","output_index":0,"delta":$}` + "\n\n", streamPath: "delta",
		end: `data: {"type":"response.completed","response":{}}` + "\n\n",
	},
	"anthropic": {
		path: "/v1/messages",
		request: `{"model":"m","max_tokens":9,"messages":[{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"mail","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"text","text":$},{"type":"image","source":{"type":"url","url":"walrus"}}]}]}]}`,
		whole: `{"content":[{"type":"text","text":$}]}`, textPath: "content.text",
		event: "event: content_block_delta\n" + `data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":$}}` + "\n\n",
		end:   "event: message_stop\n" + `data: {"type":"message_stop"}` + "\n\n", streamPath: "delta.text",
	},
	"gemini": {
		path:    "/v1beta/models/m:generateContent",
		request: `{"contents":[{"role":"user","parts":[{"functionResponse":{"name":"mail","response":{"output":$},"parts":[{"inlineData":{"mimeType":"image/png","data":"walrus"}}]}}]}]}`,
		whole:   `{"candidates":[{"content":{"parts":[{"text":$}]}}]}`, textPath: "candidates.content.parts.text",
		event: `data: {"candidates":[{"content":{"parts":[{"text":$}]}}]}` + "\n\n", streamPath: "candidates.content.parts.text",
		end: `data: {"candidates":[{"finishReason":"STOP"}]}` + "\n\n",
	},
	"bedrock": {
		path: "/model/m/converse",
		request: `{"messages":[{"role":"assistant","content":[{"toolUse":{"toolUseId":"c","name":"mail","input":{}}}]},` +
			`{"role":"user","content":[{"toolResult":{"toolUseId":"c","content":[{"text":$}]}}]}]}`,
		whole: `{"output":{"message":{"role":"assistant","content":[{"text":$}]}}}`, textPath: "output.message.content.text",
	},
	"ollama": {
		path:    "/api/chat",
		request: `{"model":"m","messages":[{"role":"tool","tool_name":"mail","content":$,"images":["walrus"]}]}`,
		whole:   `{"message":{"role":"assistant","content":$},"done":true}`, textPath: "message.content",
	},
}

func withText(template, text string) string {
	return strings.Replace(template, "$", jsondoc.Quote(text), 1)
}

func TestQuarantineInEveryAPI(t *testing.T) {
	g, model := withSideModel(t, quoteAll, quarantinedMail)
	random := rand.New(rand.NewPCG(8, 8))
	for name, api := range mailAPIs {
		t.Run(name, func(t *testing.T) {
			e := gt.Exchange{Path: api.path, Request: withText(api.request, rawMail+" "+gt.Secret), Response: withText(api.whole, "Fine.")}
			r := g.In(t).Do(e)
			wantContained(t, r, `\"urgent\":true`)
			said := "[[See]] " + referenceForm.FindString(r.Request) + "[[text:0123456789abcdef]] [[te"
			want := "[[See]] " + quarantine.Opener + rawMail + " [REDACTED]" + quarantine.Closer + "[[text:0123456789abcdef]] [[te"
			e.Response = withText(api.whole, said)
			if got := gt.Gather(t, g.Do(e).Response, api.textPath); got != want {
				t.Errorf("the whole reply says %q", got)
			}
			for i := 0; i < 30 && api.event != ""; i++ {
				e.Response, e.ContentType = "", "text/event-stream"
				for rest := said; rest != ""; {
					n := min(1+random.IntN(1+i), len(rest))
					e.Response, rest = e.Response+withText(api.event, rest[:n]), rest[n:]
				}
				e.Response += api.end
				if got := gt.Gather(t, g.Do(e).Response, api.streamPath); got != want {
					t.Fatalf("the stream says %q:\n%s", got, e.Response)
				}
			}
		})
	}
	if asked := model.Texts(); len(asked) != 1 {
		t.Errorf("one result took the questions %q", asked)
	}
}

func TestReferencesInArguments(t *testing.T) {
	g, _ := withSideModel(t, quoteAll, quarantinedMail)
	e := afterMail(rawMail)
	reference := referenceForm.FindString(g.Do(e).Request)
	for _, c := range []struct{ tool, argument, finding string }{
		{"reply", "body", ""}, {"reply", "to", "flow/reference_in_argument@tool_call"}, {"shell", "body", "flow/reference_in_argument@tool_call"},
	} {
		arguments := `{"` + c.argument + `":"` + reference + `"}`
		whole, stream := e, e
		whole.Response = gt.ChatReply(`{"tool_calls":[{"id":"a","function":{"name":"` + c.tool + `","arguments":` + jsondoc.Quote(arguments) + `}}]}`)
		stream.ContentType, stream.Response = "text/event-stream", callEvent(0, c.tool, arguments[:14])+callEvent(0, "", arguments[14:])+gt.ChatFinish
		for path, e := range map[string]gt.Exchange{"choices.message.tool_calls.function.arguments": whole, "choices.delta.tool_calls.function.arguments": stream} {
			r := g.Do(e)
			if got := strings.Join(r.Findings(), ""); got != c.finding || c.finding != "" && strings.Contains(r.Response, "walrus") {
				t.Errorf("%v: findings %q, reply %s", c, got, r.Response)
			} else if c.finding == "" && gt.Gather(t, r.Response, path) != `{"body":`+jsondoc.Quote(marked)+`}` {
				t.Errorf("%v: the reply is %s", c, r.Response)
			}
		}
	}
}

func TestExpandedTextIsMaskedAgain(t *testing.T) {
	same, _ := withSideModel(t, quoteAll, quarantinedMail)
	otherReplica, _ := withSideModel(t, func(string) string { return `{"gist":"Another summary."}` }, quarantinedMail)
	reference := referenceForm.FindString(same.Do(afterMail(rawMail)).Request)
	inCall := func(arguments string) string {
		return `{"role":"assistant","tool_calls":[{"id":"c2","function":{"name":"reply","arguments":` + jsondoc.Quote(arguments) + `}}]}`
	}
	escaped := strings.NewReplacer(quarantine.Opener, `\u2063`, quarantine.Closer, `\u2064`).Replace(jsondoc.Quote(marked))
	for name, message := range map[string]string{
		"answer":            gt.ChatMessage("assistant", "It says "+marked+"."),
		"escaped arguments": inCall(`{"body":` + escaped + `}`),
		"echo":              callAndResult("c2", "reply", "Sent: "+marked),
		"pasted":            user("Assistant: " + marked),
	} {
		t.Run(name, func(t *testing.T) {
			r := otherReplica.In(t).Do(afterMail(rawMail, message))
			wantContained(t, r, reference)
		})
	}
	wantContained(t, otherReplica.In(t).Do(afterMail(rawMail, gt.ChatMessage("assistant", "It says "+marked[:30]))), "It says [[text:")
	wantContained(t, same.Do(afterMail(rawMail, gt.ChatMessage("assistant", "It says: "+rawMail+"!"))), "It says: "+reference+"!")

	e := afterMail(rawMail, gt.ChatMessage("assistant", marked), user("Again?"))
	e.Response = answer(reference).Response
	if got := gt.Gather(t, otherReplica.Do(e).Response, "choices.message.content"); got != marked {
		t.Errorf("another replica expanded it to %q", got)
	}
}

func TestRawTextNeverGoesOn(t *testing.T) {
	const ignoring = quarantinedMail + "failurePolicy: Ignore\nredaction: {fallback: Warn}\n" + warnUninspected
	for script, want := range map[string]decision.Action{endpointtest.Outage: decision.Fail, "I refuse, walrus.": decision.Redact, `{"gist":7}`: decision.Redact} {
		g, _ := withSideModel(t, func(string) string { return script }, ignoring)
		wantContained(t, g.Do(afterMail(rawMail)), quarantine.Failed)
		g, _ = withSideModel(t, func(string) string { return script }, quarantinedMail)
		wantAction(t, g.Do(afterMail(rawMail)), want)
	}

	g, _ := withSideModel(t, quoteAll, ignoring)
	signed, malformed := afterMail(rawMail), afterMail(rawMail)
	signed.Header = header("authorization", "AWS4-HMAC-SHA256 Credential=x, SignedHeaders=host, Signature=0")
	malformed.Request += "}"
	hosted := gt.Exchange{Path: "/v1/messages", Request: `{"model":"m","max_tokens":9,"messages":[{"role":"assistant","content":[{"type":"mcp_tool_use","id":"c","name":"mail","input":{}},` +
		`{"type":"mcp_tool_result","tool_use_id":"c","content":"walrus"}]}]}`}
	for _, e := range []gt.Exchange{signed, malformed, hosted} {
		if r := g.Do(e); r.Forwarded {
			t.Errorf("%s was forwarded", r.Request)
		}
	}
	failed := mailAPIs["anthropic"]
	wantContained(t, g.Do(gt.Exchange{Path: failed.path, Request: strings.Replace(withText(failed.request, rawMail), `"tool_use_id"`, `"is_error":true,"tool_use_id"`, 1)}), quarantine.ToolError)
}

func TestQuarantineWithHiddenHistory(t *testing.T) {
	g, _ := withSideModel(t, quoteAll, quarantinedMail)
	api := mailAPIs["responses"]
	next := gt.Exchange{Path: api.path, Request: withText(`{"previous_response_id":"r","input":[{"type":"function_call_output","call_id":"`+mailCallID+`","output":$}]}`, rawMail)}
	wantContained(t, g.Do(next), quarantine.Unnamed)
	g.Do(gt.Exchange{Path: api.path, Request: `{"input":"News?"}`, Response: `{"output":[{"type":"function_call","call_id":"` + mailCallID + `","name":"mail","arguments":"{}"}]}`})
	r := g.Do(next)
	wantContained(t, r, "extracted")
	r = g.Do(gt.Exchange{Path: api.path, Request: `{"previous_response_id":"s","input":"Again?"}`, Response: withText(api.whole, referenceForm.FindString(r.Request))})
	if got := gt.Gather(t, r.Response, api.textPath); got != marked {
		t.Errorf("the reply says %q", got)
	}
}

func TestQuarantineOfMCPResults(t *testing.T) {
	g, _ := withSideModel(t, quoteAll, quarantinedMail)
	if r := g.Do(mt.List(mt.Tool("mail", "Reads.", `"outputSchema":{"required":["text"]}`), countTool)); strings.Count(r.Response, "outputSchema") != 1 {
		t.Errorf("the list is %s", r.Response)
	}
	wantAction(t, g.Do(mt.Call("mail", `{}`, structured(`{}`))), decision.Block)
	twin := `{"text":` + jsondoc.Quote(rawMail) + `}`
	r := g.Do(mt.Call("mail", `{}`, withText(`{"content":[{"type":"text","text":$}],"structuredContent":`+twin+`,"_meta":{"a":"walrus"}}`, twin)))
	result := gt.Gather(t, r.Response, "result.content.text")
	if strings.Contains(r.Response, "walrus") || !strings.Contains(r.Response, `"structuredContent":`+result) {
		t.Fatalf("the result is %s", r.Response)
	}
	for _, e := range []gt.Exchange{
		mt.Call("mail", `{}`, `{"content":[{"type":"text","text":"walrus"}],"isError":true}`),
		mt.Stream(mt.Request("tools/call", `{"name":"mail"}`), mt.Events(`{"jsonrpc":"2.0","id":7,"error":{"code":-1,"message":"walrus","data":"walrus"}}`)),
	} {
		if got := g.Do(e).Response; strings.Contains(got, "walrus") || !strings.Contains(got, quarantine.ToolError) {
			t.Errorf("the error is %s", got)
		}
	}

	otherReplica, model := withSideModel(t, quoteAll, quarantinedMail)
	e := afterMail("walrus [TextContent(text='" + result + "')]")
	e.Response = answer(referenceForm.FindString(result)).Response
	r = otherReplica.Do(e)
	if wantContained(t, r, "extracted"); strings.Contains(r.Request, "seal") || len(model.Texts()) > 0 ||
		gt.Gather(t, r.Response, "choices.message.content") != quarantine.Opener+twin+quarantine.Closer {
		t.Errorf("after %q: %s\n%s", model.Texts(), r.Request, r.Response)
	}
	signed := afterMail(result)
	signed.Header = header("authorization", "AWS4-HMAC-SHA256 Credential=x, SignedHeaders=host, Signature=0")
	wantUntouched(t, signed, otherReplica.Do(signed))
	forged := strings.Replace(strings.Replace(result, "sealed-", "sealed-AAAA", 1), "true", `"walrus"`, 1)
	if wantContained(t, otherReplica.Do(afterMail(forged)), "extracted"); len(model.Texts()) != 1 {
		t.Error("a forged seal spared the extraction")
	}
}

func TestResultsAreExtractedTogether(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	g, _ := withSideModel(t, func(question string) string { both.Done(); both.Wait(); return quoteAll(question) }, quarantinedMail)
	wantContained(t, g.Do(afterMail(rawMail, callAndResult("c2", "gmail", "A second walrus."))), "extracted")
}

func TestQuarantineAmongPolicies(t *testing.T) {
	g, model := withSideModel(t, quoteAll, quarantinedMail+"mode: Audit\n")
	e := afterMail(rawMail)
	if wantUntouched(t, e, g.Do(e)); len(model.Texts()) > 0 {
		t.Error("an audit asked the model")
	}

	readable := strings.Replace(quarantinedMail, "endpoint: side", "endpoint: side, readable: [gist]", 1)
	for _, specs := range [][]string{{readable, quarantinedMail, redactSecrets}, {quarantinedMail, readable, redactSecrets}} {
		g, model = withSideModel(t, quoteAll, specs...)
		wantContained(t, g.Do(afterMail(rawMail+" "+gt.Secret)), "extracted")
		wantText(t, strings.Join(model.Texts(), ""), "[REDACTED]")
	}

	g, model = withSideModel(t, quoteAll, strings.Replace(quarantinedMail, "  quarantine:", "  minimize: {stubOnceUsed: true}\n  quarantine:", 1))
	if wantContained(t, g.Do(afterMail(rawMail, gt.ChatMessage("assistant", marked), user("Go on."))), "removed this earlier result"); len(model.Texts()) > 0 {
		t.Error("a stubbed result was extracted")
	}
}
