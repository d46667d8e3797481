package mcp_test

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func inBase64(text string) string {
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
}

func TestHeadersMustAgreeWithTheBody(t *testing.T) {
	g, mismatch := newGuard(t, ""), strings.Replace(mt.RPCError, "-31001", "-32020", 1)
	for _, c := range []struct {
		method, params, header, same, other string
	}{
		{"tools/call", `{"name":"a"}`, "mcp-method", "tools/call", "tools/list"},
		{"tools/call", `{"name":"a"}`, "mcp-name", "a", "A"},
		{"prompts/get", `{"name":"é"}`, "mcp-name", inBase64("é"), inBase64("e")},
		{"resources/read", `{"uri":"t://1"}`, "mcp-name", "t://1", "t://2"},
		{"tasks/get", `{"taskId":"t1"}`, "mcp-name", "t1", "t2"},
	} {
		mt.Want(t, g, mt.Ask(c.method, c.params, `{}`, c.header, c.same), decision.Allow)
		if r := mt.WantReply(t, g, mt.Ask(c.method, c.params, `{}`, c.header, c.other), mismatch); r.Status != http.StatusBadRequest {
			t.Errorf("%s: status %d", c.method, r.Status)
		}
	}
}

func TestHeadersFollowARedaction(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for name, c := range map[string]struct {
		e    gt.Exchange
		want wire.Field
	}{
		"argument": {
			mt.Call("a", fill(`{"n":1,"k":$}`, gt.Secret), `{}`, "mcp-name", "a", "mcp-param-n", "1", "mcp-param-k", gt.Secret),
			wire.Field{Name: "mcp-param-k", Value: "[REDACTED]"},
		},
		"base64": {
			mt.Call("a", fill(`{"o":{"k":$}}`, "\n"+gt.Secret), `{}`, "mcp-param-k", inBase64("\n"+gt.Secret)),
			wire.Field{Name: "mcp-param-k", Value: inBase64("\n[REDACTED]")},
		},
		"URI": {
			mt.Ask("resources/read", fill(`{"uri":$}`, "t://1/"+gt.Secret), `{}`, "mcp-name", "t://1/"+gt.Secret),
			wire.Field{Name: "mcp-name", Value: "t://1/[REDACTED]"},
		},
	} {
		r := mt.Want(t, g, c.e, decision.Redact)
		edits := slices.DeleteFunc(r.RequestEdits, func(f wire.Field) bool { return f.Name == "content-length" })
		if !slices.Equal(edits, wire.Header{c.want}) {
			t.Errorf("%s: got %q", name, edits)
		}
	}
}

func TestSecretInAHeaderThatCannotFollowIsBlocked(t *testing.T) {
	g := newGuard(t, redactSecrets)
	legacy := mt.Post(call, "", "accept", "*/*", "mcp-param-k", gt.Secret)
	legacy.Path = "/messages?sessionId=s1"
	for name, e := range map[string]gt.Exchange{
		"not in the body": mt.Post(call, clean, "mcp-param-k", gt.Secret),
		"in base64":       mt.Post(call, clean, "mcp-param-k", inBase64(gt.Secret)),
		"names nothing":   mt.Ask("ping", `{}`, `{}`, "mcp-name", gt.Secret),
		"batch":           mt.Post(batch(leak), clean, "mcp-param-k", gt.Secret),
		"HTTP+SSE":        legacy,
		"answer":          mt.Post(mt.Response(`{}`), "", "mcp-param-k", gt.Secret),
	} {
		if r := mt.Want(t, g, e, decision.Block, "secret/"); r.Forwarded {
			t.Errorf("%s: it was forwarded", name)
		}
	}
}

func TestHeadersThatLeaveFirstAreJudgedFirst(t *testing.T) {
	for value, refused := range map[string]bool{gt.Secret: true, inBase64(gt.Secret): true, "eu-west": false} {
		x := newGuard(t, "").Begin(guard.Transport{Request: guard.BodyOnly})
		step := x.RequestHeaders(wire.NewHead(http.MethodPost, "/mcp", wire.Header{{Name: "mcp-param-k", Value: value}}, true))
		if x.Close(); (step.Reply != nil) != refused || (step.Head == nil) != refused {
			t.Errorf("%.8s: reply %v, head %v", value, step.Reply, step.Head)
		}
	}
}
