package bedrock_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/bedrock"
)

const (
	claude        = "/model/us.anthropic.claude-v1%3A0"
	qwen          = "/model/qwen.qwen3-32b-v1%3A0"
	notice        = "[ShieldMesh withheld this content because it breaks the security policy.]"
	redactSecrets = "rules: [{match: {types: [secret]}, action: Redact}]"
	readCall      = `{"role":"assistant","content":[{"toolUse":{"toolUseId":"t1","name":"read","input":{}}}]}`
	cachePoint    = `{"cachePoint":{"type":"default"}}`
)

// In a fixture, § is a secret, « and » its halves, ¶ an injection, and ¤ a secret in base64.
var (
	planted = strings.NewReplacer("§", guardtest.Secret, "«", guardtest.Secret[:20], "»", guardtest.Secret[20:],
		"¶", guardtest.Injection, "¤", base64.StdEncoding.EncodeToString([]byte(guardtest.Secret))).Replace
	redacted = strings.NewReplacer("§", "[REDACTED]", "«", "[REDACTED]", "»", "", "¶", notice, "¤", "W1JFREFDVEVEXQ==").Replace
)

func newGuard(t *testing.T, spec string) *guardtest.Guard {
	return guardtest.New(t, guardtest.Policy("test", spec), bedrock.Claim)
}

func converse(g *guardtest.Guard, body string) *guardtest.Result {
	return g.Do(guardtest.Exchange{Path: claude + "/converse", Request: planted(body)})
}

func message(role, blocks string) string { return `{"role":"` + role + `","content":[` + blocks + `]}` }

func history(turns ...string) string { return `{"messages":[` + strings.Join(turns, ",") + `]}` }
func asked(blocks string) string     { return history(message("user", blocks)) }
func said(blocks string) string      { return history(message("assistant", blocks)) }
func with(members string) string     { return `{"messages":[],` + members + `}` }

func result(blocks string) string {
	return message("user", `{"toolResult":{"toolUseId":"t1","content":[`+blocks+`]}},`+cachePoint)
}

// place returns the only place with findings, as surface/tool, after the kind of a gap.
func place(r *guardtest.Result) string {
	found := ""
	for _, record := range r.Records {
		for _, p := range record.Policies {
			for _, f := range p.Findings {
				here := strings.TrimSuffix(f.Surface+"/"+f.Tool, "/")
				if f.Type == "uninspected" {
					here = f.Kind + "@" + here
				}
				if found != "" && found != here {
					return found + " and " + here
				}
				found = here
			}
		}
	}
	return found
}

func TestRecognition(t *testing.T) {
	const profile = "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Ainference-profile%2Fus.Nova"
	long := `{"messages":[{"role":"user","content":"` + strings.Repeat("a ", 1<<16) + `"}],"anthropic_version":"v"}`
	g := newGuard(t, "")
	for _, c := range []struct{ path, body, want string }{
		{claude + "/converse", history(), "bedrock us.anthropic.claude-v1:0"},
		{"/gateway" + profile + "/converse-stream", history(), "bedrock arn:aws:bedrock:us-east-1:1:inference-profile/us.Nova"},
		{"/model/model/invoke", long, "anthropic model"},
		{claude + "/invoke-with-response-stream", long, "anthropic us.anthropic.claude-v1:0"},
		{"/model/amazon.titan/invoke", `{"inputText":"hello"}`, ""},
		{qwen + "/invoke", history(), ""},
		{"/bots/7/converse", history(), ""},
		{"/model/converse", history(), ""},
		{"/converse", history(), ""},
	} {
		r, got := g.Do(guardtest.Exchange{Path: c.path, Request: c.body}), ""
		if len(r.Records) > 0 {
			got = r.Records[0].API + " " + r.Records[0].Model
		}
		if got != c.want || r.Request != c.body {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
}

func TestRequestText(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for body, want := range map[string]string{
		with(`"system":[{"text":"§"},` + cachePoint + `]`):                                  "system",
		with(`"additionalModelRequestFields":{"seed":12345678901234567890,"a":"§"}`):        "system",
		history(message("system", `{"text":"§"}`)):                                          "system",
		asked(`{"text":"a § b"},` + cachePoint):                                             "user",
		asked(`{"guardContent":{"text":{"text":"§","qualifiers":["query"]}}}`):              "user",
		asked(`{"document":{"name":"d","format":"md","source":{"bytes":"¤"}}}`):             "user",
		asked(`{"document":{"name":"d","context":"§","source":{"text":"§"}}}`):              "user",
		asked(`{"document":{"name":"d","source":{"content":[{"text":"§"}]}}}`):              "user",
		asked(`{"searchResult":{"title":"§","source":"§","content":[{"text":"§"}]}}`):       "user",
		asked(`{"novel":{"signature":"§"}}`):                                                "user",
		`{"promptVariables":{"topic":{"text":"§"}}}`:                                        "server_history@system and user",
		said(`{"text":"§"},{"reasoningContent":{"reasoningText":{"text":"§"}}}`):            "assistant",
		said(`{"citationsContent":{"content":[{"text":"§"}],"citations":[{"title":"§"}]}}`): "assistant",
		said(`{"toolUse":{"toolUseId":"t1","name":"read","input":{"§":"§"}}}`):              "assistant/read",
		history(readCall, result(`{"text":"§"},{"json":{"§":["§"]}}`)):                      "tool_result/read",
		history(readCall, result(`{"document":{"name":"d","source":{"text":"§"}}}`)):        "tool_result/read",
		with(`"toolConfig":{"tools":[{"toolSpec":{"name":"f","description":"§"}}]}`):        "tool_description/f",
	} {
		if r := converse(g, body); r.Request != redacted(body) || place(r) != want {
			t.Errorf("%s\nbecame %s\nat %q, want %q", body, r.Request, place(r), want)
		}
	}
}

func TestUnreadContent(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, c := range []struct{ body, gap string }{
		{asked(`{"image":{"format":"png","source":{"bytes":"§"}}},{"guardContent":{"image":{"source":{"bytes":"§"}}}}`), "image@user"},
		{asked(`{"audio":{"format":"wav","source":{"bytes":"¤"}}}`), "audio@user"},
		{asked(`{"document":{"name":"d","format":"pdf","source":{"bytes":"¤"}}}`), "file@user"},
		{asked(`{"document":{"name":"d","format":"txt","source":{"s3Location":{"uri":"s3://b/k"}}}}`), "file@user"},
		{history(readCall, result(`{"video":{"source":{"bytes":"§"}}}`)), "video@tool_result/read"},
		{said(`{"reasoningContent":{"redactedContent":"§"}},{"reasoningContent":{"reasoningText":{"text":"Hm","signature":"§"}}}`), ""},
		{said(`{"toolUse":{"toolUseId":"§","name":"f"}},{"toolResult":{"toolUseId":"§"}}`), ""},
	} {
		if r := converse(g, c.body); r.Request != planted(c.body) || place(r) != c.gap {
			t.Errorf("%s\nbecame %s\nwith %q, want %q", c.body, r.Request, place(r), c.gap)
		}
	}
}

func TestInjectionBlocksOnlyUntilAnswered(t *testing.T) {
	g, attack := newGuard(t, ""), message("user", `{"text":"¶"}`)
	for _, e := range []guardtest.Exchange{
		{Path: claude + "/converse", Request: history(attack)},
		{Path: claude + "/converse-stream", Request: history(readCall, attack, result(`{"text":"ok"}`))},
		{Path: claude + "/invoke", Request: `{"anthropic_version":"v","messages":[{"role":"user","content":"¶"}]}`},
	} {
		e.Request = planted(e.Request)
		r := g.Do(e)
		if r.Status != 400 || r.Header.Get("x-amzn-errortype") != "ValidationException" || !strings.HasPrefix(r.Response, `{"message":"Blocked`) {
			t.Errorf("%s: got %d %v %s", e.Path, r.Status, r.Header, r.Response)
		}
	}
	body := history(attack, readCall, result(`{"text":"¶"},{"json":{"notice":"¶"}}`))
	if r := converse(g, body); r.Request != redacted(body) {
		t.Errorf("got %s", r.Request)
	}
}

func TestWhatMustNotBeEdited(t *testing.T) {
	sigV4 := wire.Header{{Name: "authorization", Value: "AWS4-HMAC-SHA256 Credential=c"}, {Name: "accept-encoding", Value: "gzip"}}
	for fallback, want := range map[string]decision.Action{"Block": decision.Block, "Warn": decision.Warn} {
		g := newGuard(t, redactSecrets+"\nharden: {enabled: true}\nredaction: {fallback: "+fallback+"}")
		for _, e := range []guardtest.Exchange{
			{Header: sigV4, Request: with(`"system":[{"text":"§"}]`)},
			{Header: sigV4, Request: history(readCall, result(`{"text":"¶"}`))},
			{Header: sigV4, Request: with(`"toolConfig":{"tools":[{"toolSpec":{"name":"f","description":"¶"}}]}`)},
			{Request: said(`{"reasoningContent":{"reasoningText":{"text":"§","signature":"c2ln"}}}`)},
			{Request: asked(`{"document":{"name":"§","source":{"text":"a"}}}`)},
		} {
			e.Path, e.Request = claude+"/converse", planted(e.Request)
			r := g.Do(e)
			if r.Action() != want || r.Forwarded != (want == decision.Warn) || r.Forwarded && (r.Request != e.Request || len(r.RequestEdits) > 0) {
				t.Errorf("%s, %s: got %s, %s %v", fallback, e.Request, r.Action(), r.Request, r.RequestEdits)
			}
		}
	}
}

func TestToolRemoval(t *testing.T) {
	const (
		bad, good = `{"toolSpec":{"name":"bad","description":"¶"}}`, `{"toolSpec":{"name":"good"}}`
		anyTool   = `,"toolChoice":{"any":{}}`
	)
	request := func(turns, tools, choice string) string {
		return `{"messages":[` + turns + `],"toolConfig":{"tools":[` + tools + `]` + choice + `}}`
	}
	g := newGuard(t, "")
	for _, c := range []struct{ body, want string }{
		{request("", bad+","+good+","+cachePoint, anyTool), request("", good+","+cachePoint, anyTool)},
		{request("", bad+","+cachePoint+","+good, ""), request("", good, "")},
		{request("", bad+","+cachePoint, anyTool), history()},
		{request("", bad+","+good, `,"toolChoice":{"tool":{"name":"bad"}}`), history()},
		{request(message("system", `{"toolAddition":{"tool":{"name":"bad"}}}`), bad+","+good, ""), request("", good, "")},
	} {
		if r := converse(g, c.body); r.Request != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.body, r.Request, c.want)
		}
	}
	sent := converse(g, request(readCall+","+result(""), bad, anyTool)).Request
	if guardtest.Gather(t, sent, "toolConfig.tools.toolSpec.name") != "no_tool_available" || strings.Contains(sent, "toolChoice") {
		t.Errorf("a history with tool use needs a tool: %s", sent)
	}
}

func TestHardening(t *testing.T) {
	const (
		after   = `"},{"guardContent":{"text":{"text":"Two."}}},` + cachePoint + `],"messages":[{"role":"user","content":[{"text":"Hi"}]}`
		opening = `{"system":[{"text":"One.` + after
	)
	g := newGuard(t, "harden: {enabled: true, canary: true, spotlight: true}")
	first := strings.TrimSuffix(converse(g, opening+`]}`).Request, `]}`)
	if first == opening || !strings.HasSuffix(first, after) {
		t.Errorf("want only the plain block hardened: %s", first)
	}
	later := converse(g, opening+","+readCall+","+result(`{"text":"data"}`)+","+message("system", `{"text":"Three."}`)+`]}`).Request
	if !strings.HasPrefix(later, first) || !strings.Contains(later, `>\ndata\n</`) || !strings.Contains(later, `"Three."`) {
		t.Errorf("the later turn does not extend the first with a wrapped result: %s", later)
	}
}
