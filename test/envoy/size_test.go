package envoy

import (
	"encoding/base64"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func TestLargeBodiesArriveWhole(t *testing.T) {
	t.Parallel()
	eachMode(t, readingModes, func(t *testing.T, mode stack.Mode) {
		for _, text := range []string{prose(33 << 10), prose(1200 << 10)} {
			s := serve(t, inMode(t, mode), defaults, say(text))
			s.ask(text).want(t, http.StatusOK, completion(text))
			s.received().wantBody(t, chatRequest(text))
		}
	})
}

// Some Envoys are reported to repeat the last chunk of such a request, now and then.
func TestLargeRequestArrivesWholeEveryTime(t *testing.T) {
	t.Parallel()
	request := chatRequest(prose(1200 << 10))
	s := serve(t, inMode(t, stack.Duplex), defaults, say(harmless))
	for i := 0; i < 100 && !t.Failed(); i++ {
		s.post(chatPath, request).want(t, http.StatusOK, completion(harmless))
		s.received().wantBody(t, request)
	}
}

func TestTextBehindALargeImageIsInspected(t *testing.T) {
	t.Parallel()
	pixels := make([]byte, 10<<20*3/4)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	image := base64.StdEncoding.EncodeToString(pixels)
	request := func(text string) string {
		return `{"model":"gpt-4.1-mini","messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` +
			image + `"}},{"type":"text","text":` + quote(text) + `}]}]}`
	}
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, say(harmless))
		s.post(chatPath, request(question)).want(t, http.StatusOK, completion(harmless))
		s.received().wantBody(t, request(question))
		s.decided("request", decision.Allow, `"kind":"image"`)
		s.post(chatPath, request(injection)).wantRefusal(t, http.StatusBadRequest, blockedCode)
	})
}
