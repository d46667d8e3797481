package guard_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/chat"
)

// faulty is the chat codec with a panic in one place.
type faulty struct {
	wire.Codec
	at string
}

func (f faulty) reach(place string) {
	if f.at == place {
		panic("cannot read " + gt.Secret)
	}
}

func (f faulty) claim(h *wire.Head) (wire.Claim, bool) {
	f.reach("claim")
	claim, ok := chat.Claim(h)
	recognise := claim.Recognise
	f.Codec = claim.Codec
	claim.Codec, claim.Recognise = f, func(o *jsondoc.Outline) wire.Recognition { f.reach("recognise"); return recognise(o) }
	return claim, ok
}

func (f faulty) Request(v jsondoc.Value) []wire.Message {
	f.reach("request")
	return f.Codec.Request(v)
}

func (f faulty) Response(v jsondoc.Value) []wire.Message {
	f.reach("response")
	return f.Codec.Response(v)
}

func (f faulty) Stream(mediaType string) wire.Stream {
	f.reach("stream")
	if s := f.Codec.Stream(mediaType); s != nil {
		return faultyStream{s, f}
	}
	return nil
}

type faultyStream struct {
	wire.Stream
	codec faulty
}

func (s faultyStream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	if strings.Contains(string(f.Data), "unread") {
		s.codec.reach("event")
	}
	s.Stream.Decode(f, root, ev)
}

func captureLog(t *testing.T) *strings.Builder {
	log, before := new(strings.Builder), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return log
}

func TestPanicFollowsTheFailurePolicy(t *testing.T) {
	log := captureLog(t)
	whole, stream := answer("unread"), streamed("Hello ", "gh", "unread", " bye")
	for at, e := range map[string]gt.Exchange{"recognise": whole, "request": whole, "response": whole, "stream": stream, "event": stream} {
		for _, size := range []int{1, 50, 1 << 20} {
			t.Run(fmt.Sprint(at, "/", size), func(t *testing.T) {
				e := inPieces(e, size)
				r := gt.New(t, "", faulty{at: at}.claim).DoWithPanic(e)
				if wantAction(t, r, decision.Fail); strings.Contains(r.Response, "unread") {
					t.Errorf("the reply passed: %q", r.Response)
				}
				wantText(t, r.Response, "shieldmesh_unavailable")

				r = gt.New(t, gt.Policy("p", "failurePolicy: Ignore"), faulty{at: at}.claim).DoWithPanic(e)
				if wantUntouched(t, e, r); !slices.Contains(failures(r.Records), decision.CauseInternal) {
					t.Error("the failure was not recorded")
				}
			})
		}
	}
	wantText(t, log.String(), "recovered from a panic")
}

func TestPanicInAProtocolIsNoPass(t *testing.T) {
	captureLog(t)
	broken := faulty{at: "claim"}.claim
	for name, list := range map[string][]wire.Protocol{"first": {broken, chat.Claim}, "after a claim": {chat.Claim, broken}} {
		if r := gt.New(t, "", list...).DoWithPanic(ask(user(gt.Injection))); r.Forwarded {
			t.Errorf("%s: the request was forwarded, with action %s", name, r.Action())
		}
	}
}

func TestOverloadFollowsTheFailurePolicy(t *testing.T) {
	tight := func(c *guard.Config) { c.Limits.Buffered = 3000 }
	for name, e := range map[string]gt.Exchange{
		"request": ask(user(prose(1, 5000))),
		"reply":   answer(prose(1, 5000)),
		"stream":  gt.ChatStream(content("Hello. "), strings.Repeat(callEvent(0, "f", "word "), 40), gt.ChatFinish),
	} {
		t.Run(name, func(t *testing.T) {
			e := inPieces(e, 500)
			r := newGuardWith(t, tight).Do(e)
			wantAction(t, r, decision.Fail)
			wantText(t, r.Response, "--max-buffered")
			for _, spec := range []string{"failurePolicy: Ignore", "mode: Audit"} {
				wantUntouched(t, e, newGuardWith(t, tight, spec).Do(e))
			}
		})
	}
}

func TestShutdownFollowsTheFailurePolicy(t *testing.T) {
	for spec, want := range map[string]string{"": "shutting down", "failurePolicy: Ignore": content("ghp_") + "data: {"} {
		g := newGuard(t, spec)
		x := openStream(t, g)
		feed(x, content("ghp_")+"data: {")
		_, step := x.Abort()
		wantText(t, string(step.Body), want)
		if x.Close(); !slices.Equal(failures(g.Records), []decision.Cause{decision.CauseShutdown}) {
			t.Errorf("%q: failures %v", spec, failures(g.Records))
		}
	}
}

func TestRegoErrorCancelsNoVerdict(t *testing.T) {
	const conflict = `
rego: |
  package shield
  pick := 1 if input.api != ""
  pick := 2 if input.phase != ""
  block contains {"reason": "never"} if pick == 3
`
	if r := newGuard(t, conflict).Do(answer("Hi")); r.Status != 503 || r.Header.Get("x-should-retry") != "" {
		t.Errorf("status %d, header %v", r.Status, r.Header)
	}
	wantAction(t, newGuard(t, conflict).Do(ask(user(gt.Injection))), decision.Block)
	r := newGuard(t, "failurePolicy: Ignore"+conflict).Do(answer(gt.Secret))
	if wantText(t, r.Response, "[REDACTED]"); !slices.Contains(failures(r.Records), decision.CauseRego) {
		t.Error("the failure was not recorded")
	}
}

func TestUpstreamFailureDropsHeldTextAndIsRecorded(t *testing.T) {
	const failure = `data: {"error":{"message":"overloaded"}}` + "\n\n"
	text, call := content("Hello. ", gt.Secret[:30]), callEvent(0, "send", `{"key":"`+gt.Secret[:30])
	for name, c := range map[string]struct{ events, want string }{
		"error in text":   {text + failure, failure},
		"error in a call": {call + failure, failure},
		"cut in text":     {text, "ended early"},
		"cut in a call":   {call, "ended early"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGuard(t).Do(gt.ChatStream(c.events))
			wantText(t, r.Response, c.want)
			if r.Action() == decision.Allow || !slices.Contains(failures(r.Records), decision.CauseUpstream) {
				t.Errorf("text was dropped, yet the action is %s and the failures are %v", r.Action(), failures(r.Records))
			}
		})
	}
}
