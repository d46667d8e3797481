package guard_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/harden"
)

var sharedFilter = bundle.Snapshot{Shared: true, CanaryKeys: map[string][]byte{"a": []byte("the key of a"), "b": []byte("the key of b")}}

func TestRouteSeesOnlyItsOwnPolicies(t *testing.T) {
	g := newGuardWith(t, func(c *guard.Config) { c.PassUnmatched = true })
	deliver(t, g, sharedFilter, "broken",
		deliveredPolicy(t, "a/p", blockIf("true"), "a/chat", "b/chat", "ab/chat"),
		deliveredPolicy(t, "c/broken", brokenRego, "c/chat"),
		deliveredPolicy(t, "all", blockIf(`[input.workload.namespace, input.workload.principal] == ["b", "spiffe://td/x"]`), "b/chat"))
	for route, want := range map[string]decision.Action{"a/chat": decision.Block, "b/chat": decision.Allow, "c/chat": decision.Fail} {
		wantAction(t, g.Do(onRoute(route, hello)), want)
	}
	withPeer := onRoute("b/chat", hello)
	withPeer.Transport.Principal = "spiffe://td/x"
	wantAction(t, g.Do(withPeer), decision.Block)

	for _, route := range []string{"httproute/a/chat2/rule/0", "httproute/ab/chat/rule/0", "grpcroute/a/chat/rule/0", "httproute/a", ""} {
		e := hello
		e.Transport.Route = route
		if r := g.Do(e); len(r.Records) > 0 || g.Passes[len(g.Passes)-1] != guard.PassedUnmatched {
			t.Errorf("the route %q was matched", route)
		}
	}
}

func TestNamespacesShareNoKeysPinsOrMemory(t *testing.T) {
	g := newGuard(t)
	deliver(t, g, sharedFilter, "",
		deliveredPolicy(t, "all", "harden: {enabled: true, canary: true}\nmcp: {trustOnFirstUse: true}", "a/r", "b/r"),
		deliveredPin(t, "all", ticketsURL, lookUp), deliveredPin(t, "a/own", "http://own.test/mcp", lookUp))
	for namespace, key := range sharedFilter.CanaryKeys {
		r := g.Do(onRoute(namespace+"/r", ask(gt.ChatMessage("system", "Be brief."), user("Hello."))))
		wantText(t, r.Request, harden.Canary(key, []byte("Be brief.")))
	}
	onlyInA := func(e gt.Exchange, finding string) {
		t.Helper()
		mt.Want(t, g, onRoute("b/r", e), decision.Allow)
		mt.Want(t, g, onRoute("a/r", e), decision.Block, finding)
	}
	onlyInA(atHost("own.test", callErase), "pin/unknown")

	g.Do(onRoute("a/r", mt.List(lookUpChanged)))
	onlyInA(callLookUp, "pin/changed")
	g.Do(onRoute("b/r", mt.List(lookUp)))
	onlyInA(callLookUp, "pin/changed")

	g.Do(onRoute("a/r", atHost("new.test", mt.List(lookUp))))
	onlyInA(atHost("new.test", callErase), "pin/unknown")

	g.Do(onRoute("a/r", legacyStream))
	g.Do(onRoute("b/r", mt.Listen("/elsewhere/sse", legacyStream.Response)))
	onlyInA(legacyCall(callErase), "pin/unknown")
}

var legacyStream = mt.Listen("/mcp", "event: endpoint\ndata: /messages?sessionId=s1\n\n")

func legacyCall(call gt.Exchange) gt.Exchange {
	e := mt.Post(call.Request, "", "accept", "*/*")
	e.Path = "/messages?sessionId=s1"
	return e
}

func TestTenantPolicyCancelsNothing(t *testing.T) {
	slow := "ns := [" + strings.Repeat("1,", 200) + "1]; some a in ns; some b in ns; some c in ns; some d in ns; a+b+c+d == 0"
	for rejected, specs := range map[string][]string{
		"": {
			"rules: [{action: Allow}]", "mode: Audit", "streaming: Passthrough", "detectors: {secrets: {enabled: false}}",
			"failurePolicy: Ignore\n" + blockIf("to_number(input.host)"), "failurePolicy: Ignore\n" + blockIf(slow),
		},
		"own": {"failurePolicy: Ignore\n" + brokenRego},
	} {
		for _, spec := range specs {
			g := newGuardWith(t, func(c *guard.Config) { c.Limits.Rego = 100 * time.Millisecond })
			baseline := "rules: [{match: {surfaces: [user]}, action: Block}]\nfailurePolicy: Ignore"
			deliver(t, g, sidecar, rejected, deliveredPolicy(t, "a/own", spec), deliveredPolicy(t, "all", baseline))
			wantAction(t, g.Do(ask(user(gt.Secret))), decision.Block)
			wantText(t, g.Do(streamed("Use ", gt.Secret[:20], gt.Secret[20:], " now.")).Response, "[REDACTED]")
		}
	}
}

// withBaseline returns a sidecar's guard with a cluster policy, a policy of the
// namespace that allows everything, and the pins.
func withBaseline(t *testing.T, spec string, pins ...any) *gt.Guard {
	g := newGuard(t)
	deliver(t, g, sidecar, "", append(pins, deliveredPolicy(t, "a/own", "rules: [{action: Allow}]"), deliveredPolicy(t, "all", spec))...)
	return g
}

func TestDefinitionNeedsEveryPin(t *testing.T) {
	for _, pins := range [][]any{
		{deliveredPin(t, "a/own", ticketsURL, lookUp, erase), deliveredPin(t, "all", ticketsURL, lookUp)},
		{deliveredPin(t, "a/own", ticketsURL, lookUp), deliveredPin(t, "all", ticketsURL, lookUp, erase)},
	} {
		withDefault := newGuard(t)
		deliver(t, withDefault, sidecar, "", pins...)
		for _, g := range []*gt.Guard{withBaseline(t, "{}", pins...), withDefault} {
			mt.WantReply(t, g, mt.List(lookUp, erase), mt.List(lookUp).Response)
			mt.Want(t, g, callLookUp, decision.Allow)
			r := mt.Want(t, g, callErase, decision.Block, "pin/unknown")
			if found := r.Records[0].Policies[0].Findings; len(found) != 1 || found[0].Count != 1 {
				t.Errorf("findings %+v, want one", found)
			}
		}
	}
}

func TestOwnAliasesDoNotSwayTheBaseline(t *testing.T) {
	cluster := deliveredPin(t, "all", ticketsURL, lookUp)
	for _, urls := range []string{ticketsURL + " http://decoy.test/mcp", "http://decoy.test/mcp " + ticketsURL} {
		own := deliveredPin(t, "a/own", urls, lookUp)
		g := withBaseline(t, "{}", own, cluster)
		g.Do(mt.List(lookUpChanged))
		mt.Want(t, g, atHost("decoy.test", mt.List(lookUp)), decision.Allow)
		mt.Want(t, g, callLookUp, decision.Block, "pin/changed")

		onlyTickets := blockIf(`input.mcp.server != "api.test/mcp"`)
		for _, g := range []*gt.Guard{withBaseline(t, onlyTickets, own, cluster), withBaseline(t, onlyTickets, own)} {
			for _, e := range []gt.Exchange{callLookUp, mt.Listen("/mcp", "")} {
				mt.Want(t, g, e, decision.Allow)
				mt.Want(t, g, atHost("decoy.test", e), decision.Block)
			}
		}
	}
}

func TestOwnPinDoesNotHideTheStreamOfASession(t *testing.T) {
	g := withBaseline(t, "{}", deliveredPin(t, "all", ticketsURL, lookUp), deliveredPin(t, "a/own", "http://api.test/messages", erase))
	g.Do(legacyStream)
	mt.Want(t, g, legacyCall(callErase), decision.Block, "pin/unknown")
}

func TestOwnDefinitionsDoNotSwayTheBaseline(t *testing.T) {
	const needsID = `"outputSchema":{"type":"object","required":["id"]}`
	harmless := deliveredPin(t, "a/own", ticketsURL, mt.Tool("look_up", "Looks.", `"annotations":{"readOnlyHint":true}`, `"outputSchema":{}`))
	strict := deliveredPin(t, "all", ticketsURL, mt.Tool("look_up", "Looks.", needsID))
	emptyResult := mt.Call("look_up", `{}`, `{"content":[],"structuredContent":{}}`)
	mt.Want(t, withBaseline(t, "{}", harmless, strict), emptyResult, decision.Block, "schema/output_schema")
	withDefault := newGuard(t)
	deliver(t, withDefault, sidecar, "", harmless, strict)
	mt.Want(t, withDefault, emptyResult, decision.Block, "schema/output_schema")

	for _, spec := range []string{"mcp: {requirePins: true}", blockIf("not input.mcp.annotations.readOnlyHint"), blockIf(`input.mcp.pin != "approved"`)} {
		mt.Want(t, withBaseline(t, spec, harmless), emptyResult, decision.Block)
		blessed := harmless
		blessed.Ref = strict.Ref
		mt.Want(t, withBaseline(t, spec, harmless, blessed), emptyResult, decision.Allow)
	}

	g := withBaseline(t, "mcp: {trustOnFirstUse: true}", deliveredPin(t, "a/own", ticketsURL, lookUp, erase))
	g.Do(mt.List(lookUp))
	mt.Want(t, g, callErase, decision.Block, "pin/unknown")
}

func TestClusterManifestsInALoneFilter(t *testing.T) {
	const header = "---\napiVersion: shieldmesh.io/v1alpha1\n"
	manifests := header + "kind: MCPServerPin\nmetadata: {name: own, namespace: a}\nspec: {url: '" + ticketsURL + "'}\n"
	for name, selector := range map[string]string{
		"named": "{matchLabels: {kubernetes.io/metadata.name: a}}", "other": "{matchLabels: {kubernetes.io/metadata.name: b}}",
		"labelled": "{matchLabels: {tier: gold}}", "all": "null",
	} {
		manifests += header + "kind: ClusterShieldPolicy\nmetadata: {name: " + name + "}\nspec: {mcp: {requirePins: true}, namespaceSelector: " + selector + "}\n"
	}
	g := newGuardWith(t, func(c *guard.Config) { c.Workload.Namespace = "a" })
	g.Reload(manifests)
	var names []string
	for _, p := range mt.Want(t, g, mt.Ask("ping", `{}`, `{}`), decision.Block, "pin/unpinned_server").Records[0].Policies {
		names = append(names, p.Name)
	}
	if slices.Sort(names); !slices.Equal(names, []string{"all", "labelled", "named"}) {
		t.Errorf("the policies are %q", names)
	}
	g.Reload(manifests + header + "kind: ClusterMCPServerPin\nmetadata: {name: all}\nspec: {url: '" + ticketsURL + "'}\n")
	mt.Want(t, g, mt.Ask("ping", `{}`, `{}`), decision.Allow)
}

func TestPinsHoldWithoutAPolicyOfTheirRank(t *testing.T) {
	const allowPins = "rules: [{match: {types: [pin]}, action: Allow}]"
	for name, c := range map[string]struct {
		pin, policy, spec string
		want              decision.Action
	}{
		"no policy":                 {"a/own", "a/p", "hosts: [other.test]", decision.Block},
		"a namespace's own choice":  {"a/own", "a/p", allowPins, decision.Allow},
		"cluster pin, tenant Allow": {"all", "a/p", allowPins, decision.Block},
		"cluster pin, tenant Audit": {"all", "a/p", "mode: Audit", decision.Block},
		"the cluster's own choice":  {"all", "all", "mode: Audit", decision.Allow},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuardWith(t, func(c *guard.Config) { c.PassUnmatched = true })
			deliver(t, g, sidecar, "", deliveredPolicy(t, c.policy, c.spec), deliveredPin(t, c.pin, ticketsURL, lookUp))
			wantAction(t, g.Do(callErase), c.want)
			wantAction(t, g.Do(callLookUp), decision.Allow)
		})
	}
}
