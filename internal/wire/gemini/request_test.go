package gemini_test

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/gemini"
)

const (
	modelPath     = "/v1beta/models/gemini-3"
	wholePath     = modelPath + ":generateContent"
	notice        = "[ShieldMesh withheld this content because it breaks the security policy.]"
	redactSecrets = "rules: [{match: {types: [secret]}, action: Redact}]"
)

// In a fixture, § is a secret, « and » its halves, ¶ an injection, and ¤ a secret in base64.
var (
	planted = strings.NewReplacer("§", guardtest.Secret, "«", guardtest.Secret[:20], "»", guardtest.Secret[20:],
		"¶", guardtest.Injection, "¤", base64.StdEncoding.EncodeToString([]byte(guardtest.Secret))).Replace
	redacted = strings.NewReplacer("§", "[REDACTED]", "«", "[REDACTED]", "»", "", "¶", notice, "¤", "W1JFREFDVEVEXQ==").Replace
)

func newGuard(t *testing.T, spec string) *guardtest.Guard {
	return guardtest.New(t, guardtest.Policy("test", spec), gemini.Claim)
}

func send(g *guardtest.Guard, body string) *guardtest.Result {
	return g.Do(guardtest.Exchange{Path: wholePath, Request: planted(body)})
}

func turn(role, parts string) string  { return `{"role":"` + role + `","parts":[` + parts + `]}` }
func contents(turns ...string) string { return `{"contents":[` + strings.Join(turns, ",") + `]}` }
func asked(parts string) string       { return contents(turn("user", parts)) }
func with(members string) string      { return `{"contents":[],` + members + `}` }

// places lists where findings were, as surface/tool, after the kind of a gap.
func places(r *guardtest.Result) string {
	var all []string
	for _, record := range r.Records {
		for _, p := range record.Policies {
			for _, f := range p.Findings {
				place := strings.TrimSuffix(f.Surface+"/"+f.Tool, "/")
				if f.Type == "uninspected" {
					place = f.Kind + "@" + place
				}
				all = append(all, place)
			}
		}
	}
	return strings.Join(slices.Compact(all), " ")
}

func TestRecognition(t *testing.T) {
	g, body := newGuard(t, ""), asked(`{"text":"hi"}`)
	for _, c := range []struct{ path, body, model string }{
		{wholePath + "?key=k", body, "gemini-3"},
		{modelPath + "%3AstreamGenerateContent?alt=sse", body, "gemini-3"},
		{"/gw/v1/projects/p/locations/l/publishers/google/models/Gemini-3:countTokens", body, "Gemini-3"},
		{"/v1/projects/p/locations/l/endpoints/77:generateContent", body, "77"},
		{modelPath + ":embedContent", `{"content":{}}`, "gemini-3"},
		{modelPath + ":batchEmbedContents", `{"requests":[]}`, "gemini-3"},
		{"/v1beta/cachedContents", `{"model":"models/gemini-3","system_instruction":{}}`, "gemini-3"},
		{"/v1beta/cachedContents/c1", `{"ttl":"5s"}`, ""},
		{"/cms/pages:generateContent", `{"page":7}`, ""},
		{modelPath + ":predict", body, ""},
	} {
		r := g.Do(guardtest.Exchange{Path: c.path, Request: c.body})
		if r.Request != c.body || (len(r.Records) > 0) != (c.model != "") || c.model != "" && r.Records[0].Model != c.model {
			t.Errorf("%s: %d records, want the model %q", c.path, len(r.Records), c.model)
		}
	}
}

func TestLiveSessionsAreRefused(t *testing.T) {
	for path, want := range map[string]int{
		"/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent?key=k":       400,
		"/ws/google.ai.generativelanguage.v1alpha.GenerativeService.BidiGenerateContentConstrained": 400,
		"/ws/google.cloud.aiplatform.v1.LlmBidiService/BidiGenerateContent":                         400,
		"/ws/notifications": 101,
	} {
		r := newGuard(t, "").Do(guardtest.Exchange{Method: http.MethodGet, Path: path, Header: wire.Header{{Name: "upgrade", Value: "websocket"}}, Status: 101})
		if r.Status != want {
			t.Errorf("%s: status %d, want %d", path, r.Status, want)
		}
	}
}

func TestRequestText(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, c := range []struct{ body, place string }{
		{with(`"systemInstruction":{"parts":[{"text":"§"}]}`), "system"},
		{with(`"system_instruction":{"parts":{"text":"§"}}`), "system"},
		{with(`"generationConfig":{"seed":12345678901234567890,"responseSchema":{"description":"§"}}`), "system"},
		{with(`"novel":["§"]`), "system"},
		{asked(`{"text":"a § b"}`), "user"},
		{`{"contents":{"parts":{"text":"§"}}}`, "user"},
		{asked(`{"inline_data":{"mime_type":"text/plain","data":"¤"}}`), "user"},
		{asked(`{"novel":{"deep":"§"}}`), "user"},
		{`{"content":{"parts":[{"text":"§"}]},"title":"§"}`, "user"},
		{`{"requests":[{"content":{"parts":[{"text":"hi"}]}},{"content":{"parts":[{"text":"§"}]}}]}`, "user"},
		{`{"generateContentRequest":` + asked(`{"text":"§"}`) + `}`, "user"},
		{contents(turn("model", `{"text":"§","thought":true,"thoughtSignature":"c2ln"}`)), "assistant"},
		{contents(turn("model", `{"function_call":{"name":"f","args":{"§":"§"}}}`)), "assistant/f"},
		{contents(turn("model", `{"toolCall":{"tool_type":"SEARCH","args":{"q":"§"}}}`)), "assistant/SEARCH"},
		{contents(turn("model", `{"executableCode":{"code":"§"}}`)), "assistant/codeExecution"},
		{asked(`{"functionResponse":{"name":"f","response":{"a":["§"]}}}`), "tool_result/f"},
		{asked(`{"function_response":{"name":"f","parts":[{"inlineData":{"mimeType":"text/csv","data":"¤"}}]}}`), "tool_result/f"},
		{contents(turn("model", `{"toolResponse":{"toolType":"SEARCH","response":{"a":"§"}}}`)), "tool_result/SEARCH"},
		{contents(turn("model", `{"code_execution_result":{"output":"§"}}`)), "tool_result/codeExecution"},
		{with(`"tools":[{"function_declarations":[{"name":"f","parameters":{"description":"§"}}]}]`), "tool_description/f"},
		{with(`"tools":[{"exa_ai_search":{"customConfigs":{"apiKey":"§"}}}]`), "tool_description/exaAiSearch"},
		{asked(`{"functionResponse":{"name":"f","response":{"thoughtSignature":"§"}}}`), "tool_result/f"},
	} {
		if r := send(g, c.body); r.Request != redacted(c.body) || places(r) != c.place {
			t.Errorf("%s\nbecame %s\nat %q, want %q", c.body, r.Request, places(r), c.place)
		}
	}
}

func TestUnreadContent(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, c := range []struct{ body, gaps string }{
		{asked(`{"inlineData":{"mimeType":"image/png","data":"§"}}`), "image@user"},
		{asked(`{"inline_data":{"mime_type":"audio/wav","data":"¤"}}`), "audio@user"},
		{asked(`{"inlineData":{"mimeType":"application/pdf","data":"¤"}}`), "file@user"},
		{asked(`{"fileData":{"mimeType":"video/mp4","fileUri":"https://a.test/v?t=§"}}`), "video@user"},
		{asked(`{"functionResponse":{"name":"f","parts":[{"file_data":{"file_uri":"gs://b/o"}}]}}`), "file@tool_result/f"},
		{with(`"cached_content":"cachedContents/c1"`), "server_history@assistant"},
		{with(`"continuationToken":"§"`), "server_history@assistant"},
		{with(`"generationConfig":{"speechConfig":{"voiceConfig":{"replicatedVoiceConfig":{"voiceSampleAudio":"§"}}}}`), "audio@system"},
		{contents(turn("model", `{"text":"","thought_signature":"§"},{"functionCall":{"id":"§","name":"f"},"thoughtSignature":"§"}`)), ""},
		{with(`"tools":[{"mcpServers":[{"name":"m","streamable_http_transport":{"headers":{"a":"§"}}}]},{"exaAiSearch":{"api_key":"§"}}]`), ""},
		{with(`"tools":[{"retrieval":{"externalApi":{"authConfig":{"apiKey":"§"}}},"googleMaps":{"authConfig":{"apiKey":"§"}}}]`), ""},
	} {
		if r := send(g, c.body); r.Request != planted(c.body) || places(r) != c.gaps {
			t.Errorf("%s\nbecame %s\nwith %q, want %q", c.body, r.Request, places(r), c.gaps)
		}
	}
}

func TestAmbiguousKeysAreRefused(t *testing.T) {
	g := newGuard(t, "")
	for _, body := range []string{
		with(`"systemInstruction":{},"system_instruction":{}`), `{"Contents":[]}`, asked(`{"text":"a","Text":"b"}`),
	} {
		if r := send(g, body); r.Forwarded || places(r) != "malformed@" {
			t.Errorf("%s: forwarded %t with %q", body, r.Forwarded, places(r))
		}
	}
}

func TestInjectionBlocksOnlyUntilAnswered(t *testing.T) {
	g := newGuard(t, "")
	attack, answer := turn("user", `{"text":"¶"}`), turn("model", `{"text":"No."}`)
	result := turn("user", `{"functionResponse":{"name":"f","response":{"ok":true}}}`)
	for _, body := range []string{contents(attack), contents(answer, attack, result)} {
		r := send(g, body)
		if r.Status != 400 || r.Header.Get("x-should-retry") != "false" || !strings.HasPrefix(r.Response, `{"error":{"code":400,`) ||
			guardtest.Gather(t, r.Response, "error.status") != "INVALID_ARGUMENT" {
			t.Errorf("%s: got %d %s", body, r.Status, r.Response)
		}
	}
	for _, body := range []string{
		contents(attack, answer, result), contents(attack, turn("user", `{"text":"Hello"}`)),
		asked(`{"functionResponse":{"name":"f","response":{"notice":"¶"}}}`),
	} {
		if r := send(g, body); r.Request != redacted(body) {
			t.Errorf("%s\nbecame %s", body, r.Request)
		}
	}
}

func TestToolRemoval(t *testing.T) {
	const bad, good = `{"name":"bad","description":"¶"}`, `{"name":"good"}`
	tools := func(functions, others string) string {
		return `"tools":[{"functionDeclarations":[` + functions + `]}` + others + `]`
	}
	allow := func(names string) string {
		return `,"toolConfig":{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":[` + names + `]}}`
	}
	g := newGuard(t, "")
	for _, c := range []struct{ body, want string }{
		{tools(bad+","+good, "") + allow(`"bad","good"`), with(tools(good, "") + allow(`"good"`))},
		{tools(bad+","+good, "") + allow(`"bad"`), with(tools(good, "") + `,"toolConfig":{"functionCallingConfig":{"mode":"NONE"}}`)},
		{tools(bad, "") + allow(`"bad"`), contents()},
		{tools(bad, `,{"googleSearch":{}}`) + allow(`"bad"`), with(`"tools":[{"googleSearch":{}}],"toolConfig":{}`)},
		{tools(good, `,{"fileSearch":{"metadataFilter":"¶"}}`), with(tools(good, ""))},
		{`"tools":{"function_declarations":` + bad + `},"tool_config":{}`, contents()},
	} {
		if r := send(g, with(c.body)); r.Request != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.body, r.Request, c.want)
		}
	}
	r := g.Do(guardtest.Exchange{Path: wholePath, Request: planted(with(tools(bad, ""))), Response: last(`{"functionCall":{"name":"bad"}}`)})
	if r.Action() != decision.Block {
		t.Errorf("a call to the removed tool got %s", r.Response)
	}
}

func TestHardening(t *testing.T) {
	g := newGuard(t, "harden: {enabled: true, canary: true, spotlight: true}")
	const opening = `{"system_instruction":{"parts":[{"text":"One."},{"text":"Two."}]},"contents":[{"parts":[{"text":"Hi"}]}`
	first := strings.TrimSuffix(send(g, opening+`]}`).Request, `]}`)
	if !strings.Contains(first, `{"text":"One."},{"text":"Two.\n`) {
		t.Errorf("the last part was not hardened: %s", first)
	}
	later := send(g, opening+","+turn("user", `{"functionResponse":{"name":"f","response":{"a":1}}}`)+`]}`).Request
	if !strings.HasPrefix(later, first) || !strings.HasSuffix(later, `":{"a":1}}}}]}]}`) {
		t.Errorf("the later turn does not extend the first with a wrapped result: %s", later)
	}
	if body := asked(`{"text":"Hi"}`); send(g, body).Request != body {
		t.Error("a request with no system prompt was changed")
	}
}
