package anthropic_test

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/anthropic"
)

const (
	messagesPath = "/v1/messages"
	vertexModels = "/v1/projects/p/locations/l/publishers/anthropic/models/"
	notice       = "[ShieldMesh withheld this content because it breaks the security policy.]"
	readCall     = `{"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"read","input":{}}]}`
)

// In a fixture, § stands for a secret and ¶ for an injection.
var (
	planted  = strings.NewReplacer("§", guardtest.Secret, "¶", guardtest.Injection).Replace
	redacted = strings.NewReplacer("§", "[REDACTED]", "¶", notice).Replace
)

func newGuard(tb testing.TB, spec string) *guardtest.Guard {
	return guardtest.New(tb, guardtest.Policy("test", spec), anthropic.Claim)
}

const redactSecrets = "rules: [{match: {types: [secret]}, action: Redact}]"

func request(members string) string { return `{"model":"claude","max_tokens":9,` + members + `}` }
func turns(messages string) string  { return request(`"messages":[` + messages + `]`) }
func user(blocks string) string     { return `{"role":"user","content":[` + blocks + `]}` }
func said(blocks string) string     { return `{"role":"assistant","content":[` + blocks + `]}` }

func result(content string) string {
	return readCall + "," + user(`{"type":"tool_result","tool_use_id":"t1","content":`+content+`}`)
}

func serverResult(content string) string {
	return `{"type":"server_tool_use","id":"s1","name":"host","input":{}},{"type":"any_tool_result","tool_use_id":"s1","content":` + content + `}`
}

// places returns "kind@surface", with "/tool" if there is one, for each finding.
func places(r *guardtest.Result) string {
	var names []string
	for _, record := range r.Records {
		for _, p := range record.Policies {
			for _, f := range p.Findings {
				if f.Type != "uninspected" {
					f.Kind = f.Type
				}
				names = append(names, strings.TrimSuffix(f.Kind+"@"+f.Surface+"/"+f.Tool, "/"))
			}
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestRecognition(t *testing.T) {
	body := turns(`{"role":"user","content":"hello"}`)
	for _, c := range []struct{ path, body, model string }{
		{"/v1/messages?beta=true", body, "claude"},
		{"/gateway/anthropic/messages/", body, "claude"},
		{"/v1/messages", `{"messages":[{"role":"user","content":"` + strings.Repeat("a ", 1<<16) + `"}],"model":"last"}`, "last"},
		{"/v1/messages/count_tokens", `{"model":"claude","messages":[]}`, "claude"},
		{"/v1/messages/batches", `{"requests":[{"custom_id":"a","params":` + body + `}]}`, "claude"},
		{vertexModels + "Claude@2026:streamRawPredict", `{"anthropic_version":"v","messages":[]}`, "Claude@2026"},
		{vertexModels + "count-tokens:rawPredict", body, "claude"},
		{"/v1/projects/p/locations/l/endpoints/1:rawPredict", `{"anthropic_version":"v","model":"m"}`, "m"},
		{"/v1/projects/p/locations/l/endpoints/1:rawPredict", `{"instances":[1]}`, ""},
		{"/sms/v1/messages", `{"messages":[{"to":"+41","text":"hello"}]}`, ""},
		{"/v1/messages", `{"channel":"c","text":"hello"}`, ""},
		{"/v1/messages/batches", `{"requests":[{"to":"+41"}]}`, ""},
		{"/v1/threads/thread_1/messages", body, ""},
		{"/v1/other", body, ""},
	} {
		r := newGuard(t, "").Do(guardtest.Exchange{Path: c.path, Request: c.body})
		model := ""
		if len(r.Records) > 0 {
			model = r.Records[0].Model
		}
		if model != c.model || r.Request != c.body {
			t.Errorf("%s %.60s: model %q, want %q; status %d", c.path, c.body, model, c.model, r.Status)
		}
	}
	if _, ok := anthropic.Claim(wire.NewHead(http.MethodGet, messagesPath, wire.Header{{Name: "upgrade", Value: "websocket"}}, true)); ok {
		t.Error("a chat service's WebSocket was claimed")
	}
}

// Each secret is redacted and no other byte changes. The opaque fields hold the
// secret itself, which must be neither found nor touched.
func TestRequestPlaces(t *testing.T) {
	const opaque = `"` + guardtest.Secret + `"`
	g := newGuard(t, redactSecrets)
	for _, c := range []struct{ body, want string }{
		{request(`"messages":[],"system":"§"`), "secret@system"},
		{request(`"messages":[],"system":[{"type":"text","text":"§","cache_control":{"type":"ephemeral"}}],"n":12345678901234567890`), "secret@system"},
		{request(`"messages":[],"output_config":{"format":{"schema":{"description":"§"}}}`), "secret@system"},
		{request(`"messages":[],"tools":[{"name":"read","input_schema":{"description":"§"}}]`), "secret@tool_description/read"},
		{turns(`{"role":"system","content":"§"}`), "secret@system"},
		{turns(`{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"new","description":"§"}}}]}`), "secret@tool_description/new"},
		{turns(`{"role":"user","content":"§"}`), "secret@user"},
		{turns(`{"role":"user","content":"hello","new":"§"}`), "secret@user"},
		{turns(user(`{"type":"text","text":"§"}`)), "secret@user"},
		{turns(user(`{"type":"new","signature":{"deep":["§"]}}`)), "secret@user"},
		{turns(user(`{"type":"document","source":{"type":"text","data":"§"},"title":"§","context":"§"}`)), "secret@user"},
		{turns(user(`{"type":"document","source":{"type":"content","content":[{"type":"text","text":"§"}]}}`)), "secret@user"},
		{turns(user(`{"type":"search_result","source":"§","title":"§","content":[{"type":"text","text":"§"}]}`)), "secret@user"},
		{turns(said(`{"type":"text","text":"§","citations":[{"type":"web_search_result_location","cited_text":"§","encrypted_index":` + opaque + `}]}`)), "secret@assistant"},
		{turns(said(`{"type":"tool_use","id":` + opaque + `,"name":"read","input":{"signature":"§"}}`)), "secret@assistant/read"},
		{turns(said(`{"type":"thinking","thinking":"§","signature":""},{"type":"compaction","content":"§"}`)), "secret@assistant"},
		{turns(said(`{"type":"mcp_tool_listing","tools":[{"name":"far","description":"§"}]}`)), "secret@tool_description/far"},
		{turns(result(`"§"`)), "secret@tool_result/read"},
		{turns(result(`"{\"§\":[\"§\"]}"`)), "secret@tool_result/read"},
		{turns(result(`[{"type":"text","text":"§"},{"type":"document","source":{"type":"text","data":"§"}}]`)), "secret@tool_result/read"},
		{turns(said(serverResult(`[{"type":"web_search_result","title":"§","encrypted_content":` + opaque + `}]`))), "secret@tool_result/host"},
		{turns(said(serverResult(`{"type":"web_fetch_result","content":{"type":"document","source":{"type":"text","data":"§"}}}`))), "secret@tool_result/host"},
		{turns(said(serverResult(`{"type":"encrypted_code_execution_result","stderr":"§","encrypted_stdout":` + opaque + `}`))), "secret@tool_result/host"},
		{turns(said(serverResult(`{"type":"bash_code_execution_result","stdout":"§","content":[]}`))), "secret@tool_result/host"},
		{turns(said(serverResult(`{"type":"text_editor_code_execution_view_result","file_type":"text","content":"§"}`))), "secret@tool_result/host"},

		{turns(said(`{"type":"thinking","thinking":"hm","signature":` + opaque + `},{"type":"redacted_thinking","data":` + opaque + `}`)), ""},
		{turns(said(`{"type":"compaction","content":"so far","encrypted_content":` + opaque + `,"signature":` + opaque + `}`)), ""},
		{request(`"messages":[],"fallback_credit_token":` + opaque + `,"mcp_servers":[{"name":"far","url":` + opaque + `,"authorization_token":` + opaque + `}]`), ""},

		{turns(user(`{"type":"image","source":{"type":"base64","media_type":"image/png","data":` + opaque + `}}`)), "image@user"},
		{turns(result(`[{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}]`)), "image@tool_result/read"},
		{turns(user(`{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":` + opaque + `}}`)), "file@user"},
		{turns(user(`{"type":"document","source":{"type":"file","file_id":"f"}},{"type":"container_upload","file_id":"f"}`)), "file@user"},
		{turns(said(serverResult(`{"type":"text_editor_code_execution_view_result","file_type":"image","content":` + opaque + `}`))), "image@tool_result/host"},
		{request(`"messages":[],"thread":{"type":"continue","previous_message_id":"m"}`), "server_history@assistant"},
	} {
		r := g.Do(guardtest.Exchange{Path: messagesPath, Request: planted(c.body)})
		if got := places(r); got != c.want || r.Request != redacted(c.body) {
			t.Errorf("%s\nfound %q, want %q; forwarded\n%s", c.body, got, c.want, r.Request)
		}
	}
}

func TestTextualBase64(t *testing.T) {
	body := func(text string) string {
		return turns(user(`{"type":"document","source":{"type":"base64","media_type":"text/plain","data":"` + base64.StdEncoding.EncodeToString([]byte(text)) + `"}}`))
	}
	r := newGuard(t, redactSecrets).Do(guardtest.Exchange{Path: messagesPath, Request: body(planted("key: §"))})
	if r.Request != body(redacted("key: §")) {
		t.Errorf("forwarded %s", r.Request)
	}
}

func TestWhatBlocksARequest(t *testing.T) {
	const attack, clean = `{"role":"user","content":"¶"}`, `{"role":"user","content":"hello"}`
	g := newGuard(t, redactSecrets)
	for name, c := range map[string]struct {
		body    string
		blocked bool
	}{
		"latest message":         {turns(clean + "," + attack), true},
		"followed by a system":   {turns(attack + `,{"role":"system","content":"Be brief."}`), true},
		"followed by results":    {turns(attack + "," + user(`{"type":"tool_result","tool_use_id":"t1","content":"ok"}`)), true},
		"beside a result":        {turns(readCall + "," + user(`{"type":"tool_result","tool_use_id":"t1","content":"ok"},{"type":"text","text":"¶"}`)), true},
		"answered":               {turns(attack + "," + result(`"ok"`)), false},
		"followed by a new turn": {turns(attack + "," + clean), false},
		"in a result":            {turns(clean + "," + result(`[{"type":"text","text":"¶"}]`)), false},
		"signed thinking":        {turns(said(`{"type":"thinking","thinking":"§","signature":"c2ln"}`)), true},
		"signed compaction":      {turns(said(`{"type":"compaction","content":"§","signature":"c2ln"}`)), true},
		"a key in two cases":     {turns(`{"role":"user","content":"hello","Content":"hello"}`), true},
	} {
		r := g.Do(guardtest.Exchange{Path: messagesPath, Request: planted(c.body)})
		if c.blocked {
			checkRefusal(t, r)
		} else if r.Request != redacted(c.body) {
			t.Errorf("%s: forwarded %q", name, r.Request)
		}
	}
}

func checkRefusal(t *testing.T, r *guardtest.Result) {
	t.Helper()
	body := parse(t, r.Response)
	if r.Status != http.StatusBadRequest || r.Header.Get("x-should-retry") != "false" || !body.Get("type").Is("error") ||
		!body.Get("error").Get("type").Is("invalid_request_error") || !strings.Contains(body.Get("error").Get("message").Text(), r.Records[0].ID) {
		t.Errorf("not a refusal: %d %v %s, for %s", r.Status, r.Header, r.Response, r.Request)
	}
}

func TestEveryEntryOfABatchIsRead(t *testing.T) {
	body := `{"requests":[{"params":` + turns(`{"role":"user","content":"hello"}`) + `},{"params":` + turns(result(`"¶"`)) + `}]}`
	r := newGuard(t, "").Do(guardtest.Exchange{Path: messagesPath + "/batches", Request: planted(body)})
	if r.Request != redacted(body) {
		t.Errorf("forwarded %s", r.Request)
	}
}

func TestToolRemoval(t *testing.T) {
	const bad, good, ref = `{"name":"bad","description":"¶"}`, `{"name":"good"}`, `{"type":"tool_reference","tool_name":"bad"}`
	const both = `"tools":[` + bad + `,` + good + `]`
	g := newGuard(t, "")
	for _, c := range [][2]string{
		{`"messages":[],` + both + `,"tool_choice":{"type":"any"}`, `"messages":[],"tools":[` + good + `],"tool_choice":{"type":"any"}`},
		{`"messages":[],` + both + `,"tool_choice":{"type":"tool","name":"bad"}`, `"messages":[],"tools":[` + good + `],"tool_choice":{"type":"none"}`},
		{`"messages":[],"tools":[` + bad + `],"tool_choice":{"type":"any"}`, `"messages":[]`},
		{
			both + `,"messages":[` + result(`[`+ref+`]`) + `]`,
			`"tools":[` + good + `],"messages":[` + result(`[{"type":"text","text":"[ShieldMesh withheld a tool.]"}]`) + `]`,
		},
		{
			both + `,"messages":[` + said(serverResult(`{"type":"tool_search_tool_search_result","tool_references":[`+ref+`]}`)) + `]`,
			`"tools":[` + good + `],"messages":[` + said(serverResult(`{"type":"tool_search_tool_search_result","tool_references":[]}`)) + `]`,
		},
		{
			`"messages":[` + user(`{"type":"text","text":"hello"},{"type":"tool_addition","tool":{"type":"tool_definition","definition":`+bad+`}}`) + `]`,
			`"messages":[` + user(`{"type":"text","text":"hello"}`) + `]`,
		},
	} {
		r := g.Do(guardtest.Exchange{
			Path: messagesPath, Request: planted(request(c[0])), Response: reply(`{"type":"tool_use","id":"t","name":"bad","input":{}}`),
		})
		if r.Request != request(c[1]) || r.Action() != decision.Block {
			t.Errorf("%s\nforwarded %s, and a call to the tool got %s", c[0], r.Request, r.Action())
		}
	}
}

func TestHardening(t *testing.T) {
	const hello, rules = `{"role":"user","content":"hello"}`, `\n\n<security-rules>`
	g := newGuard(t, "harden: {enabled: true, canary: true}")
	forward := func(body string) string { return g.Do(guardtest.Exchange{Path: messagesPath, Request: body}).Request }
	// ↓ is the one place where text is added.
	for _, opening := range []string{
		`"system":"Be brief.↓","messages":[`,
		`"system":[{"type":"text","text":"One."},{"type":"text","text":"Be brief.↓","cache_control":{"type":"ephemeral"}}],"messages":[`,
		`"system":"Be brief.↓","messages":[{"role":"system","content":"For now."},`,
		`"messages":[{"role":"system","content":"Be brief.↓"},`,
	} {
		before, after, _ := strings.Cut(opening, "↓")
		first := forward(request(before + after + hello + `]`))
		_, added, _ := strings.Cut(first, before)
		added, _, _ = strings.Cut(added, after+hello)
		later := hello + "," + said(`{"type":"text","text":"Hi."}`) + `,{"role":"system","content":"Later."}]`
		if got := forward(request(before + after + later)); !strings.HasPrefix(added, rules) || got != request(before+added+after+later) {
			t.Errorf("%s\nfirst turn %s\nlater turn %s", opening, first, got)
		}
	}
	if body := turns(hello + `,{"role":"system","content":"Later."}`); forward(body) != body {
		t.Error("a request without an opening prompt was hardened")
	}
}

func TestSpotlightWrapsOnlyTheClientsResults(t *testing.T) {
	body := request(`"system":"Be brief.","messages":[` + said(serverResult(`"theirs"`)) + "," + result(`[{"type":"text","text":"ours"}]`) + `]`)
	r := newGuard(t, "harden: {enabled: true, spotlight: true}").Do(guardtest.Exchange{Path: messagesPath, Request: body})
	if !strings.Contains(r.Request, `>\nours\n</tool-data-`) || !strings.Contains(r.Request, `"theirs"`) {
		t.Errorf("forwarded %s", r.Request)
	}
}
