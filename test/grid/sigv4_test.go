package grid

import (
	"net/http"
	"slices"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// The AWS SDK signs Content-Length, which Envoy removes in duplex mode. The rest of
// this package relies on the reference configuration's route for signed requests.

func withoutSignedRoute(b stack.Bootstrap) {
	b.VirtualHost()["routes"] = slices.DeleteFunc(b.Routes(), func(route stack.Object) bool { return route["name"] == "upstream-signed" })
}

func TestDuplexAloneBreaksASignature(t *testing.T) {
	s := private(t, stack.Options{Edit: withoutSignedRoute})
	eachAPI(t, signedAPIs, func(t *testing.T, a api) {
		x := setup{api: a, stack: s}.play(t, newScene())
		if length := x.atProvider().header.Get("Content-Length"); x.status != http.StatusForbidden || length != "" {
			t.Errorf("got status %d for the length %q, want the provider's 403 for none", x.status, length)
		}
	})
}

func TestSettingsThatKeepASignatureValid(t *testing.T) {
	keepLength := func(b stack.Bootstrap) {
		withoutSignedRoute(b)
		b.ExtProc()["allow_content_length_header"] = true
	}
	for name, opts := range map[string]stack.Options{
		"reference on the previous Envoy": {EnvoyVersion: stack.EnvoyPrevious},
		"allow_content_length_header":     {EnvoyVersion: stack.EnvoyLatest, Edit: keepLength},
		"buffered":                        {Mode: stack.Buffered, Edit: withoutSignedRoute},
	} {
		t.Run(name, func(t *testing.T) {
			running := private(t, opts)
			// The setting must not harm edits, which change the length.
			eachWay(t, append([]api{converseAPI}, signedAPIs...), func(t *testing.T, s setup) {
				s.stack, s.policy = running, redactingOrWarning
				testCell(t, s, inOutput, decision.Redact)
				if s.api.signsRequests {
					testCell(t, s, inUser, decision.Warn)
				} else {
					testCell(t, s, inUser, decision.Redact)
				}

				sc := newScene()
				sc.turns[6].image = noise(2 << 20)
				if s.streamed {
					s.awaited = firstWord
				}
				x := s.play(t, sc)
				x.wantAnswer(sc.answer)
				x.wantUntouched()
				x.wantFlowed()
			})
		})
	}
}
