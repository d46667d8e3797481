package envoy

import (
	"io"
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// eachAudit runs test under an Audit policy in every mode, and under an enforcing
// one in observability mode.
func eachAudit(t *testing.T, test func(t *testing.T, mode stack.Mode, policy string)) {
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		if mode == stack.Observability {
			test(t, mode, defaults)
		} else {
			test(t, mode, auditing)
		}
	})
}

func TestAuditRecordsAndChangesNothing(t *testing.T) {
	t.Parallel()
	eachAudit(t, func(t *testing.T, mode stack.Mode, policy string) {
		request := `{"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":` + quote(injection) + `}]}`
		for body, header := range map[string][]string{
			completion(secret):                        nil,
			join(keyEvents()):                         {"Content-Type", eventStream},
			join(compress(t, "gzip", keyEvents()...)): {"Content-Type", eventStream, "Content-Encoding", "gzip"},
		} {
			s := serve(t, inMode(t, mode), policy, answer(http.StatusOK, body, header...))
			reply := s.post(chatPath, request, "Accept-Encoding", "gzip")
			reply.want(t, http.StatusOK, body)
			got := s.received()
			if got.wantBody(t, request); got.header.Get("Accept-Encoding") != "gzip" || reply.header.Get(decisionHeader) != "" {
				t.Errorf("request headers %v, reply headers %v", got.header, reply.header)
			}
			s.decided("request", decision.Allow, `"enforced":false,"action":"block"`)
			s.decided("response", decision.Allow, `"enforced":false,"action":"redact"`)
		}
	})
}

func TestAuditHoldsNothing(t *testing.T) {
	t.Parallel()
	eachAudit(t, func(t *testing.T, mode stack.Mode, policy string) {
		for _, open := range []string{delta(secretHead), join(callEvents(`{"target":`)), "data: {"} {
			model := newFeed(streamStart, open)
			reply := serve(t, inMode(t, mode), policy, model.handler()).openChat()
			reply.until(open)
			model.end()
			reply.finish().want(t, http.StatusOK, streamStart+open)
		}
		if mode == stack.Buffered || mode == stack.StreamedResponse {
			return // Envoy holds the request.
		}
		start, started := chatRequest(question)[:80], make(chan struct{})
		s := serveUnread(t, inMode(t, mode), policy, func(_ http.ResponseWriter, r *http.Request) {
			if _, err := io.CopyN(io.Discard, r.Body, int64(len(start))); err == nil {
				close(started)
			}
		})
		s.upload(chatPath).chunks(start)
		await(t, started, "the start of the request")
	})
}

func TestBodyModeNoneIsReported(t *testing.T) {
	t.Parallel()
	s := serve(t, private(t, stack.Options{Mode: stack.HeadersOnly}), defaults, say(secret))
	s.ask(injection).want(t, http.StatusOK, completion(secret))
	s.decided("request", decision.Warn, `"type":"uninspected","kind":"body_mode"`, "request_body_mode is NONE")
	s.decided("response", decision.Warn, `"type":"uninspected","kind":"body_mode"`, "response_body_mode is NONE")
	if got := metric(t, s.stack, "shieldmesh_uninspected_total", `reason="body_mode"`); got != 2 {
		t.Errorf("%v messages are counted as uninspected, want 2", got)
	}
}

func TestBodyModeBufferedPartialIsRefused(t *testing.T) {
	t.Parallel()
	running := private(t, stack.Options{Mode: stack.BufferedPartial})
	s := serve(t, running, defaults, say(harmless))
	s.ask(question).wantRefusal(t, http.StatusBadRequest, blockedCode, "request_body_mode is not")
	s.post(mcpPath, toolCall(question)).wantRefusal(t, http.StatusBadRequest, "request_body_mode is not")
	s.wantNothingReceived()
	s.post("/orders", `{"sku":"a-1"}`).want(t, http.StatusOK, completion(harmless))

	audited := serve(t, running, auditing, say(harmless))
	audited.ask(question).want(t, http.StatusOK, completion(harmless))
	audited.decided("request", decision.Allow, `"kind":"partial_body_mode"`)
	audited.decided("response", decision.Allow, `"kind":"partial_body_mode"`)
}

func TestBufferedStreamIsInspectedWhenEnvoyRefusesTheOverride(t *testing.T) {
	t.Parallel()
	running := private(t, stack.Options{Mode: stack.Buffered, Edit: func(b stack.Bootstrap) { b.ExtProc()["allow_mode_override"] = false }})
	for name, handler := range map[string]http.HandlerFunc{
		"chunked":       stream(keyEvents()),
		"with a length": answer(http.StatusOK, join(keyEvents()), "Content-Type", eventStream),
		"with trailers": withTrailer(stream(keyEvents())),
		"compressed":    stream(compress(t, "gzip", keyEvents()...), "Content-Encoding", "gzip"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, running, defaults, handler)
			s.ask(question).decoded(t).want(t, http.StatusOK, redactedKeyEvents())
			s.post("/files", "PK", "Content-Type", "application/zip").decoded(t).want(t, http.StatusOK, join(keyEvents()))
		})
	}
}
