package envoy

import (
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

const checksumTrailer = "X-Checksum"

func withTrailer(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", checksumTrailer)
		handler(w, r)
		flush(w, "")
		w.Header().Set(checksumTrailer, "down")
	}
}

func (s *site) postWithTrailer(path string, pieces ...string) message {
	c := s.upload(path, "Trailer: "+checksumTrailer, "TE: trailers")
	c.chunks(pieces...)
	c.write("0\r\n" + checksumTrailer + ": up\r\n\r\n")
	return c.reply()
}

func (m message) wantTrailer(t *testing.T, value string) {
	t.Helper()
	if got := m.trailer.Get(checksumTrailer); got != value {
		t.Errorf("the trailer is %q, want %q", got, value)
	}
}

func TestTrailersEndBodiesBothWays(t *testing.T) {
	t.Parallel()
	asJSON := func(text string) http.HandlerFunc {
		return stream([]string{completion(text)[:40], completion(text)[40:]}, "Content-Type", "application/json")
	}
	cases := map[string]struct {
		path, sent, forwarded string
		handler               http.HandlerFunc
		reply                 string
	}{
		"clean":     {chatPath, chatRequest(question), chatRequest(question), asJSON(harmless), completion(harmless)},
		"redacted":  {chatPath, chatRequest(secret), chatRequest(redacted), asJSON(secret), completion(redacted)},
		"stream":    {chatPath, chatRequest(question), chatRequest(question), stream(keyEvents()), redactedKeyEvents()},
		"no reply":  {chatPath, chatRequest(question), chatRequest(question), stream(nil), ""},
		"unrelated": {"/orders", `{"id":17,"sku":"a-1"}`, `{"id":17,"sku":"a-1"}`, asJSON(secret), completion(secret)},
	}
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for name, tc := range cases {
			t.Run(name, func(t *testing.T) {
				s := serve(t, inMode(t, mode), redacting, withTrailer(tc.handler))
				reply := s.postWithTrailer(tc.path, tc.sent[:5], tc.sent[5:])
				reply.want(t, http.StatusOK, tc.reply)
				reply.wantTrailer(t, "down")
				request := s.received()
				request.wantBody(t, tc.forwarded)
				request.wantTrailer(t, "up")
			})
		}
	})
}

func TestTrailersWithoutABody(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, say(harmless))
		s.postWithTrailer(chatPath).want(t, http.StatusOK, completion(harmless))
		s.received().wantTrailer(t, "up")
	})
}

func TestTrailersDoNotEscapeABlock(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), blocking, withTrailer(stream(keyEvents())))
		whole := chatRequest(injection)
		for _, body := range []string{whole, whole[:len(whole)-1]} {
			s.postWithTrailer(chatPath, body).wantRefusal(t, http.StatusBadRequest, blockedCode)
		}
		s.wantNothingReceived()
		s.ask(question).wantRefusal(t, http.StatusOK, blockedCode)
	})
}

func TestTrailersInMidSecretDoNotEndAStreamCleanly(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		model := newFeed(streamStart + delta(secretHead))
		reply := serve(t, inMode(t, mode), defaults, withTrailer(model.handler())).openChat()
		reply.until("assistant")
		model.end()
		// Only in duplex is there still a way to send an error event.
		if whole := reply.finish(); mode == stack.Duplex {
			whole.wantRefusal(t, http.StatusOK, unavailableCode)
		} else if whole.wantNoLeak(t); whole.err == nil {
			t.Errorf("the reply ends as if it were whole: %q", whole.body)
		}
	})
}
