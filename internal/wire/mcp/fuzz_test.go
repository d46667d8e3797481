package mcp_test

import (
	"encoding/json"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
)

// Whatever comes in, the guard does not fail, JSON stays JSON, what is allowed is
// unchanged, and the size of the pieces makes no difference.
func FuzzExchange(f *testing.F) {
	for _, message := range fromServer {
		f.Add(call, fill(message, gt.Injection), "", uint8(len(message)))
	}
	for _, c := range definitions {
		f.Add(mt.Request("tools/list", `{}`), mt.Response(fill(c[0], gt.Injection)), "", uint8(len(c[0])))
	}
	for _, message := range fromClient {
		f.Add(fill(message, gt.Secret), batch(clean, injected), gt.Secret, uint8(len(message)))
	}
	g := newGuard(f, redactSecrets+"\ntools: [{match: a, maxFieldLength: 80, outputSchema: {type: object}}]")
	f.Fuzz(func(t *testing.T, request, response, mirrored string, size uint8) {
		e := mt.Post(request, response, "mcp-param-k", mirrored)
		if size%2 == 0 {
			e = mt.Stream(request, mt.Events(response), "mcp-param-k", mirrored)
		}
		// A listing changes what a call is refused for, so one run goes first.
		g.In(t).Do(e)
		whole := g.Do(e)
		if a := whole.Action(); (a == decision.Allow || a == decision.Warn) && (whole.Request != request || whole.Response != e.Response) {
			t.Errorf("%s changed the bytes to %q and %q", a, whole.Request, whole.Response)
		}
		for _, body := range [][2]string{{request, whole.Request}, {e.Response, whole.Response}} {
			if json.Valid([]byte(body[0])) && body[1] != "" && !json.Valid([]byte(body[1])) {
				t.Errorf("%q became %q", body[0], body[1])
			}
		}
		e.Split = func() int { return int(size) }
		if split := g.Do(e); split.Request != whole.Request && whole.Action() != decision.Block || split.Action() != whole.Action() {
			t.Errorf("whole: %s %q; in pieces: %s %q", whole.Action(), whole.Request, split.Action(), split.Request)
		}
	})
}
