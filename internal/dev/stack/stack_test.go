package stack

import (
	"cmp"
	"context"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// mirror answers with the request's path, API key and body.
var mirror = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = io.WriteString(w, r.URL.Path+" "+r.Header.Get("Authorization")+" "+string(body))
})

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// withEcho puts the echo in the filter's place.
func withEcho(t *testing.T, opts Options) Options {
	var err error
	if opts.FilterBinary, err = Build(t.Context(), "./internal/dev/echofilter"); err != nil {
		t.Fatal(err)
	}
	return opts
}

func start(t *testing.T, opts Options) *Stack {
	s, err := Start(t.Context(), withEcho(t, opts))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func post(t *testing.T, url, body string) (status int, reply string) {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "key")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func TestBodiesPassInEverySetUp(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]Options{
		"duplex":            {},
		"buffered":          {Mode: Buffered},
		"streamed":          {Mode: Streamed},
		"streamed response": {Mode: StreamedResponse},
		"observability":     {Mode: Observability},
		"buffered partial":  {Mode: BufferedPartial},
		"headers only":      {Mode: HeadersOnly},
		"envoy alone":       {Mode: EnvoyAlone},
		"unix socket":       {UnixSocket: true, Concurrency: 2},
		"previous envoy":    {EnvoyVersion: EnvoyPrevious},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts.Upstream = serve(t, mirror)
			s := start(t, opts)
			body := strings.Repeat("past Envoy's default buffer limit ", 60_000)
			if status, reply := post(t, s.URL+"/mcp", body); reply != "/mcp key "+body {
				t.Errorf("got %d with %d bytes, sent %d", status, len(reply), len(body))
			}
		})
	}
}

func TestProviderRoutesLeadToTheUpstream(t *testing.T) {
	t.Parallel()
	s := start(t, Options{Upstream: serve(t, mirror)})
	for _, prefix := range []string{"/openai", "/anthropic", "/gemini"} {
		if _, reply := post(t, s.URL+prefix+"/v1/models", "hi"); reply != "/v1/models key hi" {
			t.Errorf("%s: got %q", prefix, reply)
		}
	}
}

func TestIdleEventStreamGetsItsHeaders(t *testing.T) {
	t.Parallel()
	silent := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	for _, mode := range []Mode{Duplex, Buffered, Streamed} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			s := start(t, Options{Upstream: serve(t, silent), Mode: mode, EnvoyVersion: EnvoyPrevious})
			ctx, cancel := context.WithTimeout(t.Context(), stopTimeout)
			defer cancel()
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/mcp", nil)
			request.Header.Set("Accept", "application/json, text/event-stream")
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				t.Errorf("got %s", response.Status)
			}
		})
	}
}

func TestFailsClosedUntilTheFilterIsBack(t *testing.T) {
	t.Parallel()
	s := start(t, Options{Upstream: serve(t, mirror)})
	if err := s.Filter.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-s.Filter.Done()
	if status, _ := post(t, s.URL, "hi"); status != http.StatusInternalServerError {
		t.Errorf("without the filter: got %d, want 500", status)
	}
	if err := s.StartFilter(t.Context()); err != nil {
		t.Fatal(err)
	}
	if status, _ := post(t, s.URL, "hi"); status != http.StatusOK {
		t.Errorf("with it back: got %d, want 200", status)
	}
}

func TestUpstreamCertificateIsChecked(t *testing.T) {
	server := httptest.NewTLSServer(mirror)
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	// Fetch Envoy while pip still has the system's authorities.
	if _, err := FindEnvoy(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	otherName := func(b Bootstrap) {
		b.Cluster(upstreamCluster).Get("transport_socket", "typed_config", "common_tls_context", "validation_context").
			List("match_typed_subject_alt_names")[0].Get("matcher")["exact"] = "127.0.0.2"
	}
	for _, tc := range []struct {
		name, authority string
		edit            func(Bootstrap)
		want            int
	}{
		{"trusted", authority, nil, http.StatusOK},
		{"unknown authority", "", nil, http.StatusServiceUnavailable},
		{"another name", authority, otherName, http.StatusServiceUnavailable},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("SSL_CERT_FILE", tc.authority)
			s := start(t, Options{Upstream: server.URL, Mode: EnvoyAlone, Edit: tc.edit})
			if status, reply := post(t, s.URL, "hi"); status != tc.want {
				t.Errorf("got %d %q, want %d", status, reply, tc.want)
			}
		})
	}
}

func TestStartNamesTheCause(t *testing.T) {
	t.Parallel()
	upstream := serve(t, mirror)
	taken := httptest.NewServer(mirror)
	t.Cleanup(taken.Close)
	for want, opts := range map[string]Options{
		"http or https URL":      {Upstream: "127.0.0.1:8000"},
		"holds credentials":      {Upstream: "http://user@127.0.0.1:8000"},
		"between 1 and 65535":    {Upstream: "http://127.0.0.1:99999"},
		"unknown body mode":      {Mode: "sideways"},
		"not pinned":             {EnvoyVersion: "0.1"},
		"not defined: -no-such":  {FilterFlags: []string{"--no-such"}},
		"ddress already in use":  {Port: taken.Listener.Addr().(*net.TCPAddr).Port},
		"no_such_field_in_envoy": {Edit: func(b Bootstrap) { b.ExtProc()["no_such_field_in_envoy"] = true }},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			opts.Upstream = cmp.Or(opts.Upstream, upstream)
			s, err := Start(t.Context(), withEcho(t, opts))
			if err == nil {
				t.Fatalf("started; Stop gave %v", s.Stop())
			}
			if !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestStopReportsACrashAndCleansUp(t *testing.T) {
	t.Parallel()
	s, err := Start(t.Context(), withEcho(t, Options{Upstream: serve(t, mirror)}))
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Filter.Signal(syscall.SIGQUIT); err != nil {
		t.Error(err)
	}
	<-s.Filter.Done()
	if err := s.Stop(); err == nil || !strings.Contains(err.Error(), "goroutine") {
		t.Errorf("got %v, want the filter's stack trace", err)
	}
	if s.Envoy.Signal(syscall.Signal(0)) == nil || exists(s.dir) {
		t.Error("Envoy or the stack's files are still there")
	}
}

func TestSumSeries(t *testing.T) {
	const page = `# HELP calls_total Calls.
calls_total{action="block",api="mcp"} 2
calls_total{action="warn",api="mcp"} 3
calls_total{transaction="block"} 10
calls_total_bytes 100
open 1e+03
`
	for _, tc := range []struct {
		name   string
		labels []string
		want   float64
	}{
		{"calls_total", nil, 15},
		{"calls_total", []string{`action="block"`}, 2},
		{"calls_total", []string{`api="mcp"`, `action="warn"`}, 3},
		{"open", nil, 1000},
		{"calls", nil, 0},
	} {
		if got, err := sumSeries(page, tc.name, tc.labels); got != tc.want || err != nil {
			t.Errorf("%s%v = %v, %v; want %v", tc.name, tc.labels, got, err, tc.want)
		}
	}
}
