package guard_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

const countSchema = `{"type":"object","properties":{"open":{"type":"integer"},"note":{"type":"string"},` +
	`"key":{"type":"string","minLength":20}},"required":["open"]}`

var countTool = mt.Tool("count", "Counts tickets.", `"inputSchema":`+countSchema, `"outputSchema":`+countSchema)

func structured(value string) string { return `{"content":[],"structuredContent":` + value + `}` }

func count(result string) gt.Exchange { return mt.Call("count", `{"open":1}`, result) }

func listedCounter(t *testing.T, spec string) *gt.Guard {
	g := newMCPGuard(t, spec, "")
	g.Do(mt.List(countTool))
	return g
}

func TestMCPOutputSchema(t *testing.T) {
	const breach = "schema/output_schema"
	guards := []*gt.Guard{listedCounter(t, ""), newMCPGuard(t, "", pinOf(t, "", countTool))}
	for name, c := range map[string]struct{ result, finding string }{
		"valid":                 {structured(`{"open":3}`), ""},
		"wrong type":            {structured(`{"open":"3"}`), breach},
		"null":                  {structured(`null`), breach},
		"only text":             {mt.Text(`{"open":3}`), breach},
		"empty":                 {`{}`, breach},
		"tool error":            {`{"content":[{"type":"text","text":"No."}],"isError":true}`, ""},
		"error in name only":    {`{"content":[],"isError":"true"}`, breach},
		"needs input":           {`{"resultType":"input_required","content":[],"inputRequests":{}}`, ""},
		"task":                  {`{"resultType":"task","taskId":"t1"}`, ""},
		"task of 2025":          {`{"task":{"taskId":"t1"}}`, ""},
		"output called pending": {`{"resultType":"task","structuredContent":{}}`, breach},
		"valid and injected":    {structured(`{"open":3,"note":` + jsondoc.Quote(gt.Injection) + `}`), "injection/"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, g := range guards {
				if c.finding == "" {
					mt.Want(t, g, count(c.result), decision.Allow)
				} else {
					mt.Want(t, g, count(c.result), decision.Block, c.finding)
				}
			}
		})
	}
	g := guards[0]
	mt.Want(t, g, mt.Post(count("").Request, `{"jsonrpc":"2.0","id":7,"error":{"code":1,"message":"busy"}}`), decision.Allow)
	g.Do(count(`{"resultType":"task","taskId":"t1"}`))
	mt.Want(t, g, mt.Ask("tasks/get", `{"taskId":"t1"}`, `{"status":"working"}`), decision.Allow)
	mt.Want(t, g, mt.Ask("tasks/get", `{"taskId":"t1"}`, `{"result":`+structured(`{}`)+`}`), decision.Block, breach)
	mt.Want(t, g, mt.Ask("tasks/result", `{"taskId":"t1"}`, structured(`{}`)), decision.Block, breach)
	mt.Want(t, newMCPGuard(t, "", ""), count(structured(`{}`)), decision.Allow)
}

func TestMCPChangedListCannotLoosenAPinnedSchema(t *testing.T) {
	g := newMCPGuard(t, "rules: [{match: {types: [pin]}, action: Warn}]", pinOf(t, "", countTool))
	mt.Want(t, g, mt.List(mt.Tool("count", "Counts tickets.")), decision.Warn, "pin/changed")
	mt.Want(t, g, count(structured(`{}`)), decision.Block, "schema/output_schema")
}

func TestMCPSchemaWithARemoteReferenceIsReportedUnused(t *testing.T) {
	g := newMCPGuard(t, "", "")
	g.Do(mt.List(mt.Tool("count", "Counts.", `"outputSchema":{"$ref":"https://schemas.invalid/count.json"}`)))
	mt.Want(t, g, count(structured(`{}`)), decision.Allow, "uninspected/unusable_schema")
}

func TestMCPInputSchemaWarnsUnlessARuleBlocks(t *testing.T) {
	byDefault, blocking := listedCounter(t, ""), listedCounter(t, "rules: [{match: {kinds: [input_schema]}, action: Block}]")
	valid := structured(`{"open":3}`)
	for _, e := range []gt.Exchange{mt.Call("count", `{"open":"x"}`, valid), mt.Ask("tools/call", `{"name":"count"}`, valid)} {
		mt.Want(t, byDefault, e, decision.Warn, "schema/input_schema")
		if mt.WantReply(t, blocking, e, mt.ToolError).Forwarded {
			t.Error("the call was forwarded")
		}
	}
	mt.Want(t, blocking, count(valid), decision.Allow)
}

func TestMCPRedactionThatBreaksTheSchema(t *testing.T) {
	const redact = "rules: [{match: {types: [secret]}, action: Redact}]\n"
	with := func(member, text string) gt.Exchange {
		return count(structured(`{"open":3,"` + member + `":"` + text + `"}`))
	}
	g := listedCounter(t, redact)
	mt.WantReply(t, g, with("note", gt.Secret), with("note", "[REDACTED]").Response)
	mt.WantReply(t, g, with("key", gt.Secret), mt.ToolError)
	mt.WantReply(t, listedCounter(t, redact+"redaction: {fallback: Warn}"), with("key", gt.Secret), with("key", gt.Secret).Response)
}

func TestPolicySettingsForAToolCoverMCPAndLLMRequests(t *testing.T) {
	g := newGuard(t, "tools:\n- {match: count_free}\n- {match: 'count*', maxFieldLength: 12, outputSchema: "+countSchema+"}")
	history := func(tool, text string) gt.Exchange {
		return ask(user("How many?"),
			`{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"`+tool+`","arguments":"{}"}}]}`,
			`{"role":"tool","tool_call_id":"c1","content":`+jsondoc.Quote(text)+`}`)
	}
	for text, finding := range map[string]string{
		`{"open":3,"note":"éééééééééééé"}`:  "",
		`{"open":3,"note":"ééééééééééééé"}`: "schema/max_field_length",
		`{"open":3,"a rather long key":1}`:  "schema/max_field_length",
		`{"open":"3"}`:                      "schema/output_schema",
		`three`:                             "schema/output_schema",
	} {
		t.Run(text, func(t *testing.T) {
			results := []string{mt.Text(text)}
			if text != "three" {
				results = append(results, structured(text), strings.Replace(mt.Text(text), "{", `{"structuredContent":{"open":1},`, 1))
			}
			for _, result := range results {
				mt.Want(t, g, mt.Call("count_free", `{}`, result), decision.Allow)
				if finding == "" {
					mt.Want(t, g, count(result), decision.Allow)
				} else {
					mt.Want(t, g, count(result), decision.Block, finding)
				}
			}
			mt.Want(t, g, history("other", text), decision.Allow)
			if finding == "" {
				mt.Want(t, g, history("count", text), decision.Allow)
			} else if r := mt.Want(t, g, history("count", text), decision.Redact, finding); !strings.Contains(r.Request, withheld) {
				t.Errorf("the model gets %q", r.Request)
			}
		})
	}
	stateless := `{"structuredContent":{"open":1},"resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":{"name":"s"}}}`
	mt.Want(t, g, count(stateless), decision.Allow)
	mt.Want(t, g, count(`{"isError":true,"content":[{"type":"text","text":"An error is held to it too."}]}`), decision.Block, "schema/max_field_length")
}

func TestMCPOutputSchemaCoversWhateverAClientMayTakeForTheResult(t *testing.T) {
	const bad = `"content":[],"structuredContent":{"open":"x"}`
	g, request := listedCounter(t, ""), count("").Request
	g.Do(mt.Stream(request, "id: 1\ndata: \n\n", "mcp-session-id", "s1"))
	resumed := func(id string) gt.Exchange {
		return mt.Listen("/mcp", mt.Events(`{"jsonrpc":"2.0","id":`+id+`,"result":{`+bad+`}}`), "mcp-session-id", "s1")
	}
	for _, e := range []gt.Exchange{
		count(`{` + bad + `,"task":{},"result":` + structured(`{"open":1}`) + `}`),
		count(`{` + bad + `,"resultType":"x","result":{"content":[],"isError":true}}`),
		count(`{"structuredContent":{"open":1},"result":{` + bad + `}}`),
		mt.Post(request, `{"jsonrpc":"2.0","id":7,"method":"x","result":{`+bad+`}}`),
		resumed("7.0"), resumed("70e-1"), resumed(`"7"`),
	} {
		mt.Want(t, g, e, decision.Block, "schema/output_schema")
	}
}

func TestMCPOldRevisionNeedsNoStructuredContent(t *testing.T) {
	g := listedCounter(t, "")
	in := func(revision, result string) gt.Exchange {
		return mt.Call("count", `{"open":1}`, result, "mcp-protocol-version", revision)
	}
	mt.Want(t, g, in("2025-03-26", mt.Text(`{"open":1}`)), decision.Allow)
	mt.Want(t, g, in("2025-03-26", okResult), decision.Block, "schema/output_schema")
	mt.Want(t, g, in("2025-03-26", structured(`{}`)), decision.Block, "schema/output_schema")
	mt.Want(t, g, in("2025-06-18", mt.Text(`{"open":1}`)), decision.Block, "schema/output_schema")
}

func TestMCPPolicySchemaCoversEveryText(t *testing.T) {
	g := newMCPGuard(t, "tools: [{match: count, maxFieldLength: 20, outputSchema: "+countSchema+"}]", "")
	text := func(s string) string { return `{"type":"text","text":` + jsondoc.Quote(s) + `}` }
	embedded := func(member string) string {
		return `{"type":"resource","resource":{"uri":"tickets://a/rather/long/address","mimeType":"text/plain",` + member + `}}`
	}
	beside := func(block string) string { return `{"structuredContent":{"open":1},"content":[` + block + `]}` }
	for result, action := range map[string]decision.Action{
		`{"content":[` + text(`{"open":1}`) + "," + text("Prose.") + `]}`: decision.Block,
		beside(text(`{"open":"x"} x`)):                                    decision.Block,
		beside(embedded(`"text":"{\"open\":\"x\"}"`)):                     decision.Block,
		beside(embedded(`"blob":"e30="`)):                                 decision.Block,
		beside(embedded(`"text":"{\"open\":1}"`)):                         decision.Allow,
		beside(text("Prose.")):                                            decision.Allow,
		`{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":{"message":"Which of the queues do you mean?"}}}}`: decision.Allow,
	} {
		t.Run(result, func(t *testing.T) { mt.Want(t, g, count(result), action) })
	}
}
