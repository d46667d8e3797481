package doctor_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

const injection = guardtest.Injection

func send(t *testing.T, method, url, nonce, text string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(`{"model":"m","messages":[{"role":"user","content":"`+text+`"}]}`))
	harness.Must(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(decision.ProbeHeader, nonce)
	response, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	return response.StatusCode, string(content)
}

func TestHeaderOnOtherRequestsForwardsAndTellsNothing(t *testing.T) {
	t.Parallel()
	for _, mode := range []stack.Mode{stack.Duplex, stack.Buffered, stack.Streamed} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "mode: Enforce", stack.Options{Mode: mode})
			url := s.URL + "/v1/chat/completions"
			status, clean := send(t, http.MethodPost, url, "n", "Hello")
			_, flagged := send(t, http.MethodPost, url, "n", strings.Repeat("Some filler. ", 20_000)+injection)
			if status != http.StatusMisdirectedRequest || clean != flagged || strings.Contains(clean, "test") || s.bodyBytes.Load() > 0 {
				t.Errorf("status %d, answers %s and %s, %d bytes forwarded", status, clean, flagged, s.bodyBytes.Load())
			}
			blocked := s.Decision(t, `"action":"block"`)
			if status, page := send(t, http.MethodGet, s.FilterAdminURL+decision.ProbePath+blocked.ID, "", ""); status != http.StatusNotFound {
				t.Errorf("a decision is served as a probe: %s", page)
			}
		})
	}
}

func TestHeaderHidesNothingFromAnAudit(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mode: Audit", stack.Options{Mode: stack.Observability})
	send(t, http.MethodPost, s.URL+"/v1/chat/completions", "n", injection)
	if r := s.Decision(t, `"phase":"request"`); r.Audited() != decision.Block || r.Probe != nil {
		t.Errorf("got %+v", r)
	}
}
