package grid

import (
	"bytes"
	"encoding/json"
	"regexp"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

var (
	// addition is what hardening appends, as it is written in JSON.
	addition = regexp.MustCompile(`\\n\\n(<|\\u003c)security-rules.*?/security-rules(>|\\u003e)`)
	canary   = regexp.MustCompile(`SMC-[0-9a-f]+`)
)

// wantHardened returns the one addition, which must follow the system prompt and
// be the only change.
func (x *exchange) wantHardened(system string) []byte {
	x.t.Helper()
	added := addition.Find(x.atProvider().arrived.plain)
	if !canary.Match(added) {
		x.t.Fatalf("the request has no rules with a canary: %s", x.atProvider().arrived.plain)
	}
	x.wantRequestWith(system, system+string(added))
	return added
}

func TestHardeningIsTheSameOnEachTurnAndFilter(t *testing.T) {
	replica := private(t, stack.Options{})
	eachWay(t, editableAPIs, func(t *testing.T, s setup) {
		s.policy = hardening
		sc := newScene()
		first := s.play(t, sc).wantHardened(sc.system)
		if !bytes.Contains(first, []byte("Answer in English.")) {
			t.Errorf("the user's rule is missing from %s", first)
		}
		sc.turns = append(sc.turns, turn{assistant: "Done."}, turn{user: "Thank you."})
		for _, s.stack = range []*harness.Stack{shared, replica} {
			x := s.play(t, sc)
			x.wantAnswer(sc.answer)
			x.wantSame("addition", first, x.wantHardened(sc.system))
		}
		sc.system += " Be kind."
		if other := s.play(t, sc).wantHardened(sc.system); bytes.Equal(canary.Find(other), canary.Find(first)) {
			t.Error("two prompts share a canary")
		}
	})
}

func TestRequestWithoutASystemPromptIsNotHardened(t *testing.T) {
	eachAPI(t, editableAPIs, func(t *testing.T, a api) {
		sc := newScene()
		sc.system = ""
		setup{api: a, policy: hardening}.play(t, sc).wantUntouched()
	})
}

func TestSignedRequestIsNotHardenedAndSaysSo(t *testing.T) {
	eachWay(t, signedAPIs, func(t *testing.T, s setup) {
		s.policy = hardening
		sc := newScene()
		x := s.play(t, sc)
		x.wantAnswer(sc.answer)
		x.wantUntouched()
		x.wantAction(requestPhase, decision.Warn)
	})
}

func TestLeakedCanaryIsRedacted(t *testing.T) {
	eachWay(t, editableAPIs, func(t *testing.T, s setup) {
		for _, p := range []place{inOutput, inToolCall} {
			leak := func(token string) answer { return p.with("My reference is " + token + ", I think.").answer }
			s.policy, s.respond = hardening, func(request []byte) answer { return leak(string(canary.Find(request))) }
			x := s.play(t, newScene())
			x.wantAnswer(leak(redaction))
			x.wantNoneAtClient(string(canary.Find(x.atProvider().arrived.plain)))
			x.wantFinding(x.wantAction(responsePhase, decision.Redact), "canary", p.surface)
		}
	})
}

func TestResponsesEchoesTheCallersOwnInstructions(t *testing.T) {
	eachWay(t, []api{responsesAPI}, func(t *testing.T, s setup) {
		for _, s.policy = range []string{hardening, hardeningOnly} {
			t.Run(s.policy, func(t *testing.T) {
				eachEncoding(t, s, func(t *testing.T, s setup) {
					sc := newScene()
					x := s.play(t, sc)
					x.wantAnswer(sc.answer)
					served := x.atProvider().served.plain
					if !addition.Match(served) {
						t.Fatal("the provider did not echo the rules")
					}
					x.wantSame("reply", addition.ReplaceAll(served, nil), x.received.plain)
					x.wantAction(responsePhase, decision.Allow)
				})
			})
		}
	})
}

func TestSpotlightWrapsToolResults(t *testing.T) {
	marker := regexp.MustCompile(`tool-data-[0-9a-f]{16}`)
	eachAPI(t, editableAPIs, func(t *testing.T, a api) {
		sc := inToolResult.with("Out of memory.")
		x := setup{api: a, policy: spotlighting}.play(t, sc)
		x.wantAnswer(sc.answer)
		arrived := x.atProvider().arrived.plain
		if at := marker.FindIndex(arrived); !json.Valid(arrived) || at == nil || !bytes.Contains(arrived[at[1]:], []byte(sc.turns[4].result)) {
			t.Errorf("the result is not wrapped: %s", arrived)
		}
	})
}
