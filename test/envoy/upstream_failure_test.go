package envoy

import (
	"net/http"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func TestUpstreamFailsInMidSecret(t *testing.T) {
	t.Parallel()
	const failure = `data: {"error":{"message":"The server is overloaded.","type":"server_error"}}` + "\n\n"
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		run := func(t *testing.T, fail func(*feed)) message {
			model := newFeed(streamStart + delta("The key is ") + delta(secretHead))
			reply := serve(t, inMode(t, mode), defaults, model.handler()).openChat()
			reply.until("The key is ")
			fail(model)
			return reply.finish()
		}
		t.Run("dies", func(t *testing.T) {
			reply := run(t, (*feed).die)
			if reply.wantNoLeak(t); reply.err == nil {
				t.Errorf("the reply ends as if it were whole: %q", reply.body)
			}
		})
		t.Run("sends an error", func(t *testing.T) {
			run(t, func(f *feed) { f.end(failure) }).wantRefusal(t, http.StatusOK, failure)
		})
		t.Run("just ends", func(t *testing.T) {
			run(t, func(f *feed) { f.end() }).wantRefusal(t, http.StatusOK, unavailableCode)
		})
		t.Run("ends inside an event", func(t *testing.T) {
			rest := delta(secretTail)
			run(t, func(f *feed) { f.end(rest[:strings.Index(rest, secretTail)+len(secretTail)]) }).wantRefusal(t, http.StatusOK, `{"error":`)
		})
	})
}

func TestUpstreamDiesInsideAJSONReply(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		whole := completion(secret)
		model := newFeed(whole[:len(whole)-10])
		model.die()
		s := serve(t, inMode(t, mode), defaults, model.handler("Content-Type", "application/json"))
		response, err := s.client.Do(s.request(http.MethodPost, chatPath, strings.NewReader(chatRequest(question))))
		if err != nil {
			if s.received(); strings.Contains(err.Error(), "Timeout") {
				t.Errorf("the exchange hangs: %v", err)
			}
			return // Envoy reset the connection.
		}
		defer response.Body.Close()
		reply := (&incoming{t: t, response: response}).finish()
		if reply.wantNoLeak(t); reply.status == http.StatusOK && reply.err == nil {
			t.Errorf("the reply ends as if it were whole: %q", reply.body)
		}
	})
}

func TestUpstreamErrorsPassAsTheyAre(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		for contentType, body := range map[string]string{
			"application/json": `{"error":{"message":"The model is loading.","type":"server_error"}}`,
			"text/html":        "<html><h1>502 Bad Gateway</h1></html>\r\n",
		} {
			s := serve(t, inMode(t, mode), defaults, answer(http.StatusBadGateway, body, "Content-Type", contentType))
			s.ask(question).want(t, http.StatusBadGateway, body)
		}
	})
}

func TestUpstreamThatHangsUpGivesEnvoysOwnError(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		s.ask(question).wantRefusal(t, http.StatusServiceUnavailable, "upstream connect error")
	})
}

func TestClientThatLeavesFreesWhatWasHeld(t *testing.T) {
	t.Parallel()
	s := private(t, stack.Options{})
	model := newFeed(streamStart + delta(secretHead))
	reply := serve(t, s, defaults, model.handler()).openChat()
	uploading := serve(t, s, defaults, say(harmless)).upload(chatPath)
	uploading.chunks(chatRequest(prose(100 << 10))[:100<<10])
	eventually(t, "bytes to be held", func() bool { return metric(t, s, "shieldmesh_buffered_bytes") > 100<<10 })

	_ = reply.response.Body.Close()
	_ = uploading.conn.Close()
	await(t, model.done, "the upstream to lose its client")
	eventually(t, "the bytes to be freed", func() bool { return metric(t, s, "shieldmesh_buffered_bytes") == 0 })
}
