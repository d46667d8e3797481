package envoy

import (
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func eachEnvoy(t *testing.T, test func(t *testing.T, s *harness.Stack)) {
	eachMode(t, []stack.Mode{stack.Duplex, stack.Buffered, stack.Streamed}, func(t *testing.T, mode stack.Mode) {
		t.Run("default", func(t *testing.T) { test(t, inMode(t, mode)) })
		t.Run(stack.EnvoyPrevious, func(t *testing.T) {
			test(t, shared(t, "previous "+string(mode), stack.Options{Mode: mode, EnvoyVersion: stack.EnvoyPrevious}))
		})
	})
}

func (s *site) listen(path string) *incoming {
	s.t.Helper()
	return s.open(s.request(http.MethodGet, path, nil, "Accept", eventStream))
}

func TestSilentStreamGetsItsHeadersAndIsStillInspected(t *testing.T) {
	t.Parallel()
	changed := mcpEvent(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	eachEnvoy(t, func(t *testing.T, running *harness.Stack) {
		for _, path := range []string{mcpPath, "/any/other/path"} {
			server := newFeed()
			reply := serve(t, running, defaults, server.handler()).listen(path)
			server.send(": ping\r\n\r\n")
			reply.until(": ping\r\n\r\n")
			server.send(changed)
			reply.until(changed)
			server.end(mcpEvent(toolResult(injection)))
			reply.finish().wantRefusal(t, http.StatusOK, `"id":7`, "Blocked by ShieldMesh")
		}
	})
}

func TestRepliesWhoseHeadersSkipTheFilter(t *testing.T) {
	t.Parallel()
	eachEnvoy(t, func(t *testing.T, running *harness.Stack) {
		get := func(status int, body, contentType string) message {
			return serve(t, running, defaults, answer(status, body, "Content-Type", contentType)).listen(mcpPath).finish()
		}
		for body, contentType := range map[string]string{
			"": "text/plain", "Method Not Allowed\n": "text/plain", "<h1>405</h1>": "text/html",
			`{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Method not allowed."}}`: "application/json",
		} {
			get(http.StatusMethodNotAllowed, body, contentType).want(t, http.StatusMethodNotAllowed, body)
		}
		// These have a Content-Length, which the edit makes wrong.
		get(http.StatusOK, mcpEvent(toolResult(injection)), eventStream).wantRefusal(t, http.StatusOK, "Blocked by ShieldMesh", "}\r\n\r\n")
		get(http.StatusOK, toolResult(injection), "application/json").wantRefusal(t, http.StatusOK, "Blocked by ShieldMesh", "}}")
	})
}

func TestChatStreamOnEachEnvoy(t *testing.T) {
	t.Parallel()
	eachEnvoy(t, func(t *testing.T, running *harness.Stack) {
		events := keyEvents()
		model := newFeed(events[:3]...)
		reply := serve(t, running, defaults, model.handler()).openChat()
		reply.until("The key is ")
		model.end(events[3:]...)
		reply.finish().want(t, http.StatusOK, redactedKeyEvents())
	})
}
