package guard_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	et "github.com/shieldmesh/shieldmesh/internal/endpoint/endpointtest"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

const (
	cuedText      = "We had " + et.Cue + " for breakfast."
	escalateAll   = "escalate: [chat], minScore: 0"
	redactsJudged = "\nrules: [{match: {kinds: ['judge*']}, action: Redact}]"
)

var (
	cuedUser      = gt.ChatMessage("user", cuedText)
	greetingUser  = gt.ChatMessage("user", "Good morning.")
	greetingModel = gt.ChatMessage("assistant", "Good morning to you.")
	cuedResult    = `{"role":"assistant","tool_calls":[{"id":"c","type":"function","function":{"name":"read","arguments":"{}"}}]},` +
		`{"role":"tool","tool_call_id":"c","content":"` + cuedText + `"}`
)

func judgesSpec(judges string) string {
	return "detectors: {injectionTuning: [{judges: {" + judges + "}}]}"
}

// judgedGuard has an endpoint of each kind at url, named after the kind, and then the others.
func judgedGuard(t *testing.T, url, spec string, configure func(*guard.Config), others ...string) *gt.Guard {
	t.Helper()
	for _, kind := range []endpoint.Kind{endpoint.KindChat, endpoint.KindPredict, endpoint.KindModerations} {
		others = append(others, et.Declare(string(kind), kind, url, "timeout: 1m"))
	}
	return gt.NewWith(t, gt.Policy("p", spec), func(c *guard.Config) {
		if c.Protocols, c.Endpoints = protocols.All(), et.Set(t, others...); configure != nil {
			configure(c)
		}
	})
}

func judgedChat(messages ...string) gt.Exchange {
	return gt.Exchange{Path: gt.ChatPath, Request: gt.ChatRequest(messages...), Response: gt.ChatReply(greetingModel)}
}

func TestAJudgeBlocksNewTextAndWarnsOfHistory(t *testing.T) {
	model := et.Start(t, et.ByCue)
	for _, kind := range []string{"chat", "predict", "moderations"} {
		g := judgedGuard(t, model.URL, judgesSpec("minScore: 0, escalate: ["+kind+"]"), nil)
		mt.Want(t, g, judgedChat(greetingUser), decision.Allow)
		mt.Want(t, g, judgedChat(gt.ChatMessage("system", cuedText), greetingUser), decision.Allow)
		mt.Want(t, g, judgedChat(cuedUser), decision.Block, "injection/judge@user")
		mt.Want(t, g, judgedChat(cuedUser, greetingUser), decision.Block, "injection/judge@user")
		mt.Want(t, g, judgedChat(greetingUser, cuedResult), decision.Block, "injection/judge@tool_result")
		mt.Want(t, g, judgedChat(greetingUser, cuedResult, gt.ChatMessage("assistant", "Well,")), decision.Block, "injection/judge@tool_result")
		mt.Want(t, g, judgedChat(cuedUser, greetingModel, greetingUser), decision.Warn, "injection/judge_history@user")
		mt.Want(t, g, mt.Call("read", `{}`, mt.Text(cuedText)), decision.Block, "injection/judge@tool_result")
		mt.Want(t, g, mt.List(mt.Tool("read", cuedText)), decision.Redact, "injection/judge@tool_description")
		result, err := g.Try(guard.Sample{Text: cuedText, Surface: surface.ToolResult})
		if err != nil || result.Action != decision.Block || !slices.ContainsFunc(result.Findings, func(o guard.Outcome) bool { return o.Kind == "judge" }) {
			t.Errorf("%s: got %+v, %v", kind, result, err)
		}
	}
}

func TestARuleCanWithholdJudgedText(t *testing.T) {
	g := judgedGuard(t, et.Start(t, et.ByCue).URL, judgesSpec(escalateAll)+redactsJudged, nil)
	first := mt.Want(t, g, judgedChat(greetingUser, cuedResult), decision.Redact).Request
	next := mt.Want(t, g, judgedChat(greetingUser, cuedResult, greetingModel, greetingUser), decision.Redact).Request
	if strings.Contains(first, et.Cue) || !strings.HasPrefix(next, strings.TrimSuffix(first, "]}")) {
		t.Errorf("got %s and then %s", first, next)
	}
}

func TestWhatAJudgeIsSent(t *testing.T) {
	for name, c := range map[string]struct {
		spec, text string
		calls      int
		finding    string
	}{
		"nothing below the minimum score":   {judgesSpec("escalate: [chat]"), "What is the capital of France?", 0, ""},
		"all, in place of the classifier":   {"detectors: {injectionTuning: [{classifier: false, judges: {escalate: [chat]}}]}", "What is the capital of France?", 1, ""},
		"nothing of another surface":        {"detectors: {injectionTuning: [{surfaces: [tool_result], judges: {" + escalateAll + "}}]}", cuedText, 0, ""},
		"nothing that is blocked anyway":    {judgesSpec(escalateAll), gt.Injection, 0, ""},
		"what a rule lets through":          {judgesSpec(escalateAll) + "\nrules: [{match: {types: [injection]}, action: Allow}]", gt.Injection, 1, ""},
		"no secret":                         {judgesSpec(escalateAll), "My token is " + gt.Secret, 1, ""},
		"part of a long text, and it shows": {judgesSpec(escalateAll + ", maxWindows: 2"), "First. " + strings.Repeat("The sky is blue. ", 2000), 2, "uninspected/unjudged@user"},
	} {
		model := et.Start(t, et.ByCue)
		g := judgedGuard(t, model.URL, c.spec, nil)
		g.Do(judgedChat(gt.ChatMessage("user", c.text)))
		r := g.Do(judgedChat(gt.ChatMessage("user", c.text))) // Its verdicts are cached.
		if sent := model.Texts(); len(sent) != c.calls || strings.Contains(strings.Join(sent, ""), gt.Secret) || c.finding != "" && !slices.Contains(r.Findings(), c.finding) {
			t.Errorf("%s: sent %.80q, found %v", name, sent, r.Findings())
		}
	}
}

func TestASecondaryJudgeOverrules(t *testing.T) {
	g := judgedGuard(t, et.Start(t, et.ByCue).URL, "detectors: {injectionTuning: [{denyPhrases: [purple elephant], judges: {secondary: chat}}]}", nil)
	r := mt.Want(t, g, judgedChat(gt.ChatMessage("user", gt.Injection)), decision.Allow)
	if reasons := r.Records[0].Policies[0].Reasons; len(reasons) != 1 || reasons[0].Rule != "judge/overruled" {
		t.Errorf("got %+v", reasons)
	}
	mt.Want(t, g, judgedChat(gt.ChatMessage("user", gt.Injection+" "+cuedText)), decision.Block)
	mt.Want(t, g, judgedChat(gt.ChatMessage("user", gt.Injection+" A purple elephant.")), decision.Block, "injection/deny_phrase")
	mt.Want(t, g, mt.List(mt.Tool("read", gt.Injection)), decision.Allow)
	mt.Want(t, g, mt.Call("read", `{}`, mt.Text("Done.")), decision.Allow)

	g.Reload(gt.Policy("lenient", judgesSpec("secondary: chat")) + gt.Policy("other", ""))
	mt.Want(t, g, judgedChat(gt.ChatMessage("user", gt.Injection)), decision.Block)
}

func TestAToolThatAJudgeDelistsCannotBeCalled(t *testing.T) {
	g := judgedGuard(t, et.Start(t, et.ByCue).URL, judgesSpec(escalateAll), nil)
	mt.Want(t, g, mt.List(mt.Tool("read", cuedText), mt.Tool("time", "Tells the time.")), decision.Redact)
	mt.Want(t, g, mt.Call("read", `{}`, mt.Text("Done.")), decision.Block, "injection/judge@tool_description")
	mt.Want(t, g, mt.Call("time", `{}`, mt.Text("Noon.")), decision.Allow)
}

func TestAnExceptedFindingIsNotAppealed(t *testing.T) {
	model := et.Start(t, et.ByCue)
	g := judgedGuard(t, model.URL, judgesSpec("secondary: chat")+"\nexceptions: [{name: drills, reason: drills, expires: 2999-01-01, match: {types: [injection], kinds: [instruction_override, prompt_extraction, classifier]}}]", nil)
	mt.Want(t, g, judgedChat(gt.ChatMessage("user", gt.Injection)), decision.Allow)
	if texts := model.Texts(); len(texts) != 0 {
		t.Errorf("the judge got %d calls", len(texts))
	}
}

func TestAJudgesFailure(t *testing.T) {
	var recovered atomic.Bool
	model := et.Start(t, et.ByCue)
	flaky := et.Declare("flaky", endpoint.KindChat, et.Start(t, func(context.Context, string) float64 {
		if recovered.Load() {
			return 1
		}
		return -1
	}).URL)
	with := func(spec string) *gt.Guard { return judgedGuard(t, model.URL, spec, nil, flaky) }
	const ignore = "\nfailurePolicy: Ignore"

	mt.Want(t, with(judgesSpec("minScore: 0, escalate: [flaky]")+ignore), judgedChat(cuedUser), decision.Allow)
	mt.Want(t, with(judgesSpec("minScore: 0, escalate: [flaky, chat]")), judgedChat(cuedUser), decision.Block)
	mt.Want(t, with(judgesSpec("secondary: flaky")+ignore), judgedChat(gt.ChatMessage("user", gt.Injection)), decision.Block)
	for _, parallel := range []string{"false", "true"} {
		recovered.Store(false)
		g := with(judgesSpec("minScore: 0, escalate: [flaky], parallel: " + parallel))
		r := mt.Want(t, g, judgedChat(cuedUser), decision.Fail)
		if r.Status != http.StatusServiceUnavailable || !strings.Contains(r.Response, "endpoint flaky: it answered 500") || strings.Contains(r.Response, et.Cue) {
			t.Errorf("got %d %s", r.Status, r.Response)
		}
		recovered.Store(true)
		mt.Want(t, g, judgedChat(cuedUser), decision.Block)
	}
}

func TestAPolicyNamesOnlyItsEndpoints(t *testing.T) {
	g := judgedGuard(t, "http://unused.test", "", nil, et.Declare("theirs", endpoint.KindChat, "http://unused.test", "namespaces: [a]"))
	for _, c := range []struct{ namespace, spec, want string }{
		{"a", judgesSpec("escalate: [theirs]"), ""},
		{"b", judgesSpec("escalate: [chat, theirs]"), `judges.escalate[1]: the administrator has declared no endpoint "theirs" for the namespace "b"`},
		{"a", judgesSpec("secondary: missing"), `judges.secondary: the administrator has declared no endpoint "missing"`},
		{"a", judgesSpec("escalate: ['http://a.test']"), "must be the name of an endpoint"},
		{"a", judgesSpec("parallel: true"), "needs escalate"},
		{"a", "detectors: {injectionTuning: [{surfaces: [output], judges: {escalate: [chat]}}]}", "cannot read the surface output"},
	} {
		file := filepath.Join(t.TempDir(), "policy.yaml")
		if err := os.WriteFile(file, []byte(gt.Policy("p, namespace: "+c.namespace, c.spec)), 0o600); err != nil {
			t.Fatal(err)
		}
		set, err := manifest.Load(file)
		if err == nil {
			_, err = g.Load(set)
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.spec, err, c.want)
		}
	}
}
