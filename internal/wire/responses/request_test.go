package responses_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/responses"
)

const (
	responsesPath = "/v1/responses"
	redactSecrets = "rules: [{match: {types: [secret]}, action: Redact}]"
	hello         = `{"role":"user","content":"hello"}`
	readCall      = `{"type":"function_call","call_id":"c1","name":"read","arguments":"{}"}`
)

// In a fixture, § stands for a secret, ¶ for an injection, and ¤ for a secret in
// an opaque field, which must be neither found nor touched.
var (
	planted  = strings.NewReplacer("§", guardtest.Secret, "¤", guardtest.Secret, "¶", guardtest.Injection).Replace
	redacted = strings.NewReplacer("§", "[REDACTED]", "¤", guardtest.Secret,
		"¶", "[ShieldMesh withheld this content because it breaks the security policy.]").Replace
)

func newGuard(tb testing.TB, spec string) *guardtest.Guard {
	return guardtest.New(tb, guardtest.Policy("test", spec), responses.Claim)
}

func with(members string) string { return `{"model":"gpt","input":[],` + members + `}` }
func input(items string) string  { return `{"model":"gpt","input":[` + items + `]}` }
func user(parts string) string {
	return input(`{"type":"message","role":"user","content":[` + parts + `]}`)
}

func result(output string) string {
	return readCall + `,{"type":"function_call_output","call_id":"c1","output":` + output + `}`
}

func post(g *guardtest.Guard, body string) *guardtest.Result {
	return g.Do(guardtest.Exchange{Path: responsesPath, Request: planted(body)})
}

// findings returns those of the one policy, in both phases.
func findings(r *guardtest.Result) (all []decision.Finding) {
	for _, record := range r.Records {
		for _, p := range record.Policies {
			all = append(all, p.Findings...)
		}
	}
	return all
}

// places returns the surface and tool of each secret, and also the kind of each gap.
func places(r *guardtest.Result) string {
	var text string
	for _, f := range findings(r) {
		if f.Type != "secret" {
			text += " " + f.Kind
		}
		text += strings.TrimSuffix(" "+f.Surface+"/"+f.Tool, "/")
	}
	return strings.TrimSpace(text)
}

func TestRecognition(t *testing.T) {
	socket := wire.Header{{Name: "upgrade", Value: "websocket"}}
	for _, c := range []struct {
		method, path, body string
		header             wire.Header
		want               string
	}{
		{"POST", "/openai/v1/responses?api-version=1", `{"input":"hello"}`, nil, "redact"},
		{"POST", "/v1/responses", `{"prompt":{"id":"p"}}`, nil, "redact"},
		{"POST", "/v1/responses", `{"conversation":"c","model":"gpt"}`, nil, "redact"},
		{"POST", "/v1/responses/compact", `{"model":"gpt","previous_response_id":"resp_1"}`, nil, "redact"},
		{"POST", "/v1/responses/input_tokens", `{"input":"¶"}`, nil, "block"},
		{"POST", "/v1/responses/resp_1/cancel", "", nil, "redact"},
		{"GET", "/v1/responses/resp_1?include=x", "", nil, "redact"},
		{"GET", "/v1/responses", "", socket, "block"},
		{"GET", "/v1/realtime?model=m", "", socket, "block"},
		{"GET", "/v1/realtime/translations", "", socket, "block"},
		{"GET", "/v1/live/sessions", "", socket, "block"},
		{"GET", "/notifications", "", socket, "unrelated"},
		{"GET", "/forms/7/responses", "", nil, "unrelated"},
		{"GET", "/forms/7/responses/12", "", nil, "unrelated"},
		{"POST", "/forms/7/responses", `{"prompt":"Which car?","answers":["§"]}`, nil, "unrelated"},
		{"POST", "/orders/12/cancel", "", nil, "unrelated"},
		{"DELETE", "/v1/responses/resp_1", "", nil, "unrelated"},
	} {
		g := newGuard(t, "")
		r := g.Do(guardtest.Exchange{Method: c.method, Path: c.path, Header: c.header, Request: planted(c.body), Response: planted(reply(message("§")))})
		got := string(r.Action())
		if len(g.Passes) > 0 {
			got = "unrelated"
		}
		if got != c.want {
			t.Errorf("%s %s %s: %s, want %s", c.method, c.path, c.body, got, c.want)
		}
	}
}

func TestRequestPlaces(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, c := range [][2]string{
		{with(`"instructions":"§","n":12345678901234567890`), "system"},
		{with(`"text":{"format":{"schema":{"description":"§"}}},"new":"§"`), "system"},
		{with(`"prompt":{"id":"¤","variables":{"a":"§","b":{"type":"input_text","text":"§"}}}`), "server_history system user"},
		{`{"input":"§"}`, "user"},
		{input(`{"role":"developer","content":"§"},{"role":"system","content":[{"type":"input_text","text":"§"}]}`), "system"},
		{user(`{"type":"input_text","text":"§","prompt_cache_breakpoint":{"mode":"explicit"}},{"type":"new","deep":["§"]}`), "user"},
		{input(`{"type":"new","id":"¤","encrypted_content":"§"}`), "user"},
		{input(`{"type":"mcp_approval_response","approval_request_id":"¤","reason":"§"}`), "user"},
		{input(message("§") + `,{"role":"assistant","content":[{"type":"refusal","refusal":"§"}]}`), "assistant"},
		{input(`{"type":"reasoning","id":"¤","encrypted_content":"¤","summary":[{"type":"summary_text","text":"§"}]}`), "assistant"},
		{input(`{"type":"function_call","id":"¤","call_id":"¤","name":"read","arguments":"{\"call_id\":\"§\"}"}`), "assistant/read"},
		{input(result(`"{\"§\":[\"§\"]}"`)), "tool_result/read"},
		{input(result(`[{"type":"input_text","text":"§"}]`)), "tool_result/read"},
		{input(`{"type":"custom_tool_call","call_id":"c","name":"sql"},{"type":"custom_tool_call_output","call_id":"c","output":"§"}`), "tool_result/sql"},
		{input(`{"type":"shell_call","call_id":"c"},{"type":"shell_call_output","call_id":"c","output":[{"stdout":"§","stderr":"§"}]}`), "tool_result/shell"},
		{input(`{"type":"local_shell_call","call_id":"c"},{"type":"local_shell_call_output","id":"c","output":"§"}`), "tool_result/local_shell"},
		{input(`{"type":"apply_patch_call","call_id":"c"},{"type":"apply_patch_call_output","call_id":"c","output":"§"}`), "tool_result/apply_patch"},
		{input(`{"type":"program","call_id":"c","fingerprint":"¤"},{"type":"program_output","call_id":"c","result":"§"}`), "tool_result/program"},
		{input(`{"type":"mcp_call","name":"far","arguments":"{}","output":"§"}`), "tool_result/far"},
		{input(`{"type":"file_search_call","results":[{"file_id":"¤","text":"§"}]}`), "tool_result/file_search"},
		{with(`"tools":[{"type":"function","name":"read","parameters":{"headers":"§"}}]`), "tool_description/read"},
		{with(`"tools":[{"type":"namespace","name":"crm","description":"§","tools":[{"name":"read","description":"§"}]}]`), "tool_description/read tool_description/crm"},
		{with(`"tools":[{"type":"mcp","server_label":"far","server_description":"§","server_url":"¤","authorization":"¤","headers":{"a":"¤"}}]`), "tool_description/far"},
		{with(`"tools":[{"type":"shell","environment":{"skills":[{"description":"§"}],"network_policy":{"domain_secrets":[{"value":"¤"}]}}}]`), "tool_description/shell"},
		{input(`{"type":"additional_tools","tools":[{"name":"a","description":"§"}]}`), "tool_description/a"},
		{input(`{"type":"tool_search_output","tools":[{"name":"a","description":"§"}]}`), "tool_description/a"},
		{input(`{"type":"mcp_list_tools","tools":[{"name":"a","description":"§"}]}`), "tool_description/a"},

		{input(`{"type":"compaction","id":"¤","encrypted_content":"¤"}`), ""},
		{with(`"tools":[{"type":"code_interpreter","container":{"network_policy":{"domain_secrets":[{"value":"¤"}]}}}]`), ""},

		{user(`{"type":"input_image","image_url":"data:image/png;base64,¤"}`), "image user"},
		{user(`{"type":"input_audio","input_audio":{"data":"¤"}}`), "audio user"},
		{user(`{"type":"input_file","file_data":"data:application/pdf;base64,¤"},{"type":"input_file","file_url":"¤"}`), "file user"},
		{input(`{"type":"computer_call_output","output":{"type":"computer_screenshot","image_url":"¤"}}`), "image tool_result"},
		{input(`{"type":"image_generation_call","result":"¤"}`), "image tool_result/image_generation"},
		{with(`"tools":[{"type":"image_generation","input_image_mask":{"image_url":"¤"}}]`), "image tool_description/image_generation"},
		{with(`"previous_response_id":"¤"`), "server_history assistant"},
		{with(`"conversation":{"id":"¤"}`), "server_history assistant"},
		{input(`{"type":"item_reference","id":"¤"},{"id":"¤"}`), "server_history assistant"},
	} {
		if r := post(g, c[0]); places(r) != c[1] || r.Request != redacted(c[0]) {
			t.Errorf("%s\nfound %q, want %q; forwarded\n%s", c[0], places(r), c[1], r.Request)
		}
	}
}

func TestTextFiles(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, prefix := range []string{"", "data:text/plain;base64,"} {
		file := user(`{"type":"input_file","filename":"a.txt","file_data":"` + prefix + `%s"}`)
		encode := func(text string) string { return fmt.Sprintf(file, base64.StdEncoding.EncodeToString([]byte(text))) }
		if r := post(g, encode(planted("key: §"))); r.Request != encode(redacted("key: §")) {
			t.Errorf("found %q; forwarded %s", places(r), r.Request)
		}
	}
}

func TestWhatBlocksARequest(t *testing.T) {
	const attack = `{"role":"user","content":"¶"}`
	g := newGuard(t, redactSecrets)
	for body, blocked := range map[string]bool{
		`{"input":"¶"}`: true,
		`{"prompt":{"id":"p","variables":{"a":"¶"}}}`: true,
		input(hello + "," + attack):                   true,
		input(attack + `,{"role":"developer","content":"Be brief."},{"id":"m"},{"type":"function_call_output","output":"ok"}`): true,
		input(`{"type":"reasoning","signature":"c2ln","content":[{"type":"reasoning_text","text":"§"}]}`):                      true,
		input(`{"role":"user","content":"hello","Content":"hello"}`):                                                           true,
		input(attack + "," + hello):                                       false,
		input(attack + "," + message("No.")):                              false,
		input(attack + "," + result(`"ok"`)):                              false,
		input(hello + "," + result(`[{"type":"input_text","text":"¶"}]`)): false,
	} {
		if r := post(g, body); blocked {
			checkRefusal(t, r)
		} else if r.Request != redacted(body) {
			t.Errorf("%s: forwarded %q", body, r.Request)
		}
	}
}

func checkRefusal(t *testing.T, r *guardtest.Result) {
	t.Helper()
	if r.Status != http.StatusBadRequest || r.Header.Get("x-should-retry") != "false" ||
		!parse(t, r.Response).Get("error").Get("code").Is("shieldmesh_blocked") {
		t.Errorf("not a refusal: %d %v %s, for %s", r.Status, r.Header, r.Response, r.Request)
	}
}

func TestToolRemoval(t *testing.T) {
	const (
		bad, named = `{"type":"function","name":"bad","description":"¶"}`, `{"type":"function","name":"bad"}`
		good       = `{"type":"function","name":"good"}`
		both, left = `"tools":[` + bad + `,` + good + `],"tool_choice":`, `"tools":[` + good + `],"tool_choice":`
	)
	g := newGuard(t, "")
	for _, c := range [][2]string{
		{with(both + `"required"`), with(left + `"required"`)},
		{with(both + good), with(left + good)},
		{with(both + named), with(left + `"none"`)},
		{with(both + `{"type":"allowed_tools","tools":[` + named + `,` + good + `]}`), with(left + `{"type":"allowed_tools","tools":[` + good + `]}`)},
		{with(both + `{"type":"allowed_tools","tools":[` + named + `]}`), with(left + `"none"`)},
		{with(`"tools":[` + bad + `],"tool_choice":"required"`), input("")},
		{with(`"tools":[{"type":"namespace","name":"crm","tools":[` + bad + `]}]`), input("")},
		{with(`"tools":[{"type":"namespace","name":"crm","description":"¶","tools":[` + named + `]},` + good + `],"tool_choice":` + named), with(left + `"none"`)},
		{with(`"tools":[{"type":"mcp","server_label":"far","server_description":"¶"},` + good + `],"tool_choice":{"type":"mcp","server_label":"far"}`), with(left + `"none"`)},
		{input(`{"type":"additional_tools","tools":[` + bad + `]},` + hello), input(hello)},
		{input(`{"type":"tool_search_output","tools":[` + bad + `]}`), input(`{"type":"tool_search_output","tools":[]}`)},
	} {
		if r := post(g, c[0]); r.Request != c[1] {
			t.Errorf("%s\nforwarded %s", c[0], r.Request)
		}
	}
	checkRefusal(t, g.Do(guardtest.Exchange{
		Path: responsesPath, Request: planted(with(both + `"auto"`)), Response: reply(`{"type":"function_call","name":"bad","arguments":"{}"}`),
	}))
}

func TestHardeningIsTheSameOnEveryTurn(t *testing.T) {
	g := newGuard(t, "harden: {enabled: true, canary: true}")
	plain := input(hello + `,{"role":"developer","content":"Later."}`)
	if post(g, plain).Request != plain {
		t.Error("a request without an opening prompt was hardened")
	}
	// The first verb is the one place where text is added, and the second takes the turns.
	for _, layout := range []string{
		`{"instructions":"Be brief.%s","input":[{"role":"developer","content":"More."},%s]}`,
		`{"instructions":"","input":[{"role":"system","content":"One."},{"role":"developer","content":"Be brief.%s"},%s]}`,
		`{"input":[{"type":"additional_tools","tools":[]},{"role":"developer","content":[{"type":"input_text","text":"Be brief.%s","prompt_cache_breakpoint":{}}]},%s]}`,
	} {
		first := post(g, fmt.Sprintf(layout, "", hello)).Request
		_, added, _ := strings.Cut(first, "Be brief.")
		added, _, _ = strings.Cut(added, `"`)
		turns := hello + "," + result(`"ok"`) + `,{"role":"developer","content":"Later."}`
		if later := post(g, fmt.Sprintf(layout, "", turns)).Request; !strings.Contains(added, "SMC-") || later != fmt.Sprintf(layout, added, turns) {
			t.Errorf("first turn %s\nlater turn %s", first, later)
		}
	}
}

func TestEchoedPromptIsRestored(t *testing.T) {
	g := newGuard(t, "harden: {enabled: true, canary: true}")
	hardened := string(parse(t, post(g, question).Request).Get("instructions").Raw())
	original := string(parse(t, question).Get("instructions").Raw())
	const echo = `{"instructions":%[1]s,"tools":[{"description":"¤"}],"output":[]}`
	stored := whole(echo)
	stored.Method, stored.Path, stored.Request = http.MethodGet, responsesPath+"/resp_1", ""
	for _, e := range []guardtest.Exchange{
		whole(echo), stored,
		whole(`{"instructions":[{"role":"developer","content":[{"type":"input_text","text":%[1]s}]}]}`),
		whole(reply(`{"type":"message","role":"developer","content":[{"type":"input_text","text":%[1]s}]}`)),
		streamed(`{"type":"response.created","response":`+echo+`}`, `{"type":"response.completed","response":`+echo+`}`),
	} {
		layout := planted(e.Response)
		e.Response = fmt.Sprintf(layout, hardened)
		if r := g.Do(e); hardened == original || r.Response != fmt.Sprintf(layout, original) || r.Action() != decision.Allow {
			t.Errorf("found %q; sent %s", places(r), r.Response)
		}
	}
}

func TestSpotlightLeavesHostedResults(t *testing.T) {
	g := newGuard(t, "harden: {enabled: true, spotlight: true}")
	got := post(g, input(`{"role":"system","content":"Be brief."},{"type":"mcp_call","output":"theirs"},`+result(`"ours"`))).Request
	if !strings.Contains(got, `>\nours\n</tool-data-`) || !strings.Contains(got, `"theirs"`) {
		t.Errorf("forwarded %s", got)
	}
}
