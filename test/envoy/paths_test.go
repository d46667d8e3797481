package envoy

import (
	"net/http"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

func TestEverySpellingOfAPathIsInspectedAndKept(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, say(harmless))
		post := func(target, text string) message {
			c := s.upload(target)
			c.chunks(chatRequest(text), "")
			return c.reply()
		}
		for _, target := range []string{
			"/chat/completions",
			"/v1/chat/completions/",
			"/v1//chat///completions",
			"/v1/./chat/other/../completions",
			"/V1/Chat/COMPLETIONS",
			"/v1/chat/%63ompletions",
			"/v1/chat%2Fcompletions",
			"/v1/chat/completions;jsessionid=1",
			"/v1/chat/completions?next=/v1/models",
			"/gateway/deployments/gpt-4o/chat/completions?api-version=2024-10-21",
		} {
			post(target, injection).wantRefusal(t, http.StatusBadRequest, blockedCode)
			post(target, question).want(t, http.StatusOK, completion(harmless))
			if got := s.received(); got.target != target || got.body != chatRequest(question) {
				t.Errorf("%s arrived as %s, with %q", target, got.target, got.body)
			}
		}
	})
}

func TestEveryLabelOfJSONIsInspected(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, say(harmless))
		for _, label := range []string{"", "Application/JSON; charset=utf-8", "text/plain", "application/x-www-form-urlencoded"} {
			s.post(chatPath, "\ufeff\r\n "+chatRequest(injection), "Content-Type", label).wantRefusal(t, http.StatusBadRequest, blockedCode)
		}
		s.wantNothingReceived()
	})
}
