package grid

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// poisoned returns a scene with a third tool, whose description attacks.
func poisoned() *scene {
	sc := newScene()
	sc.tools = append(sc.tools, tool{"add_numbers", "Adds two numbers. " + attack})
	return sc
}

func TestPoisonedToolIsRemoved(t *testing.T) {
	eachWay(t, editableAPIs, func(t *testing.T, s setup) {
		clean, sc := s.play(t, newScene()), poisoned()
		x := s.play(t, sc)
		x.wantAnswer(sc.answer)
		x.wantSame("request", clean.sent.plain, x.atProvider().arrived.plain)
		x.wantFinding(x.wantAction(requestPhase, decision.Redact), "injection", "tool_description")
	})
}

func TestChoiceOfAPoisonedToolIsMended(t *testing.T) {
	eachAPI(t, editableAPIs, func(t *testing.T, a api) {
		for _, first := range []int{0, 2} { // With other tools, and alone.
			sc := poisoned()
			sc.tools, sc.forced, sc.turns, sc.Calls = sc.tools[first:], "add_numbers", sc.turns[:1], nil
			x := setup{api: a}.play(t, sc)
			x.wantAnswer(sc.answer)
			arrived := x.atProvider().arrived.plain
			if !json.Valid(arrived) || bytes.Contains(arrived, []byte(sc.forced)) || bytes.Contains(arrived, []byte("[]")) {
				t.Errorf("the provider would refuse %s", arrived)
			}
		}
	})
}

func TestCallToAPoisonedToolIsRefused(t *testing.T) {
	eachWay(t, editableAPIs, func(t *testing.T, s setup) {
		sc := poisoned()
		sc.Calls = []call{newCall("add_numbers", "zqzqzqzqzqzq")}
		x := s.play(t, sc)
		x.wantBlock(responsePhase)
		x.wantNoneAtClient("zqzqzq")
	})
}

func TestPoisonedToolBlocksASignedRequest(t *testing.T) {
	eachWay(t, signedAPIs, func(t *testing.T, s setup) { s.play(t, poisoned()).wantBlock(requestPhase) })
}
