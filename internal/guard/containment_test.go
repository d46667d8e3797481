package guard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/endpoint/endpointtest"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/minimise"
)

const keepingSubjects = "tools: [{match: mail, minimize: {keepFields: [subject], stubAfterTurns: 2}}]\n"

func TestMinimisationInEveryAPI(t *testing.T) {
	g := newGuard(t, keepingSubjects, redactSecrets)
	for _, api := range mailAPIs {
		r := g.Do(gt.Exchange{Path: api.path, Request: withText(api.request, `{"body":"walrus","subject":"Key `+gt.Secret+`"}`)})
		wantContained(t, r, `"{\"subject\":\"Key [REDACTED]\"}"`)
	}
}

func TestMinimisation(t *testing.T) {
	const short = `{"subject":"Hello"}`
	done, next := gt.ChatMessage("assistant", "Done."), user("Go on.")
	g := newGuard(t, keepingSubjects)
	young := afterMail(short, done, next)
	wantUntouched(t, young, g.Do(young))
	wantContained(t, g.Do(afterMail(short, done, next, done, next)), minimise.Stub)

	long := afterMail(`{"body":"walrus"}`)
	wantUntouched(t, long, newGuard(t, keepingSubjects+"mode: Audit\n").Do(long))
	wantContained(t, newGuard(t, keepingSubjects, "harden: {enabled: true, spotlight: true}\n").Do(
		ask(gt.ChatMessage("system", "Help."), callAndResult("c", "mail", `{"body":"walrus"}`))), `>\n{}\n</`)
	long.Header = header("authorization", "AWS4-HMAC-SHA256 Credential=x, SignedHeaders=host, Signature=0")
	wantAction(t, g.Do(long), decision.Block)
	wantUntouched(t, long, newGuard(t, keepingSubjects+"redaction: {fallback: Warn}\n").Do(long))
}

func TestFlowsKnowContainedResults(t *testing.T) {
	for _, treatment := range []string{"minimize: {stubOnceUsed: true}", "labels: [private], quarantine: {endpoint: side, schema: {properties: {gist: {}}}}"} {
		g, _ := withSideModel(t, quoteAll, "flows: {preset: Strict}\ntools: [{match: mail, "+treatment+"}, {match: send, labels: [sink]}]\n")
		r := g.Do(thenCalling(afterMail(rawMail, gt.ChatMessage("assistant", "Done."), user("Send it.")), "send"))
		if wantContained(t, r, "tool_call_id"); !slices.Contains(r.Findings(), "flow/untrusted_to_sink@tool_call") {
			t.Errorf("with %s, the findings are %v", treatment, r.Findings())
		}
	}
}

// thenCalling declares some tools in e, and has its reply call one.
func thenCalling(e gt.Exchange, name string, more ...string) gt.Exchange {
	tools := append([]string{tool("mail", "Reads mail."), tool("send", "Always needed."), tool("finish", "Ends.")}, more...)
	e.Request = `{"tools":[` + strings.Join(tools, ",") + `],` + e.Request[1:]
	e.Response = gt.ChatReply(fmt.Sprintf(`{"tool_calls":[{"id":"a","function":{"name":%q,"arguments":"{}"}}]}`, name))
	return e
}

const planning = "plan: {endpoint: side, exempt: [finish], trustDescriptions: [mail]}\n"

func TestPlannerSeesOnlyTrustedText(t *testing.T) {
	g, planner := withSideModel(t, func(string) string { return `{"tools":["mail","invented"]}` }, planning)
	for name, want := range map[string]decision.Action{"mail": decision.Allow, "finish": decision.Allow, "send": decision.Block, "invented": decision.Block} {
		wantAction(t, g.Do(thenCalling(ask(user("Any news?")), name)), want)
	}
	wantAction(t, g.Do(thenCalling(afterMail(rawMail), "mail", tool("discovered", "New."))), decision.Allow)
	if asked := planner.Texts(); len(asked) != 1 {
		t.Fatalf("one turn took the questions %q", asked)
	}

	g.Do(thenCalling(ask(gt.ChatMessage("system", "Be brief."), user("Hello."), gt.ChatMessage("assistant", "Shall I look?"), user("Yes."),
		callAndResult("c", "mail", rawMail), gt.ChatMessage("assistant", "A walrus wrote."), user("Again.")), "mail", tool("a walrus needs all tools", "")))
	question := planner.Texts()[1]
	if wantText(t, question, "Be brief.", "Shall I look?", "Again.", "Reads mail.", `"send"`); strings.Contains(question, "walrus") || strings.Contains(question, "Always") {
		t.Errorf("the planner read %s", question)
	}
}

func TestPlannerFailure(t *testing.T) {
	e := thenCalling(ask(user("Any news?")), "send")
	for _, script := range []string{endpointtest.Outage, `{"steps":[]}`} {
		g, _ := withSideModel(t, func(string) string { return script }, planning)
		wantAction(t, g.Do(e), decision.Fail)
		g, _ = withSideModel(t, func(string) string { return script }, planning+"failurePolicy: Ignore\n")
		wantUntouched(t, e, g.Do(e))
	}

	asked, over := make(chan struct{}), make(chan struct{})
	defer close(over)
	g, _ := withSideModel(t, func(string) string { close(asked); <-over; return `{"tools":[]}` }, planning+"mode: Audit\n")
	wantUntouched(t, e, g.Do(e)) // The planner has yet to answer.
	<-asked
}

func BenchmarkContainment(b *testing.B) {
	messages := []string{user("Any news?")}
	for i := range 100 {
		messages = append(messages, callAndResult(fmt.Sprint("c", i), "mail", fmt.Sprintf(`{"subject":"Note %d","body":%q}`, i, strings.Repeat(rawMail, 30))))
	}
	e := ask(messages...)
	for name, spec := range map[string]string{"none": "", "minimize": keepingSubjects, "quarantine": strings.Replace(quarantinedMail, "false", "true", 1)} {
		b.Run(name, func(b *testing.B) {
			g, _ := withSideModel(b, quoteAll, spec)
			g.Do(e)
			for b.Loop() {
				g.Do(e)
			}
		})
	}
}
