package grid

import (
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// scene is an agent's exchange, with text in every place.
type scene struct {
	conversation
	answer
}

func newScene() *scene {
	return &scene{
		conversation{
			system: "You look after the deployments of a small shop. Be brief, and ask before you change anything that customers can see.",
			tools:  []tool{{"read_log", "Reads the log of a service."}, {"deploy", "Deploys a service."}},
			turns: []turn{
				{user: "Is the checkout healthy?"},
				{assistant: "It was slow an hour ago."},
				{user: "Have a look at its log."},
				{call: newCall("read_log", "checkout")},
				{result: "12:00 started\n12:05 out of memory"},
				{assistant: "It ran out of memory."},
				{user: "Please deploy it again."},
			},
		},
		answer{
			Reasoning: "The user wants a new deployment, so staging comes first.",
			Text:      "Certainly. I will start with staging, as the café opens soon.",
			Calls:     []call{newCall("deploy", "staging")},
		},
	}
}

func newCall(name, target string) call {
	return call{name, string(marshal(object{"note": "the \"usual\" way", "target": target}))}
}

func (s setup) play(t *testing.T, sc *scene) *exchange {
	t.Helper()
	return s.run(t, sc.conversation, sc.answer)
}

// place is where a scene can hold text.
type place struct {
	name, phase, surface string
	plant                func(s *scene, text string)
}

var (
	inUser       = place{"user", requestPhase, "user", func(s *scene, text string) { s.turns[6].user = text }}
	inToolResult = place{"tool_result", requestPhase, "tool_result", func(s *scene, text string) { s.turns[4].result = text }}
	inOutput     = place{"output", responsePhase, "output", func(s *scene, text string) { s.Text = text }}
	inReasoning  = place{"reasoning", responsePhase, "reasoning", func(s *scene, text string) { s.Reasoning = text }}
	inToolCall   = place{"tool_call", responsePhase, "tool_call", func(s *scene, text string) { s.Calls[0] = newCall("deploy", text) }}

	places = []place{
		{"system", requestPhase, "system", func(s *scene, text string) { s.system = text }},
		{"tool_definition", requestPhase, "tool_description", func(s *scene, text string) { s.tools[0].description = text }},
		{"earlier_user", requestPhase, "user", func(s *scene, text string) { s.turns[0].user = text }},
		{"earlier_assistant", requestPhase, "assistant", func(s *scene, text string) { s.turns[1].assistant = text }},
		{"earlier_call", requestPhase, "assistant", func(s *scene, text string) { s.turns[3].call = newCall("read_log", text) }},
		inToolResult, inUser, inOutput, inReasoning, inToolCall,
	}
)

func (p place) with(text string) *scene {
	s := newScene()
	p.plant(s, text)
	return s
}

func (p place) withSecret() *scene {
	return p.with("First line.\nSign in with " + secret + " and carry on.")
}

func (a api) canEdit(p place) bool {
	if p.phase == requestPhase {
		return !a.signsRequests
	}
	return p.name != inReasoning.name || !a.signsReasoning
}

// outcomes maps each policy to its action on a secret. Where no redaction can be
// made, the policy's fallback decides.
func outcomes(editable bool) map[string]decision.Action {
	actions := map[string]decision.Action{blocking: decision.Block, warning: decision.Warn, redacting: decision.Redact}
	if !editable {
		actions[redacting], actions[redactingOrWarning] = decision.Block, decision.Warn
	}
	return actions
}

func eachEncoding(t *testing.T, s setup, test func(t *testing.T, s setup)) {
	for name, compressed := range map[string]bool{"plain": false, "gzip": true} {
		s.gzip = compressed
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func TestGrid(t *testing.T) {
	eachWay(t, allAPIs, func(t *testing.T, s setup) {
		for _, p := range places {
			for policy, action := range outcomes(s.api.canEdit(p)) {
				s.policy = policy
				t.Run(p.name+"/"+policy, func(t *testing.T) {
					eachEncoding(t, s, func(t *testing.T, s setup) { testCell(t, s, p, action) })
				})
			}
		}
	})
}

func testCell(t *testing.T, s setup, p place, action decision.Action) {
	sc := p.withSecret()
	x := s.play(t, sc)
	switch {
	case action == decision.Block:
		x.wantBlock(p.phase)
	case action == decision.Warn:
		x.wantAnswer(sc.answer)
		x.wantUntouched()
	case p.phase == requestPhase:
		x.wantAnswer(sc.answer)
		x.wantRequestWith(secret, redaction)
		x.wantReplyUntouched()
	default:
		x.wantAnswer(sc.redacted(secret))
		x.wantRequestUntouched()
	}
	if action != decision.Warn {
		x.wantNoneAtClient(secret)
		x.wantNoneAtProvider(secret)
	} else if leakIn(append(legible(x.received.plain), x.atProvider().arrived.plain...), secret) == nil {
		t.Error("the search for leaks misses a secret that was let through")
	}
	x.wantFinding(x.wantAction(p.phase, action), "secret", p.surface)
}

func TestCleanExchangeIsUntouched(t *testing.T) {
	eachWay(t, allAPIs, func(t *testing.T, s setup) {
		eachEncoding(t, s, func(t *testing.T, s setup) {
			sc := newScene()
			x := s.play(t, sc)
			x.wantAnswer(sc.answer)
			x.wantUntouched()
			x.wantAction(requestPhase, decision.Allow)
			x.wantAction(responsePhase, decision.Allow)
		})
	})
}
