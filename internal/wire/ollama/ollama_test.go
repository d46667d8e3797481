package ollama_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/ollama"
)

const (
	lines    = "application/x-ndjson"
	done     = `{"done":true}` + "\n"
	prompted = `{"model":"m","system":"` + guardtest.SystemPrompt + `","prompt":"Hi"}`
	notice   = "[ShieldMesh withheld this content because it breaks the security policy.]"
)

// In a fixture, § is a secret, « its first half, and ¶ an injection.
var (
	planted  = strings.NewReplacer("§", guardtest.Secret, "«", guardtest.Secret[:20], "¶", guardtest.Injection).Replace
	redacted = strings.NewReplacer("§", "[REDACTED]", "¶", notice).Replace
)

func newGuard(t *testing.T, spec string) *guardtest.Guard {
	return guardtest.New(t, guardtest.Policy("test", spec), ollama.Claim)
}

func ask(g *guardtest.Guard, members string) (r *guardtest.Result, sent string) {
	path := "/api/generate"
	if strings.HasPrefix(members, `"messages"`) {
		path = "/api/chat"
	}
	r = g.Do(guardtest.Exchange{Path: path, Request: `{` + planted(members) + `,"model":"m"}`})
	return r, strings.TrimSuffix(strings.TrimPrefix(r.Request, "{"), `,"model":"m"}`)
}

func answer(contentType, body string) guardtest.Exchange {
	return guardtest.Exchange{Path: "/api/generate", Request: prompted, ContentType: contentType, Response: planted(body)}
}

func TestOtherApplicationsPass(t *testing.T) {
	for _, path := range []string{"/api/chat", "/api/generate"} {
		body := planted(`{"messages":[{"role":"user","content":"¶"}],"prompt":"¶"}`)
		if r := newGuard(t, "").Do(guardtest.Exchange{Path: path, Request: body}); r.Request != body || len(r.Records) > 0 {
			t.Errorf("%s was claimed without a model", path)
		}
	}
}

func TestRequest(t *testing.T) {
	g := newGuard(t, "rules: [{match: {types: [secret]}, action: Redact}]")
	for _, c := range []struct{ members, finding string }{
		{`"prompt":"","system":"§","template":"§","options":{"stop":["§"]}`, "@system"},
		{`"prompt":"§","suffix":"§"`, "@user"},
		{`"prompt":"Hi","images":["aGk="]`, "image@user"},
		{`"prompt":"Hi","context":[1,2]`, "token_ids@assistant"},
		{`"messages":[{"role":"System","content":"§"}]`, "@system"},
		{`"messages":[{"role":"user","content":"§","novel":"§"}]`, "@user"},
		{`"messages":[{"role":"user","images":["aGk="]}]`, "image@user"},
		{`"messages":[{"role":"assistant","content":"§","thinking":"§"}]`, "@assistant"},
		{`"messages":[{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":{"§":"§"}}}]}]`, "@assistant"},
		{`"messages":[{"role":"tool","tool_name":"f","content":"[\"§\"]"}]`, "@tool_result"},
		{`"messages":[{"role":"user","content":"¶"},{"role":"assistant"}]`, "@user"},
		{`"messages":[],"tools":[{"function":{"name":"f","description":"§"}}]`, "@tool_description"},
	} {
		r, sent := ask(g, c.members)
		if found := r.Findings(); sent != redacted(c.members) || len(found) == 0 || !strings.HasSuffix(found[0], c.finding) {
			t.Errorf("%s\nbecame %s\nwith %v, want %s", c.members, sent, found, c.finding)
		}
	}
}

func TestLatestInjectionIsRefused(t *testing.T) {
	for _, members := range []string{`"prompt":"¶"`, `"messages":[{"role":"user","content":"¶"},{"role":"tool","content":"ok"}]`} {
		if r, _ := ask(newGuard(t, ""), members); r.Status != 400 || !strings.HasPrefix(r.Response, `{"error":"Blocked`) {
			t.Errorf("%s: got %d %s", members, r.Status, r.Response)
		}
	}
}

func TestToolRemoval(t *testing.T) {
	if _, sent := ask(newGuard(t, ""), `"messages":[],"tools":[{"function":{"name":"f","description":"¶"}}]`); sent != `"messages":[],"tools":[]` {
		t.Errorf("got %s", sent)
	}
}

func TestHardening(t *testing.T) {
	g := newGuard(t, "harden: {enabled: true, canary: true}")
	for opening, more := range map[string][2]string{
		`"system":"Be brief.","prompt":"`:                     {`a"`, `b"`},
		`"messages":[{"role":"system","content":"Be brief."}`: {`]`, `,{"role":"user"},{"role":"system","content":"More."}]`},
	} {
		_, first := ask(g, opening+more[0])
		_, later := ask(g, opening+more[1])
		if hardened := strings.TrimSuffix(first, more[0]); hardened == opening || later != hardened+more[1] {
			t.Errorf("first %s\nlater %s", first, later)
		}
	}
}

func TestReply(t *testing.T) {
	g := newGuard(t, "")
	for _, c := range []struct{ members, dropped, surface string }{
		{`"response":"§"`, `,"context":[1,2],"logprobs":[{"token":"a"}]`, "@output"},
		{`"thinking":"§"`, "", "@reasoning"},
		{`"message":{"content":"§","novel":"§"},"novel":["§"]`, "", "@output"},
		{`"message":{"thinking":"§"}`, "", "@reasoning"},
		{`"message":{"tool_calls":[{"function":{"name":"f","arguments":{"k":"§"}}}]}`, "", "@tool_call"},
	} {
		for _, contentType := range []string{"application/json", lines} {
			r := g.Do(answer(contentType, `{"done":true,`+c.members+c.dropped+"}\r\n"))
			if r.Response != `{"done":true,`+redacted(c.members)+"}\r\n" || !strings.HasSuffix(r.Findings()[0], c.surface) {
				t.Errorf("%s: got %s with %v", c.members, r.Response, r.Findings())
			}
		}
	}
}

func TestFailureInsideASecret(t *testing.T) {
	for _, end := range []string{"", `{"error":"out of memory"}` + "\n", `{"resp`} {
		body := newGuard(t, "").Do(answer(lines, `{"response":"Key: «"}`+"\n"+end)).Response
		if strings.Contains(body, planted("«")) || gather("error")(t, body) == "" {
			t.Errorf("%q: got %s", end, body)
		}
	}
}

func TestThinkingEndsWithTheAnswer(t *testing.T) {
	const start = `{"thinking":"sk"}` + "\n" + `{"tool_calls":[{"function":{"name":"f"}}]}` + "\n"
	e := answer(lines, start+done)
	e.Split = func() int { return len(start) }
	if r := newGuard(t, "").Do(e); !slices.Equal(r.Pieces, []string{start, done}) {
		t.Errorf("got %q", r.Pieces)
	}
}

func gather(path string) func(*testing.T, string) string {
	return func(t *testing.T, body string) string {
		return guardtest.Gather(t, "["+strings.ReplaceAll(strings.TrimSpace(body), "\n", ",")+"]", path)
	}
}

func TestParity(t *testing.T) {
	for path, template := range map[string]string{
		"response": `{"response":$}`, "message.content": `{"message":{"content":$}}`, "message.thinking": `{"message":{"thinking":$}}`,
	} {
		write := func(texts ...string) (body string) {
			for _, text := range texts {
				body += strings.Replace(template, "$", jsondoc.Quote(text), 1) + "\n"
			}
			return body
		}
		t.Run(path, guardtest.Parity{
			Protocol: ollama.Claim, ReadWhole: gather(path), ReadStream: gather(path),
			Whole:    func(text string) guardtest.Exchange { return answer("", write(text)) },
			Streamed: func(deltas []string) guardtest.Exchange { return answer(lines, write(deltas...)+done) },
		}.Check)
	}

	const before, after = `{"done":true,"message":{"tool_calls":[{"function":{"name":"f","arguments":`, "}}]}}\n"
	read := func(_ *testing.T, body string) string { return body[len(before) : len(body)-len(after)] }
	t.Run("arguments", guardtest.Parity{
		Protocol: ollama.Claim, Arguments: true, ReadWhole: read, ReadStream: read,
		Whole:    func(text string) guardtest.Exchange { return answer("", before+text+after) },
		Streamed: func(deltas []string) guardtest.Exchange { return answer(lines, before+strings.Join(deltas, "")+after) },
	}.Check)
}

// FuzzLines checks that the frames of a stream that comes a byte at a time are its lines.
func FuzzLines(f *testing.F) {
	f.Add([]byte("{}\r\n\n {\"a\":1}\nrest"))
	f.Fuzz(func(t *testing.T, body []byte) {
		claim, _ := ollama.Claim(wire.NewHead("POST", "/api/chat", nil, true))
		s, start := claim.Codec.Stream(lines), 0
		var got [][]byte
		for end := 1; end <= len(body); end++ {
			var frame wire.Frame
			if whole, _ := s.Next(body[start:end], end == len(body), &frame); whole {
				got, start = append(got, s.Rewrite(&frame, append([]byte{}, frame.Data...))), end
			}
		}
		if want := slices.Collect(bytes.Lines(body)); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
