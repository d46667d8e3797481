package envoy

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func TestSecondProcessorInTheChain(t *testing.T) {
	t.Parallel()
	text := prose(130 << 10)
	for name, place := range map[string]int{"before": 0, "after": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			running := private(t, stack.Options{Edit: harness.WithEcho(t, place)})
			s := serve(t, running, redacting, say(text+secret))
			for i := 0; i < 10 && !t.Failed(); i++ {
				s.ask(text+secret).want(t, http.StatusOK, completion(text+redacted))
				s.received().wantBody(t, chatRequest(text+redacted))
				wantGuarded(t, running)
			}
			s.ask(injection).wantRefusal(t, http.StatusBadRequest, blockedCode)
			serve(t, running, blocking, stream(keyEvents())).ask(question).wantRefusal(t, http.StatusOK, blockedCode)
		})
	}
}

func TestRouteRetriesSendTheEditedBodyOnce(t *testing.T) {
	t.Parallel()
	eachMode(t, []stack.Mode{stack.Duplex, stack.Streamed}, func(t *testing.T, mode stack.Mode) {
		running := private(t, stack.Options{Mode: mode, Edit: func(b stack.Bootstrap) {
			b.VirtualHost()["retry_policy"] = stack.Object{"retry_on": "5xx", "num_retries": 2}
		}})
		for _, text := range []string{"", prose(400 << 10)} {
			var tries atomic.Int64
			s := serve(t, running, redacting, func(w http.ResponseWriter, r *http.Request) {
				if tries.Add(1) <= 2 {
					answer(http.StatusServiceUnavailable, `{"error":{"message":"Try again."}}`)(w, r)
					return
				}
				stream(keyEvents())(w, r)
			})
			s.ask(text+secret).want(t, http.StatusOK, redactedKeyEvents())
			for range 3 {
				s.received().wantBody(t, chatRequest(text+redacted))
			}
			s.wantNothingReceived()
		}
	})
}
