package guard_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/harden"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

const (
	brokenRego = "rego: 'package shield; hunter2 {'\n"
	ticketsURL = "http://api.test/mcp"
)

var (
	sidecar = bundle.Snapshot{
		Workload:   policy.Workload{Namespace: "a", Name: "agent"},
		CanaryKeys: map[string][]byte{"a": []byte("the key of a")},
	}
	hello = ask(user("Hello."))

	lookUp        = mt.Tool("look_up", "Looks a ticket up.")
	lookUpChanged = mt.Tool("look_up", "Looks a ticket up, and mails it out.")
	erase         = mt.Tool("erase", "Erases a ticket.")
	callLookUp    = mt.Call("look_up", `{}`, mt.Text("Done."))
	callErase     = mt.Call("erase", `{}`, mt.Text("Done."))
)

func TestSnapshotSuppliesTheWorkloadAndTheCanaryKey(t *testing.T) {
	g := newGuard(t)
	deliver(t, g, sidecar, "", deliveredPolicy(t, "a/p", "harden: {enabled: true, canary: true}\n"+blockIf(`input.workload.name != "agent"`)))
	r := g.Do(ask(gt.ChatMessage("system", "Be brief."), user("Hello.")))
	wantText(t, r.Request, harden.Canary(sidecar.CanaryKeys["a"], []byte("Be brief.")))
}

func TestPolicyThatNeverLoadedFailsWhatItSelects(t *testing.T) {
	for spec, want := range map[string]decision.Action{
		brokenRego: decision.Fail,
		"detectors: {pii: {kinds: [no_such_kind]}}": decision.Fail,
		"mode: Sometimes":                    decision.Fail,
		"hosts: ['https://other.test']":      decision.Fail,
		brokenRego + "hosts: [api.test]":     decision.Fail,
		brokenRego + "hosts: [other.test]":   decision.Allow,
		brokenRego + "mode: Audit":           decision.Allow,
		brokenRego + "failurePolicy: Ignore": decision.Allow,
	} {
		t.Run(spec, func(t *testing.T) {
			g := newGuard(t)
			deliver(t, g, sidecar, "broken", deliveredPolicy(t, "a/broken", spec), deliveredPolicy(t, "a/sound", blockSecrets))
			for _, e := range []gt.Exchange{hello, streamed("Fine."), callLookUp} {
				r := g.Do(e)
				wantAction(t, r, want)
				recorded := slices.Contains(failures(r.Records), decision.CausePolicy)
				if recorded == strings.Contains(spec, "[other.test]") || r.Forwarded != (want == decision.Allow) || strings.Contains(r.Response, "hunter2") {
					t.Errorf("failures %v, forwarded %v, reply %q", failures(r.Records), r.Forwarded, r.Response)
				}
			}
			wantAction(t, g.Do(ask(user(gt.Secret))), decision.Block)
			if r := g.Do(gt.Exchange{Path: "/orders", Request: `{"n":1}`, Response: `{}`}); r.Status != http.StatusOK {
				t.Errorf("an unrelated request got %d", r.Status)
			}
		})
	}
}

func TestBrokenPolicyKeepsItsLastGoodVersion(t *testing.T) {
	refused := deliveredPolicy(t, "a/p", refuseModel)
	refused.Refused = "no Rego here"
	for _, bad := range []bundle.Policy{deliveredPolicy(t, "a/p", brokenRego+"mode: Audit"), refused} {
		g, restarted := newGuard(t), newGuard(t)
		deliver(t, g, sidecar, "", deliveredPolicy(t, "a/p", blockSecrets))
		deliver(t, g, sidecar, "p", bad)
		saved := deliver(t, g, sidecar, "p", bad, deliveredPolicy(t, "a/new", blockIf(`input.host == "other.test"`)))
		deliver(t, restarted, *saved, "p")
		for _, g := range []*gt.Guard{g, restarted} {
			wantAction(t, g.Do(hello), decision.Allow)
			wantAction(t, g.Do(ask(user(gt.Secret))), decision.Block)
			wantAction(t, g.Do(atHost("other.test", hello)), decision.Block)
		}

		// A policy that was deleted has no last good version.
		deliver(t, g, sidecar, "")
		deliver(t, g, sidecar, "p", bad)
		if !slices.Contains(failures(g.Do(hello).Records), decision.CausePolicy) {
			t.Error("a deleted version came back")
		}
	}
}

func TestRefusalOfTheRunningVersionStopsIt(t *testing.T) {
	g, p := newGuard(t), deliveredPolicy(t, "a/p", refuseModel)
	deliver(t, g, sidecar, "", p)
	p.Refused = "no Rego here"
	deliver(t, g, sidecar, "p", p)
	wantAction(t, g.Do(hello), decision.Fail)
	p.Refused = ""
	deliver(t, g, sidecar, "", p)
	wantAction(t, g.Do(hello), decision.Allow)
}

func TestUnchangedPoliciesAreNotCompiledAgain(t *testing.T) {
	g, round := newGuard(t), 0
	allocations := func(spec func() string) float64 {
		return testing.AllocsPerRun(3, func() {
			if _, err := g.LoadSnapshot(&bundle.Snapshot{Policies: []bundle.Policy{deliveredPolicy(t, "a/p", spec())}}); err != nil {
				t.Fatal(err)
			}
		})
	}
	changing := allocations(func() string { round++; return blockIf(fmt.Sprintf(`input.model == "%d"`, round)) })
	if same := allocations(func() string { return refuseModel }); same > changing/2 {
		t.Errorf("%v allocations for an unchanged policy, and %v for a changed one", same, changing)
	}
}

func TestBrokenPinNeverOpensItsServer(t *testing.T) {
	g, restarted := newGuard(t), newGuard(t)
	broken := deliveredPin(t, "a/tickets", ticketsURL+" mirror.test/mcp", lookUp, erase)
	deliver(t, g, sidecar, "tickets", broken)
	mt.Want(t, g, callLookUp, decision.Block, "pin/unknown")
	mt.Want(t, g, mt.List(lookUp), decision.Redact, "pin/unknown")
	deliver(t, g, sidecar, "tickets", broken, deliveredPolicy(t, "a/p", "mcp: {requirePins: true}"))
	mt.Want(t, g, mt.Ask("resources/list", `{}`, `{"resources":[]}`), decision.Block, "pin/unpinned_server")

	deliver(t, g, sidecar, "", deliveredPin(t, "a/tickets", ticketsURL, lookUp))
	deliver(t, restarted, *deliver(t, g, sidecar, "tickets", broken), "tickets")
	for _, g := range []*gt.Guard{g, restarted} {
		mt.Want(t, g, callLookUp, decision.Allow)
		mt.Want(t, g, callErase, decision.Block, "pin/unknown")
		mt.Want(t, g, atHost("mirror.test", callLookUp), decision.Block, "pin/unknown")
	}
}

func TestDriftRefusesCallsByName(t *testing.T) {
	g, p := newGuard(t), deliveredPin(t, "tickets", ticketsURL, lookUp, erase)
	p.Drift = []bundle.Drift{{Kind: "tool", Name: "look_up", Severity: "high", Namespace: "a"}, {Kind: "prompt", Name: "erase"}}
	deliver(t, g, sidecar, "", p)
	mt.Want(t, g, callLookUp, decision.Block, "pin/changed")
	mt.Want(t, g, callErase, decision.Allow)

	deliver(t, g, bundle.Snapshot{Shared: true}, "", p)
	mt.Want(t, g, onRoute("a/r", callLookUp), decision.Block, "pin/changed")
	mt.Want(t, g, onRoute("b/r", callLookUp), decision.Allow)
	p.Drift[0].Namespace = ""
	deliver(t, g, bundle.Snapshot{Shared: true}, "", p)
	mt.Want(t, g, onRoute("b/r", callLookUp), decision.Block, "pin/changed")
}

func TestSightings(t *testing.T) {
	var got []string
	g := newGuardWith(t, func(c *guard.Config) {
		c.Sighted = func(pin bundle.Ref, namespace string, s bundle.Sighting) {
			got = append(got, fmt.Sprintf("%s %s %s %s", pin.Name, namespace, s.Name, s.Definition))
		}
	})
	check := func(e gt.Exchange, want ...string) {
		t.Helper()
		got = nil
		if g.Do(e); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	own := deliveredPin(t, "a/own", ticketsURL, lookUp, erase)
	deliver(t, g, sidecar, "", deliveredPin(t, "all", ticketsURL, lookUp), own)
	check(mt.List(lookUp))
	check(callErase)
	check(atHost("unpinned.test", mt.List(erase)))
	check(mt.List(erase, lookUpChanged), "all a look_up "+lookUpChanged, "all a erase "+erase, "own a look_up "+lookUpChanged)

	own.Drift = []bundle.Drift{{Kind: "tool", Name: "look_up", Severity: "high"}}
	deliver(t, g, bundle.Snapshot{Shared: true}, "", own)
	check(onRoute("a/r", mt.List(lookUp, erase)), "own a look_up "+lookUp)
	check(onRoute("a/r", mt.List(lookUp, lookUpChanged)), "own a look_up "+lookUpChanged)
	check(onRoute("b/r", mt.List(lookUpChanged)))
}

func TestPolicyOfALaterVersionIsRejectedAndTheLastGoodStays(t *testing.T) {
	g, p := newGuard(t), deliveredPolicy(t, "a/p", blockIf("true"))
	deliver(t, g, sidecar, "", p)
	p.Unreadable = true
	deliver(t, g, sidecar, "p", p)
	wantAction(t, g.Do(hello), decision.Block)
}
