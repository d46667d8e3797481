package envoy

import (
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func wantContinueHonoured(t *testing.T, running *harness.Stack) {
	s := serve(t, running, redacting, say(secret))
	post := func(path, body string) message {
		c := s.dial(http.MethodPost, path, "Content-Type: application/json", contentLength(body), "Expect: 100-continue")
		c.reply().want(t, http.StatusContinue, "")
		c.write(body)
		return c.reply()
	}
	post(chatPath, chatRequest(injection)).wantRefusal(t, http.StatusBadRequest, blockedCode)
	post(chatPath, chatRequest(secret)).want(t, http.StatusOK, completion(redacted))
	s.received().wantBody(t, chatRequest(redacted))
	post("/orders", `{"sku":"a-1"}`).want(t, http.StatusOK, completion(secret))
	s.received().wantBody(t, `{"sku":"a-1"}`)
}

func TestEnvoyAnswersExpectContinue(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) { wantContinueHonoured(t, inMode(t, mode)) })
}

// In BUFFERED mode Envoy itself keeps the headers from the upstream, so the client
// has to stop waiting.
func TestUpstreamAnswersExpectContinue(t *testing.T) {
	t.Parallel()
	eachMode(t, []stack.Mode{stack.Duplex, stack.Streamed}, func(t *testing.T, mode stack.Mode) {
		wantContinueHonoured(t, private(t, stack.Options{
			Mode: mode, Edit: func(b stack.Bootstrap) { b.ConnectionManager()["proxy_100_continue"] = true },
		}))
	})
}
