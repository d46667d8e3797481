package guard_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func TestEditsInEveryAccessModeAndCoding(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, access := range []guard.Access{guard.HoldsHeaders, guard.BodyOnly} {
		for _, name := range []string{"identity", "gzip", "deflate", "br", "zstd"} {
			for _, size := range []int{1, 1 << 20} {
				t.Run(fmt.Sprint(access, "/", name, "/", size), func(t *testing.T) {
					exchange := func(text string) gt.Exchange {
						h := header("content-encoding", name)
						return inPieces(gt.Exchange{
							Transport: guard.Transport{Request: access, Response: access}, Path: gt.ChatPath,
							Header: h, Request: encode(t, name, ask(user(text)).Request),
							ResponseHeader: h, Response: encode(t, name, answer(text).Response),
						}, size)
					}
					clean := exchange("Hello")
					wantUntouched(t, clean, g.Do(clean))

					r := g.Do(exchange(gt.Secret))
					if access == guard.BodyOnly {
						// The headers have gone, so the body keeps its coding.
						wantUntouched(t, exchange("[REDACTED]"), r)
						if !removes(r.RequestEdits, "content-length") || !removes(r.Header, "content-length") {
							t.Errorf("edits %v and %v keep a length", r.RequestEdits, r.Header)
						}
						return
					}
					wantUntouched(t, gt.Exchange{Request: ask(user("[REDACTED]")).Request, Response: answer("[REDACTED]").Response}, r)
					for body, edits := range map[string]wire.Header{r.Request: r.RequestEdits, r.Response: r.Header} {
						if edits.Get("content-length") != strconv.Itoa(len(body)) || removes(edits, "content-encoding") != (name != "identity") {
							t.Errorf("edits %v for a plain body of %d bytes", edits, len(body))
						}
					}
				})
			}
		}
	}
}

func TestCompressedStreamLeavesDecoded(t *testing.T) {
	e := streamed(gt.Secret[:9], gt.Secret[9:])
	e.Response, e.ResponseHeader = encode(t, "gzip", e.Response), header("content-encoding", "gzip")
	r := newGuard(t).Do(inPieces(e, 5))
	if want := streamed("[REDACTED]", "").Response; r.Response != want || !removes(r.Header, "content-encoding") {
		t.Errorf("edits %v, body %q", r.Header, r.Response)
	}
	e.Response = e.Response[:len(e.Response)/2]
	wantText(t, newGuard(t).Do(e).Response, `"error"`)
}

func TestBodyIsDecidedThoughItsEndIsNotAnnounced(t *testing.T) {
	for _, name := range []string{"identity", "gzip", "deflate", "br", "zstd"} {
		x := newGuard(t).Begin(guard.Transport{Request: guard.BodyOnly})
		body := encode(t, name, ask(user("Hi")).Request)
		x.RequestHeaders(wire.NewHead("POST", gt.ChatPath, header("content-encoding", name), true))
		if step := x.RequestBody([]byte(body), false); string(step.Body) != body {
			t.Errorf("%s: %q left", name, step.Body)
		}
		if step := x.RequestBody([]byte("{}"), true); step.Reply == nil {
			t.Errorf("%s: what follows the body was not refused", name)
		}
		x.Close()
	}
}

func TestBodyThatCannotBeSeenIsReported(t *testing.T) {
	g := newGuard(t)
	for _, c := range []struct {
		transport guard.Transport
		finding   string
		want      decision.Action
	}{
		{guard.Transport{Request: guard.NoBody}, "uninspected/body_mode@", decision.Warn},
		{guard.Transport{Response: guard.NoBody}, "uninspected/body_mode@", decision.Warn},
		{guard.Transport{Request: guard.PartialBody}, "uninspected/partial_body_mode@", decision.Block},
		{guard.Transport{Response: guard.PartialBody}, "uninspected/partial_body_mode@", decision.Block},
	} {
		e := answer("Hi")
		e.Transport = c.transport
		r := g.Do(e)
		if wantAction(t, r, c.want); !slices.Contains(r.Findings(), c.finding) {
			t.Errorf("%+v: findings %v", c.transport, r.Findings())
		}
	}
}

func TestResponseWithoutHeaders(t *testing.T) {
	for name, c := range map[string]struct {
		access     guard.Access
		body, want string
	}{
		"JSON":    {guard.BodyOnly, answer(gt.Secret).Response, "[REDACTED]"},
		"stream":  {guard.BodyOnly, streamed(gt.Secret).Response, "[REDACTED]"},
		"refusal": {guard.PartialBody, answer(gt.Secret).Response, "shieldmesh_blocked"},
	} {
		t.Run(name, func(t *testing.T) {
			x := newGuard(t).Begin(guard.Transport{Response: c.access})
			defer x.Close()
			x.RequestHeaders(wire.NewHead("POST", gt.ChatPath, nil, true))
			x.RequestBody([]byte(ask(user("Hi")).Request), true)
			step := x.ResponseBody([]byte(c.body), true)
			if step.Reply != nil {
				step.Body = step.Reply.Body
			}
			wantText(t, string(step.Body), c.want)
		})
	}
}

func TestRefusals(t *testing.T) {
	g := newGuard(t, blockSecrets)
	for _, e := range []gt.Exchange{ask(user(gt.Secret)), answer(gt.Secret)} {
		r := g.Do(e)
		id := r.Records[0].ID
		if r.Status != 400 || r.Header.Get("x-should-retry") != "false" || r.Header.Get(guard.DecisionHeader) != id {
			t.Errorf("status %d, header %v", r.Status, r.Header)
		}
		wantText(t, gt.Gather(t, r.Response, "error.message"), id)
	}
	late := answer(gt.Secret)
	late.Transport.Response = guard.BodyOnly
	line, errorObject, _ := strings.Cut(g.Do(late).Response, "\n")
	wantText(t, line, "Blocked by ShieldMesh")
	wantText(t, gt.Gather(t, errorObject, "error.code"), "shieldmesh_blocked")
}

func TestObservingChangesNothing(t *testing.T) {
	e := streamed(gt.Secret)
	e.Request, e.Transport.Observing = gt.ChatRequest(user(gt.Injection)), true
	r := newGuard(t).Do(inPieces(e, 9))
	wantUntouched(t, e, r)
	if wantAction(t, r, decision.Allow); len(r.Records) != 2 || !r.Records[0].Notable() || !r.Records[1].Notable() {
		t.Errorf("findings %v", r.Findings())
	}
}
