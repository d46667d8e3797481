package guard_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

func excepting(match string) string {
	return "exceptions: [{name: known, reason: a sample, expires: 2999-01-01, match: " + match + "}]"
}

func guardOfSupport(t *testing.T, manifests string) *gt.Guard {
	t.Helper()
	return gt.NewWith(t, manifests, func(c *guard.Config) {
		c.Protocols, c.Workload = protocols.All(), policy.Workload{Namespace: "agents", Name: "support"}
	})
}

func asBaseline(manifest string) string {
	return strings.Replace(manifest, "kind: ShieldPolicy", "kind: ClusterShieldPolicy", 1)
}

func TestExceptionScopes(t *testing.T) {
	called := gt.ChatStream(callEvent(0, "deploy", `{"token":"`+gt.Secret+`"}`), gt.ChatFinish)
	found := recordedFinding(t, newGuard(t).Do(called), "secret")
	for match, covers := range map[string]bool{
		"{kinds: [" + found.Kind + "]}":                   true,
		"{kinds: [aws_*]}":                                false,
		"{tools: [dep*]}":                                 true,
		"{tools: [deploy], types: [pii]}":                 false,
		"{tools: [deploy], surfaces: [tool_result]}":      false,
		"{workloads: [support]}":                          true,
		"{workloads: [agents/sup*]}":                      true,
		"{workloads: [billing, other/support]}":           false,
		"{fingerprints: [" + found.Fingerprint + "]}":     true,
		"{fingerprints: [text-000000000000000000000000]}": false,
	} {
		r := guardOfSupport(t, gt.Policy("own", excepting(match))).Do(called)
		if passed := r.Response == called.Response; passed != covers || (recordedFinding(t, r, "secret").Exception == "known") != covers {
			t.Errorf("under %s, the secret passed: %t, in the records %s", match, passed, recordsAsJSON(t, r))
		}
	}
}

func TestFingerprintExceptsOnlyItsOwnText(t *testing.T) {
	twin := strings.Replace(gt.Secret, "Zq7", "Xk3", 1)
	text := twin + " " + gt.Secret + " " + twin
	g := newGuard(t, excepting("{fingerprints: ["+recordedFinding(t, newGuard(t).Do(answer(gt.Secret)), "secret").Fingerprint+"]}"))
	want := "[REDACTED] " + gt.Secret + " [REDACTED]"
	if got := gt.Gather(t, g.Do(answer(text)).Response, "choices.message.content"); got != want {
		t.Errorf("the reply is %q", got)
	}
	if got := gt.Gather(t, g.Do(streamed(strings.Split(text, "")...)).Response, "choices.delta.content"); got != want {
		t.Errorf("the stream is %q", got)
	}
}

func TestExceptionComesBeforeRulesAndNotBeforeRego(t *testing.T) {
	spec := excepting("{kinds: ['*']}") + "\nrules: [{action: Block}]\n" + `rego: |
  package shield
  warn contains {"reason": "excepted", "finding": f.id} if { some f in input.findings; f.exception == "known" }`
	if got := newGuard(t, spec).Do(answer(gt.Secret)).Action(); got != decision.Warn {
		t.Errorf("the action is %s", got)
	}
}

func TestOnlyTheBaselineExceptsTheBaseline(t *testing.T) {
	for name, c := range map[string]struct {
		manifests string
		want      decision.Action
	}{
		"a namespace's exception":  {asBaseline(gt.Policy("base", "")) + gt.Policy("own", excepting("{kinds: ['*']}")), decision.Block},
		"the baseline's own":       {asBaseline(gt.Policy("base", excepting("{workloads: [agents/support]}"))), decision.Allow},
		"a name that any can take": {asBaseline(gt.Policy("base", excepting("{workloads: [support]}"))), decision.Block},
	} {
		if got := guardOfSupport(t, c.manifests).Do(ask(user(gt.Injection))).Action(); got != c.want {
			t.Errorf("with %s, the action is %s, want %s", name, got, c.want)
		}
	}
}

func TestExceptionExpiresWithoutAReload(t *testing.T) {
	// A bubble's clock starts at 2000-01-01.
	g := newGuard(t, strings.Replace(excepting("{kinds: ['*']}"), "2999-01-01", "2000-01-02", 1))
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(24*time.Hour - time.Second)
		before := g.In(t).Do(answer(gt.Secret)).Action()
		time.Sleep(time.Second)
		if after := g.Do(answer(gt.Secret)).Action(); before != decision.Allow || after != decision.Redact {
			t.Errorf("the actions are %s and then %s", before, after)
		}
	})
}
