package envoy

import (
	"net/http"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func blockAll(reason string) string {
	return "rego: |\n  package shield\n\n  block contains " + quote(reason) + ` if input.phase == "request"`
}

func TestHostsMatchTheDestinationNotTheHostHeader(t *testing.T) {
	t.Parallel()
	policy := harness.Policy("hosts: [llm.internal.test, '*.claimed.test']\n" + blockAll("this host is closed"))
	running := harness.Start(t, policy, http.HandlerFunc(dispatch), stack.Options{
		Destination: "LLM.internal.test:8443", FilterFlags: []string{"--unmatched=pass"},
	})

	escaping := serve(t, running, "elsewhere", say(harmless))
	escaping.ask(question, "Shieldmesh-Destination", escaping.host, "X-Forwarded-Host", escaping.host).
		wantRefusal(t, http.StatusBadRequest, "this host is closed")
	escaping.wantNothingReceived()
	running.Decision(t, `"host":"llm.internal.test"`)

	// This route has a destination of its own, which no policy selects.
	unmatched := serve(t, running, "claimed", say(secret))
	unmatched.post("/openai"+chatPath, chatRequest(injection)).want(t, http.StatusOK, completion(secret))
	unmatched.received().wantBody(t, chatRequest(injection))
	if got := metric(t, running, "shieldmesh_uninspected_total", `reason="unmatched"`); got != 1 {
		t.Errorf("%v exchanges are counted as unmatched, want 1", got)
	}
}

func TestReload(t *testing.T) {
	t.Parallel()
	running := harness.Start(t, harness.Policy("{}"), http.HandlerFunc(dispatch), stack.Options{})
	reload := func(spec, result string) {
		reloads := func() float64 { return metric(t, running, "shieldmesh_policy_reloads_total", "result="+quote(result)) }
		before := reloads()
		harness.Must(t, running.SetPolicy(harness.Policy(spec)))
		eventually(t, "a reload with "+result, func() bool { return reloads() > before })
	}
	events := keyEvents()
	model := newFeed(events[:3]...)
	underWay := serve(t, running, defaults, model.handler()).openChat()
	s := serve(t, running, defaults, say(harmless))

	reload("rules: [{match: {types: [secret]}, action: Allow}]\n"+blockAll("closed for the night"), "success")
	s.ask(question).wantRefusal(t, http.StatusBadRequest, "closed for the night")
	model.end(events[3:]...)
	underWay.finish().want(t, http.StatusOK, redactedKeyEvents()) // It keeps the policy that it began with.

	reload("mode: Sometimes", "error")
	s.ask(question).wantRefusal(t, http.StatusBadRequest, "closed for the night")
	eventually(t, "the fault's line in the log", func() bool { return strings.Contains(running.Filter.Stderr(), "policy.yaml:5: spec.mode") })

	reload("{}", "success")
	s.ask(question).want(t, http.StatusOK, completion(harmless))
}
