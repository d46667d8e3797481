package guard_test

import (
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

func TestStreamingModes(t *testing.T) {
	first := content("Hello there.\n\n")
	e := gt.ChatStream(first, content("And "), content(gt.Secret), gt.ChatFinish)
	e.Request = gt.ChatRequest(user("Hi"))
	for _, c := range []struct {
		spec   string
		status int
		early  bool
		want   string
	}{
		{"", 200, true, "[REDACTED]"},
		{blockSecrets, 200, true, "shieldmesh_blocked"},
		{"streaming: Buffer", 200, false, "[REDACTED]"},
		{"streaming: Buffer\n" + blockSecrets, 400, false, "shieldmesh_blocked"},
	} {
		r := newGuard(t, c.spec).Do(inPieces(e, len(first)))
		if wantText(t, r.Response, c.want); r.Status != c.status || (r.Pieces[0] == first) != c.early {
			t.Errorf("%q: status %d, first piece %q", c.spec, r.Status, r.Pieces[0])
		}
		if len(r.Records) != 2 || !c.early && r.Header.Get(guard.DecisionHeader) != r.Records[1].ID {
			t.Errorf("%q: %d records, header %v", c.spec, len(r.Records), r.Header)
		}
	}
	g := newGuard(t, "streaming: Passthrough")
	r := g.Do(e)
	if wantUntouched(t, e, r); len(r.Findings()) != 1 {
		t.Errorf("passthrough recorded %v", r.Findings())
	}
	wantAction(t, g.Do(ask(user(gt.Injection))), decision.Block)
}

const detectorsOff = `
detectors:
  secrets: {enabled: false}
  exfiltration: {enabled: false}
  promptLeak: {enabled: false}
`

func TestNothingIsHeldWithoutAnEnforcedDetector(t *testing.T) {
	for _, specs := range [][]string{{detectorsOff}, {"mode: Audit"}, {"streaming: Passthrough"}, {detectorsOff, "mode: Audit\nstreaming: Buffer"}} {
		x := openStream(t, newGuard(t, specs...))
		for _, delta := range []string{"ghp_", gt.Secret[4:], " ![a](https://", "You advise the"} {
			if got := feed(x, content(delta)); got != content(delta) {
				t.Errorf("%q: %q left for %q", specs, got, delta)
			}
		}
	}
}

func TestHoldBackIsCapped(t *testing.T) {
	for _, start := range []string{"-----BEGIN RSA PRIVATE " + "KEY-----\n", "![a](https://collect.example.net/p?d="} {
		x, piece := openStream(t, newGuard(t)), content(strings.Repeat("q7Lw2Xv9Rt4Yk8Bn", 64))
		out := feed(x, content(start))
		for range detect.MaxHold/1024 + 1 {
			out += feed(x, piece)
		}
		if !strings.Contains(out, "[REDACTED]") || strings.Count(out, "q7Lw") > 128 {
			t.Errorf("after %q and the cap, %.200q has left", start, out)
		}
	}
}

func TestEventsKeepTheirOrder(t *testing.T) {
	role, usage := gt.ChatEvent(`{"role":"assistant"}`), `data: {"choices":[],"usage":{"total_tokens":9}}`+"\n\n"
	stream := func(a, b string) gt.Exchange {
		return gt.ChatStream(role, content(a), ": ping\n\n", usage, content(b), gt.ChatFinish)
	}
	wantUntouched(t, stream("key [REDACTED]", ""), newGuard(t).Do(inPieces(stream("key "+gt.Secret[:7], gt.Secret[7:]), 3)))
}

func TestTextAfterTheEndIsStillRead(t *testing.T) {
	g := newGuard(t)
	wantText(t, g.Do(gt.ChatStream(content("Hi "), gt.ChatFinish, content(gt.Secret), gt.ChatFinish)).Response, "[REDACTED]")
	r := g.Do(gt.ChatStream(content("ghp_"), gt.ChatFinish, content(gt.Secret[4:]), gt.ChatFinish))
	wantText(t, r.Response)
	wantAction(t, r, decision.Block) // Its start has left, so it cannot be redacted.
}

func TestStreamThatJustStopsKeepsItsLastWord(t *testing.T) {
	e := gt.ChatStream(content("A token starts with ", "gh"))
	wantUntouched(t, e, newGuard(t).Do(e))
}

func TestBufferedStreamThatIsCutShortHasAStatus(t *testing.T) {
	if r := newGuard(t, "streaming: Buffer").Do(gt.ChatStream(content(gt.Secret[:30]))); r.Status != 503 {
		t.Errorf("status %d", r.Status)
	}
}

func TestEmptyEventsCountAgainstTheHoldLimit(t *testing.T) {
	g := newGuardWith(t, func(c *guard.Config) { c.Limits.Held = 1 << 20 })
	wantText(t, g.Do(gt.ChatStream(callEvent(0, "f", "{"), strings.Repeat("\n", 5000))).Response, "--max-held")
}

func TestTextOutsideTheDataIsRead(t *testing.T) {
	g := newGuard(t)
	for _, event := range []string{gt.Secret + "\n\n", "data: " + gt.Secret + "\n\n", "data: [DONE] " + gt.Secret + "\n\n", `data: {"a":"` + gt.Secret} {
		r := g.Do(gt.ChatStream(content("Hi. "), event))
		wantAction(t, r, decision.Block)
		wantText(t, r.Response, "shieldmesh_blocked")
	}
}

func TestKeepAlivesDuringALongHold(t *testing.T) {
	g := newGuard(t)
	synctest.Test(t, func(t *testing.T) {
		x, more := openStream(t, g), callEvent(0, "", "a ")
		for _, c := range []struct {
			after       time.Duration
			piece, want string
		}{
			{0, callEvent(0, "write", `{"text":"`), ""},
			{0, ": early\n", ""},
			{2 * time.Second, ": ping\n\n", ": ping\n\n"},
			{time.Second, more, ""},
			{15 * time.Second, more, ": keep-alive\n"},
			{time.Second, more, ""},
			{15 * time.Second, more, ": keep-alive\n"},
			{0, callEvent(0, "", `"}`) + gt.ChatFinish, callEvent(0, "write", `{"text":"`) + ": early\n" + strings.Repeat(more, 4) + callEvent(0, "", `"}`) + gt.ChatFinish},
			{time.Minute, "\n", "\n"},
		} {
			time.Sleep(c.after)
			if got := feed(x, c.piece); got != c.want {
				t.Errorf("%v later, %q let out %q, want %q", c.after, c.piece, got, c.want)
			}
		}
	})
}

func TestMemoryIsLinearInThePiecesOfAnEvent(t *testing.T) {
	g := newGuard(t)
	e := inPieces(streamed(prose(1, 256<<10)), 256)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	g.Do(e)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 60*uint64(len(e.Response)) {
		t.Errorf("%d bytes allocated for an event of %d", allocated, len(e.Response))
	}
}

func TestErrorOutlivesTheCallInItsEvent(t *testing.T) {
	failure := strings.Replace(callEvent(0, "", `1`), `"finish_reason":null`, `"finish_reason":"error"`, 1)
	wantText(t, newGuard(t).Do(gt.ChatStream(callEvent(0, "f", `{"a":`), failure)).Response, `"error"`)
}

func TestRedactionThatComesTooLateIsNotClaimed(t *testing.T) {
	g := newGuard(t, `
rules: [{match: {types: [secret]}, action: Warn}]
rego: |
  package shield
  redact contains {"reason": "late", "finding": f.id} if {
    input.complete
    some f in input.findings
  }`)
	if r := g.Do(streamed(gt.Secret, " and so on.\n\n")); r.Action() == decision.Redact && strings.Contains(r.Response, gt.Secret) {
		t.Error("the record says redact, but the secret was sent")
	}
}

func TestAuditedCallIsBoundedLikeAHeldOne(t *testing.T) {
	g := newGuardWith(t, func(c *guard.Config) { c.Limits.Held = 5000 }, "mode: Audit")
	x := openStream(t, g)
	for range 50 {
		feed(x, callEvent(0, "f", strings.Repeat("a", 1000)))
	}
	if g.Buffered() > 10000 {
		t.Errorf("one stream takes %d bytes of the shared budget", g.Buffered())
	}
}
