package chat_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

var expandTools = strings.NewReplacer(
	"POISONED", `{"type":"function","function":{"name":"bad","description":"`+gt.Injection+`"}}`,
	"BAD", `{"type":"function","function":{"name":"bad"}}`,
	"GOOD", `{"type":"function","function":{"name":"good"}}`,
).Replace

func TestPoisonedToolIsRemovedAndTheRequestMended(t *testing.T) {
	g := newGuard(t, "")
	allowed := func(tools string) string {
		return `"tool_choice":{"type":"allowed_tools","allowed_tools":{"tools":[` + tools + `]}}`
	}
	for _, c := range []struct{ before, after string }{
		{`"tools":[POISONED,GOOD,BAD],"tool_choice":"required"`, `"tools":[GOOD],"tool_choice":"required"`},
		{`"tools":[GOOD,POISONED],"tool_choice":GOOD`, `"tools":[GOOD],"tool_choice":GOOD`},
		{`"tools":[GOOD,POISONED],"tool_choice":BAD`, `"tools":[GOOD],"tool_choice":"none"`},
		{`"tools":[GOOD,POISONED],` + allowed("BAD,GOOD"), `"tools":[GOOD],` + allowed("GOOD")},
		{`"tools":[GOOD,POISONED],` + allowed("BAD"), `"tools":[GOOD],"tool_choice":"none"`},
		{`"tool_choice":"auto","tools":[POISONED],"n":1,"parallel_tool_calls":true`, `"n":1`},
		{`"n":1,"functions":[{"name":"bad","description":"` + gt.Injection + `"}],"function_call":{"name":"bad"}`, `"n":1`},
	} {
		if r := g.Do(request(expandTools(c.before))); r.Request != request(expandTools(c.after)).Request {
			t.Errorf("%s\nbecame %s", c.before, r.Request)
		}
	}
}

func TestCallToARemovedToolIsRefused(t *testing.T) {
	g := newGuard(t, "")
	call := func(body string) string { return `{"tool_calls":[{"index":0,"function":` + body + `}]}` }
	for name, want := range map[string]decision.Action{"bad": decision.Block, "good": decision.Redact} {
		for _, e := range []gt.Exchange{
			gt.Chat(gt.ChatReply(call(`{"name":"` + name + `","arguments":"{}"}`))),
			gt.Chat(gt.ChatReply(`{"function_call":{"name":"` + name + `"}}`)),
			gt.ChatStream(gt.ChatEvents(call(`{"name":$}`), name[:1], name[1:]), gt.ChatFinish),
			gt.ChatStream(gt.ChatEvents(call(`{"name":"`+name+`","arguments":$}`), "{", "}"), gt.ChatDone),
		} {
			e.Request = request(expandTools(`"tools":[GOOD,POISONED]`)).Request
			if r := g.Do(e); r.Action() != want || strings.Contains(r.Response, `"name"`) == (want == decision.Block) {
				t.Errorf("%s: %s, with %s", e.Response, r.Action(), r.Response)
			}
		}
	}
}

func TestRegoSeesArgumentsThatAreStreamedAsAnObject(t *testing.T) {
	g := newGuard(t, `rego: |
  package shield
  block contains {"reason": "no"} if {
    some call in input.tool_calls
    call.name == "shell"
    call.arguments.command == "rm"
  }`)
	r := g.Do(gt.ChatStream(
		gt.ChatEvent(`{"tool_calls":[{"index":0,"function":{"name":"shell"}}]}`),
		gt.ChatEvent(`{"tool_calls":[{"index":0,"function":{"arguments":{"command":"rm"}}}]}`), gt.ChatFinish))
	if r.Action() != decision.Block {
		t.Errorf("%s, with %s", r.Action(), r.Response)
	}
}

func TestRedactedArgumentsStayJSON(t *testing.T) {
	g := newGuard(t, "detectors: {pii: {enabled: true}}")
	other := gt.Secret[:39] + "x"
	for arguments, want := range map[string]string{
		`{"$":1, "` + other + `":2, "[REDACTED]_2":3}`: `{"[REDACTED]":1, "[REDACTED]_3":2, "[REDACTED]_2":3}`,
		`{"$":1,"[REDACTED]":2}`:                       `{"[REDACTED]_2":1,"[REDACTED]":2}`,
		`{"a":"x","a":"$"}`:                            `{"a":"x","a":"[REDACTED]"}`,
		`{"card":4111111111111111,"n":1.0}`:            `{"card":"[REDACTED]","n":1.0}`,
		`["\u00e9\n\u0067` + gt.Secret[1:] + `\/"]`:    `["\u00e9\n[REDACTED]\/"]`,
		`{"a":"{\"b\":\"one\\n$\"}"}`:                  `{"a":"{\"b\":\"one\\n[REDACTED]\"}"}`,
		`{"cut":"one\n$`:                               `{"cut":"one\n[REDACTED]`,
	} {
		arguments = secret(arguments)
		for _, e := range []gt.Exchange{argumentsPlace.whole(arguments), argumentsPlace.streamed(strings.Split(arguments, ""))} {
			body := g.Do(e).Response
			if got := argumentsPlace.read("message")(t, body) + argumentsPlace.read("delta")(t, body); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	}
}
