package chat_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire/chat"
)

const redactSecrets = "rules: [{match: {types: [secret]}, action: Redact}]"

func newGuard(t *testing.T, spec string) *gt.Guard {
	return gt.New(t, gt.Policy("p", spec), chat.Claim)
}

// secret and redacted fill in each $ of a template.
func secret(template string) string   { return strings.ReplaceAll(template, "$", gt.Secret) }
func redacted(template string) string { return strings.ReplaceAll(template, "$", "[REDACTED]") }

// request returns an exchange whose request has these members, or else this message.
func request(template string) gt.Exchange {
	body := `{"messages":[],` + template + `}`
	if strings.HasPrefix(template, "{") {
		body = gt.ChatRequest(template)
	}
	return gt.Exchange{Path: gt.ChatPath, Request: body}
}

// places returns the surfaces and kinds of what was found, once each.
func places(r *gt.Result) string {
	found := r.Findings()
	for i, f := range found {
		if found[i] = strings.TrimPrefix(f, "uninspected/"); strings.HasPrefix(f, "secret/") {
			_, found[i], _ = strings.Cut(f, "@")
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), " ")
}

func TestEveryTextOfARequestIsRead(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for surface, templates := range map[string][]string{
		"system": {
			`{"role":"system","content":"$"}`,
			`{"role":"developer","content":[{"type":"text","text":"$","cache_control":{"type":"ephemeral"}}]}`,
			`"response_format":{"json_schema":{"schema":{"description":"$"}}}`,
			`"seed":12345678901234567890,"novel":[{"$":1.0}]`,
		},
		"user": {
			`{"role":"user","content":"$"}`,
			`{"role":"user","content":["$",{"text":"$"},{"type":"novel","body":{"a":"$"}}],"name":"$"}`,
			`{"role":"user","content":[{"type":"text","text":{"a":"$"}}]}`,
			`{"role":"$","content":null}`,
			`"prompt":"$"`,
			`"prediction":{"type":"content","content":"$"}`,
			`"chat_template_kwargs":{"a":"$"}`,
		},
		"assistant": {
			`{"role":"assistant","content":[{"type":"refusal","refusal":"$"}],"refusal":"$"}`,
			`{"role":"assistant","reasoning":"$","reasoning_content":"$","reasoning_details":[{"text":"$"},{"summary":"$"}]}`,
			`{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"$"}]}]}`,
			`{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":"{\"a\":\"$\"}","novel":"$"}},{"custom":{"name":"g","input":"$"}},{"function":"$"}]}`,
			`{"role":"assistant","function_call":{"name":"f","arguments":{"a":"$"}}}`,
		},
		"tool_result": {
			`{"role":"tool","tool_call_id":"a","content":"$"}`,
			`{"role":"tool","content":[{"type":"text","text":"{\"$\": [\"\\n$\"]}"}]}`,
			`{"role":"function","name":"f","content":"$"}`,
			`"documents":[{"title":"t","text":"$"}]`,
		},
		"tool_description": {
			`"tools":[{"type":"function","function":{"name":"f","description":"$","parameters":{"properties":{"$":{"enum":["$"]}}}}}]`,
			`"tools":[{"type":"custom","custom":{"name":"f","description":"$"}}]`,
			`"functions":[{"name":"f","description":"$"}]`,
		},
	} {
		for _, template := range templates {
			if r := g.Do(request(secret(template))); r.Request != request(redacted(template)).Request || places(r) != surface {
				t.Errorf("%s\nfound in %q, want %s; forwarded %s", template, places(r), surface, r.Request)
			}
		}
	}
}

func TestWhatIsNotReadIsReportedOrOpaque(t *testing.T) {
	g := newGuard(t, redactSecrets)
	part := func(part string) string { return `{"role":"user","content":[` + part + `]}` }
	for template, want := range map[string]string{
		part(`{"type":"image_url","image_url":{"url":"data:image/png;base64,$"}}`):                   "image@user",
		part(`{"type":"input_audio","input_audio":{"data":"$"}}`):                                    "audio@user",
		part(`{"type":"video_url","video_url":{"url":"$"}}`):                                         "video@user",
		part(`{"type":"file","file":{"file_id":"$"}}`):                                               "file@user",
		part(`{"type":"file","file":{"file_data":"data:application/pdf;base64,$"}}`):                 "file@user",
		part(`{"type":"document_url","document_url":"$"}`):                                           "file@user",
		`{"role":"assistant","audio":{"id":"a"}}`:                                                    "audio@assistant",
		`"data_sources":[{"parameters":{"authentication":{"key":"$"}}}]`:                             "server_history@tool_result",
		`{"role":"assistant","reasoning_details":[{"data":"$","signature":"$"}]}`:                    "",
		`{"role":"assistant","tool_calls":[{"extra_content":{"google":{"thought_signature":"$"}}}]}`: "",
	} {
		e := request(secret(template))
		if r := g.Do(e); r.Request != e.Request || places(r) != want {
			t.Errorf("%s\nfound %q, want %q; forwarded %s", template, places(r), want, r.Request)
		}
	}
}

func TestTextFilesAreDecoded(t *testing.T) {
	for _, mediaType := range []string{"text/plain;charset=utf-8", "application/json"} {
		file := func(text string) gt.Exchange {
			data := "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString([]byte(text))
			return request(`{"role":"user","content":[{"type":"file","file":{"file_data":"` + data + `"}}]}`)
		}
		if r := newGuard(t, redactSecrets).Do(file(secret("key $"))); r.Request != file(redacted("key $")).Request {
			t.Errorf("forwarded %s", r.Request)
		}
	}
}

func TestRelativesOfChat(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, c := range []struct{ path, request, response, want string }{
		{"/api/v1/chat/completions", `{"prompt":"$"}`, `{"choices":[{"text":"$"}]}`, "output user"},
		{"/v1/completions", `{"prompt":["a","$"],"suffix":"$"}`, `{"choices":[{"text":"$"}]}`, "output user"},
		{"/v1/completions", `{"prompt":[[1,2],[3]]}`, `{}`, "token_ids@user"},
		{"/v1/embeddings", `{"input":"$"}`, `{"data":[{"embedding":[0.5]}]}`, "user"},
		{"/v1/embeddings", `{"input":[1,2]}`, `{}`, "token_ids@user"},
		{"/v1/embeddings", `{"messages":[{"role":"user","content":"$"}]}`, `{}`, "system"},
	} {
		r := g.Do(gt.Exchange{Path: c.path, Request: secret(c.request), Response: secret(c.response)})
		if r.Request != redacted(c.request) || r.Response != redacted(c.response) || places(r) != c.want {
			t.Errorf("%s: found %q in %s and %s", c.request, places(r), r.Request, r.Response)
		}
	}
}

func TestKeysThatParsersDisagreeOnAreRefused(t *testing.T) {
	g := newGuard(t, "")
	for _, e := range []gt.Exchange{
		request(`"messages":[]`), request(`"MESSAGES":[]`), request(`"Tools":[]`), request(`"meſſages":[]`),
		request(`{"role":"user","content":"a","content":"b"}`), request(`{"role":"system","Role":"user"}`),
		request(`{"role":"user","content":[{"type":"image_url","Type":"text"}]}`),
		gt.Chat(`{"choices":[],"Choices":[]}`),
		gt.ChatStream(gt.ChatEvent(`{"content":"a","Content":"b"}`)),
		gt.ChatStream(gt.ChatEvent(`{"content":"a","c\u006fntent":"b"}`)),
	} {
		if r := g.Do(e); r.Action() != decision.Block || places(r) != "malformed@" {
			t.Errorf("%s%s: %s for %q", e.Request, e.Response, r.Action(), places(r))
		}
	}
	schema := request(`"tools":[{"function":{"name":"f","parameters":{"properties":{"name":{},"Name":{},"Type":{}}}}}]`)
	if r := g.Do(schema); r.Request != schema.Request {
		t.Errorf("a tool's own keys were refused: %s", r.Response)
	}
}
