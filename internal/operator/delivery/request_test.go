package delivery

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

const boundClaim = `"kubernetes.io":{"namespace":"a","pod":{"name":"p","uid":"u"}}`

func tokenOf(claims string) string {
	return "h." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".s"
}

func TestClaimedPod(t *testing.T) {
	for claims, want := range map[string]error{
		`{"aud":["x","shieldmesh.io"],"exp":101,` + boundClaim + `}`: nil,
		`{"aud":"shieldmesh.io","exp":101,` + boundClaim + `}`:       nil,
		`{"aud":["shieldmesh.io"],"exp":100,` + boundClaim + `}`:     errExpired,
		`{"aud":["shieldmesh.io"],` + boundClaim + `}`:               errExpired,
		`{"aud":[{},["shieldmesh.io"]],"exp":101}`:                   errAudience,
		`{"aud":["shieldmesh.io"],"exp":101}`:                        errUnbound,
		`[]`:                                                         errNoToken,
		`{}` + strings.Repeat(" ", maxTokenBytes):                    errNoToken,
	} {
		id, err := claimedPod(tokenOf(claims), time.Unix(100, 0))
		if !errors.Is(err, want) || (id == podID{"a", "p", "u"}) != (want == nil) {
			t.Errorf("%.80s: got %v, %v; want %v", claims, id, err, want)
		}
	}
}

func TestPreferredWait(t *testing.T) {
	for prefer, want := range map[string]time.Duration{
		"":                              0,
		"wait=30":                       30 * time.Second,
		"modes=snapshot,delta;wait=10":  10 * time.Second,
		`respond-async, Wait = "5"`:     5 * time.Second,
		"wait=999999999999999999999999": maxWait,
		"wait=-1":                       0,
		"await=5":                       0,
	} {
		if got := preferredWait(http.Header{"Prefer": {prefer}}); got != want {
			t.Errorf("%q: got %v, want %v", prefer, got, want)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"aud":"shieldmesh.io","exp":101,` + boundClaim + `}`)
	f.Add(`{"pin":{"name":"p","namespace":"a"},"definitions":[{"kind":"tool","definition":{}}]}`)
	f.Add(`wait=5, ShieldPolicy/a/p`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, token := range []string{text, tokenOf(text)} {
			if id, err := claimedPod(token, time.Unix(100, 0)); err == nil && (id.Namespace == "" || id.UID == "") {
				t.Errorf("accepted the pod %v", id)
			}
		}
		header := http.Header{"Prefer": {text}, bundle.HeaderRejected: {text}}
		if wait := preferredWait(header); wait < 0 || wait > maxWait || claimOf(header).rejected[""] {
			t.Errorf("got the wait %v and the claim %v", wait, claimOf(header))
		}
		s, err := decodeSightings([]byte(text), Caller{Namespace: "a"})
		if err == nil && (s.Namespace != "a" || s.Pin.Namespace != "" && s.Pin.Namespace != "a" || len(s.Definitions) > bundle.MaxSightings) {
			t.Errorf("accepted %+v", s)
		}
	})
}
