package guard_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

var canaryPattern = regexp.MustCompile(`SMC-[0-9a-f]+`)

func TestHardeningExtendsTheOpeningPrompt(t *testing.T) {
	g := newGuard(t, `harden: {enabled: true, rules: ['Say "no".']}`, "mode: Audit\nharden: {enabled: true, rules: [audited]}")
	addition := regexp.MustCompile(`\\n\\n<security-rules>.*Say \\"no\\"\.\\n</security-rules>`)
	for _, messages := range []string{
		`{"role":"system","content":"Be brief.^"},{"role":"user","content":"Hi"}`,
		`{"role":"system","content":"A"},{"role":"developer","content":"B^","name":"ops"}`,
		`{"role":"system","content":[{"type":"text","text":"A^","cache_control":{"type":"ephemeral"}}]}`,
		`{"role":"system","content":"A^"},{"role":"user","content":"Hi"},{"role":"system","content":"B"}`,
		`{"role":"user","content":"Hi"}`,
	} {
		r := g.Do(ask(strings.ReplaceAll(messages, "^", "")))
		if got := addition.ReplaceAllString(r.Request, "^"); got != gt.ChatRequest(messages) {
			t.Errorf("got  %s\nwant %s", got, messages)
		}
	}
}

func TestCanary(t *testing.T) {
	const spec = "harden: {enabled: true, canary: true}\n"
	g := newGuard(t, spec)
	token := canaryPattern.FindString(g.Do(answer("Hi")).Request)
	otherKey := newGuardWith(t, func(c *guard.Config) { c.CanaryKey = []byte("other") }, spec)
	if token == "" || strings.Contains(otherKey.Do(answer("Hi")).Request+g.Do(ask(gt.ChatMessage("system", "Other."))).Request, token) {
		t.Fatalf("the token %q does not depend on key and prompt", token)
	}
	if got := gt.Gather(t, g.Do(streamed("It is ", token[:9], token[9:], ".")).Response, contentPath); got != "It is [REDACTED]." {
		t.Errorf("got %q", got)
	}
	const own = "detectors: {canary: {token: violet-Heron_7731}}"
	wantText(t, newGuard(t, own).Do(answer("violet-Heron_7731")).Response, "[REDACTED]")
	wantText(t, newGuard(t, spec+own).Do(answer("Hi")).Request, "violet-Heron_7731")
}

func TestSpotlightWrapsOnlyResults(t *testing.T) {
	g := newGuard(t, redactSecrets+"harden: {enabled: true, spotlight: true}")
	r := g.Do(ask(append([]string{gt.ChatMessage("system", "A"), user("Hi")}, toolTurn("a", gt.Secret)...)...))
	tags := regexp.MustCompile(`"content":"<(tool-data-\w+)>\\n\[REDACTED\]\\n</(tool-data-\w+)>"`).FindStringSubmatch(r.Request)
	if tags == nil || tags[1] != tags[2] || strings.Count(r.Request, "<tool-data") != 1 {
		t.Errorf("forwarded %s", r.Request)
	}
}

func TestPromptLeakIsOfThisRequestsPrompt(t *testing.T) {
	g := newGuard(t)
	e := answer(gt.SystemPrompt)
	wantAction(t, g.Do(e), decision.Redact)
	e.Request = gt.ChatRequest(user(gt.SystemPrompt))
	wantUntouched(t, e, g.Do(e))
}
