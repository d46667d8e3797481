package doctor_test

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func without(phase string) func(stack.Bootstrap) {
	return func(b stack.Bootstrap) { b.ExtProc().Get("processing_mode")[phase+"_body_mode"] = "NONE" }
}

func TestProbeInEachSetup(t *testing.T) {
	t.Parallel()
	const enforce, audit, elsewhere = "mode: Enforce", "mode: Audit", "hosts: [elsewhere.example]"
	pass := []string{"--unmatched=pass"}
	for name, c := range map[string]struct {
		spec      string
		opts      stack.Options
		inspected bool
		faults    []string
	}{
		"duplex":           {enforce, stack.Options{}, true, nil},
		"buffered":         {enforce, stack.Options{Mode: stack.Buffered}, true, nil},
		"streamed":         {enforce, stack.Options{Mode: stack.Streamed}, true, nil},
		"audit":            {audit, stack.Options{}, true, []string{"warning audit"}},
		"copy":             {audit, stack.Options{Mode: stack.Observability}, true, []string{"warning audit"}},
		"defaults":         {elsewhere, stack.Options{}, true, []string{"warning no-policy"}},
		"unmatched":        {elsewhere, stack.Options{FilterFlags: pass}, false, []string{"failed no-policy"}},
		"unmatched copy":   {elsewhere, stack.Options{Mode: stack.Observability, FilterFlags: pass}, false, []string{"failed no-policy"}},
		"no request body":  {enforce, stack.Options{Mode: stack.Buffered, Edit: without("request")}, false, []string{"failed request-body-mode"}},
		"no response body": {enforce, stack.Options{Mode: stack.Buffered, Edit: without("response")}, true, []string{"failed response-body-mode"}},
		"partial":          {enforce, stack.Options{Mode: stack.BufferedPartial}, false, []string{"failed request-body-mode", "failed response-body-mode"}},
		"copy of no request": {
			audit, stack.Options{Mode: stack.Observability, Edit: without("request")}, false, []string{"failed request-body-mode"},
		},
		"copy of no response": {
			audit, stack.Options{Mode: stack.Observability, Edit: without("response")}, true, []string{"failed response-body-mode", "warning audit"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, c.spec, c.opts)
			doctor(t, nil, s.URL+"/v1", "--filter", s.FilterAdminURL, "--policy", s.PolicyFile).want(t, c.inspected, c.faults...)
			if n := s.bodyBytes.Load(); n > 0 && c.opts.Mode != stack.Observability {
				t.Errorf("the provider got %d bytes", n)
			}
		})
	}
}

func TestEachAPINeedsOnlyItsURL(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mode: Enforce", stack.Options{})
	for _, target := range []string{
		"", "/v1/", "/v1/chat/completions", "/v1/messages", "/v1/responses", "/api/chat", "/v1beta/models/m:generateContent", "/mcp", "/tools --mcp",
	} {
		doctor(t, nil, strings.Fields(s.URL+target)...).want(t, true)
	}
}

func TestStaleRevision(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mode: Enforce", stack.Options{})
	newer := fileWith(t, []byte(harness.Policy("failurePolicy: Ignore")))
	doctor(t, nil, s.URL, "--filter", s.FilterAdminURL, "--policy", newer).want(t, true, "failed stale-revision")
}

func TestPathsAroundTheFilter(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mode: Enforce", stack.Options{Mode: stack.EnvoyAlone})
	key := strings.Repeat("k3y", 8)
	d := doctor(t, nil, s.URL+"/v1?key="+key, "--header", "Authorization: "+key)
	if d.want(t, false, "failed no-filter"); strings.Contains(d.text, key) {
		t.Errorf("the key is in %s", d.text)
	}

	secure := httptest.NewTLSServer(s)
	trusted := fileWith(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	doctor(t, []string{"SSL_CERT_FILE=" + trusted}, secure.URL).want(t, false, "failed ciphertext")
	secure.Close()

	closed, release, err := stack.ReserveAddress()
	harness.Must(t, err)
	defer release()
	doctor(t, nil, "http://"+closed).want(t, false, "failed unreachable")
}

func TestDeadFilter(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mode: Enforce", stack.Options{})
	harness.Must(t, s.Filter.Stop())
	doctor(t, nil, s.URL).want(t, false, "failed dead-filter")

	s = newSite(t, "mode: Audit", stack.Options{Mode: stack.Observability, Edit: func(b stack.Bootstrap) { b.ExtProc()["failure_mode_allow"] = true }})
	harness.Must(t, s.Filter.Stop())
	doctor(t, nil, s.URL, "--filter", s.FilterAdminURL).want(t, false, "failed dead-filter", "failed probe")
}

func TestCopyIsProvedByTheLog(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mode: Audit", stack.Options{Mode: stack.Observability})
	d := doctor(t, nil, s.URL)
	d.want(t, false, "failed no-filter")
	nonce := regexp.MustCompile(`--sent (\w+)`).FindStringSubmatch(d.text)[1]
	line, err := s.AwaitDecision(t.Context(), `"phase":"probe"`)
	harness.Must(t, err)
	log := fileWith(t, fmt.Appendf(nil, "[pod/a/filter] %s\r\n", line))
	doctor(t, nil, "--sent", nonce, "--log", log, "--policy", s.PolicyFile).want(t, true, "warning audit")
	doctor(t, nil, "--sent", "another", "--log", log).want(t, false, "failed no-filter")
}
