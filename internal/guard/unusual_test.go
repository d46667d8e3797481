package guard_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func calling(arguments string) gt.Exchange {
	return gt.Chat(gt.ChatReply(`{"tool_calls":[{"id":"1","function":{"name":"f","arguments":` + jsondoc.Quote(arguments) + `}}]}`))
}

func TestErrorPageIsRedactedInPlace(t *testing.T) {
	e := gt.Chat("<p>" + gt.Secret + "</p>")
	e.Status, e.ContentType = http.StatusBadGateway, "text/html"
	if r := newGuard(t).Do(e); r.Status != e.Status || r.Response != "<p>[REDACTED]</p>" {
		t.Errorf("got %d %q", r.Status, r.Response)
	}
}

func TestJSONLabelledAsAStreamIsReadAsJSON(t *testing.T) {
	e := answer(gt.Secret)
	e.ContentType = "text/event-stream"
	wantText(t, gt.Gather(t, newGuard(t).Do(inPieces(e, 20)).Response, "choices.message.content"), "[REDACTED]")
}

func TestEscapesHideNothingInOddArguments(t *testing.T) {
	escaped := `"\u0067` + gt.Secret[1:] + `"`
	for arguments, want := range map[string]decision.Action{
		escaped:                         decision.Redact,
		`{"a":` + escaped + `,"b":NaN}`: decision.Block,
		strings.Repeat("[", 300) + escaped + strings.Repeat("]", 300): decision.Block,
		`{"cut short":"caf\u00e9 \u003c`:                              decision.Allow,
	} {
		wantAction(t, newGuard(t).Do(calling(arguments)), want)
	}
}

func TestNamesOfUnknownMembersAreRead(t *testing.T) {
	wantText(t, newGuard(t).Do(gt.Chat(gt.ChatReply(`{"content":"x","`+gt.Secret+`":1}`))).Response, `"[REDACTED]":1`)
}

func TestRelativesOfChatAreRead(t *testing.T) {
	for path, body := range map[string]string{
		"/v1/agents/completions": gt.ChatRequest(user(gt.Injection)),
		"/v1/projects/p/locations/l/publishers/mistralai/models/m:rawPredict": gt.ChatRequest(user(gt.Injection)),
		"/api/embed":      `{"input":"` + gt.Injection + `"}`,
		"/api/embeddings": `{"prompt":"` + gt.Injection + `"}`,
	} {
		wantAction(t, newGuard(t).Do(gt.Exchange{Path: path, Request: body}), decision.Block)
	}
}

func TestUnseenResponseIsReportedWithTheRequest(t *testing.T) {
	g := newGuard(t)
	x := g.Begin(guard.Transport{Response: guard.NoBody})
	x.RequestHeaders(wire.NewHead(http.MethodPost, gt.ChatPath, nil, true))
	x.RequestBody([]byte(ask(user("Hi")).Request), true)
	x.Close()
	if found := (&gt.Result{Records: g.Records}).Findings(); !slices.Equal(found, []string{"uninspected/body_mode@"}) {
		t.Errorf("findings %v", found)
	}
}

func TestOnlyARuleOnRoutesSeesUnknownTraffic(t *testing.T) {
	e := gt.Exchange{Path: "/v1/threads/runs", Request: `{"assistant_id":"a"}`, Response: "{}"}
	wantUntouched(t, e, newGuard(t, "rules: [{match: {types: [uninspected]}, action: Block}]").Do(e))
	g := newGuard(t, "hosts: [api.test]\nrules: [{match: {kinds: [route]}, action: Block}]")
	if r := g.Do(e); r.Forwarded || r.Status != http.StatusBadRequest {
		t.Errorf("status %d", r.Status)
	}
	wantAction(t, g.Do(answer("Hi")), decision.Allow)
	e.Transport.Destination = "other.test"
	wantUntouched(t, e, g.Do(e))
}

func TestRuleOnPersonalDataAddsItsSurfaces(t *testing.T) {
	g := newGuard(t, "detectors: {pii: {enabled: true}}\nrules: [{match: {types: [pii], surfaces: [user]}, action: Redact}]")
	wantText(t, g.Do(ask(user("Write to a.b@acme.example.org"))).Request, "Write to [REDACTED]")
	wantText(t, g.Do(answer("Write to a.b@acme.example.org")).Response, "Write to [REDACTED]")
}

func TestASentenceIsNotLoggedAsAName(t *testing.T) {
	r := newGuard(t).Do(gt.Exchange{Path: gt.ChatPath, Request: `{"messages":[],"tools":[` + tool(gt.Injection, "Adds.") + `]}`})
	if name := r.Records[0].Policies[0].Findings[0].Tool; name != "[REDACTED]" {
		t.Errorf("the tool is logged as %q", name)
	}
}
