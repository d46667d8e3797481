package envoy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// patience bounds each wait for something that should happen at once.
const patience = 30 * time.Second

var (
	// handlers maps each site's host to its upstream.
	handlers  sync.Map
	siteCount atomic.Int64
)

func dispatch(w http.ResponseWriter, r *http.Request) {
	handler, ok := handlers.Load(r.Host)
	if !ok {
		http.Error(w, "no such site", http.StatusMisdirectedRequest)
		return
	}
	handler.(http.HandlerFunc)(w, r)
}

// site is one test's share of a stack. Its Host header picks the policy and the
// upstream's handler, and marks its decisions. Every connection goes to Envoy.
type site struct {
	t         *testing.T
	stack     *harness.Stack
	host      string
	transport *http.Transport
	client    *http.Client
	// requests holds those that reached the upstream whole.
	requests chan message
}

// message is a request or a reply, as it arrived.
type message struct {
	status          int
	target          string
	header, trailer http.Header
	body            string
	// err says why the body broke off.
	err error
}

// serve returns a site whose upstream reads each request whole before handler answers it.
func serve(t *testing.T, s *harness.Stack, policy string, handler http.HandlerFunc) *site {
	requests := make(chan message, 256)
	site := serveUnread(t, s, policy, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // A refused request, whose headers had gone ahead.
		}
		requests <- message{target: r.RequestURI, header: r.Header, trailer: r.Trailer, body: string(body)}
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler(w, r)
	})
	site.requests = requests
	return site
}

// serveUnread returns a site whose handler gets each request as soon as its headers arrive.
func serveUnread(t *testing.T, s *harness.Stack, policy string, handler http.HandlerFunc) *site {
	site := &site{
		t: t, stack: s, host: fmt.Sprintf("site%d.%s.test", siteCount.Add(1), policy),
		transport: &http.Transport{DisableCompression: true},
	}
	site.client = &http.Client{Transport: site, Timeout: patience}
	handlers.Store(site.host, handler)
	t.Cleanup(func() {
		handlers.Delete(site.host)
		site.transport.CloseIdleConnections()
		if t.Failed() {
			site.showLogs()
		}
	})
	return site
}

func (s *site) showLogs() {
	decisions, _ := s.stack.Decisions()
	for _, line := range decisions {
		if bytes.Contains(line, []byte(`"`+s.host+`"`)) && !bytes.Contains(line, []byte(`"action":"allow"`)) {
			s.t.Logf("decision: %s", line)
		}
	}
	for line := range strings.Lines(s.stack.Envoy.Stderr() + s.stack.Filter.Stderr()) {
		if !strings.Contains(line, "level=INFO") {
			s.t.Log(strings.TrimSpace(line))
		}
	}
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Host = s.host
	return s.transport.RoundTrip(r)
}

// request returns a request, in JSON unless header, of names and values, says otherwise.
func (s *site) request(method, path string, body io.Reader, header ...string) *http.Request {
	s.t.Helper()
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.stack.URL+path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	setHeader(r.Header, header)
	return r
}

func setHeader(header http.Header, pairs []string) {
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
}

func (s *site) post(path, body string, header ...string) message {
	s.t.Helper()
	return s.do(s.request(http.MethodPost, path, strings.NewReader(body), header...))
}

// ask posts a chat request with one user message.
func (s *site) ask(text string, header ...string) message {
	s.t.Helper()
	return s.post(chatPath, chatRequest(text), header...)
}

func (s *site) do(r *http.Request) message {
	s.t.Helper()
	return s.open(r).finish()
}

// received returns the next request that reached the upstream.
func (s *site) received() message {
	s.t.Helper()
	return await(s.t, s.requests, "a request at the upstream")
}

func (s *site) wantNothingReceived() {
	s.t.Helper()
	if len(s.requests) > 0 {
		s.t.Errorf("the upstream got %.200q", s.received().body)
	}
}

// decided waits for a decision of this site whose line also holds all of texts.
func (s *site) decided(phase string, action decision.Action, texts ...string) decision.Record {
	s.t.Helper()
	mark := fmt.Sprintf(`"action":%q,"host":%q`, action, s.host)
	return s.stack.Decision(s.t, append(texts, mark, fmt.Sprintf(`"phase":%q`, phase))...)
}

func await[T any](t *testing.T, events <-chan T, what string) T {
	t.Helper()
	select {
	case event := <-events:
		return event
	case <-time.After(patience):
		t.Fatalf("timed out waiting for %s", what)
		panic("unreachable")
	}
}

// eventually polls for a state that no event announces.
func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func metric(t *testing.T, s *harness.Stack, name string, labels ...string) float64 {
	t.Helper()
	value, err := s.Metric(t.Context(), name, labels...)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// want checks that the message is whole, with exactly this status and body.
func (m message) want(t *testing.T, status int, body string) {
	t.Helper()
	if m.status != status || m.err != nil {
		t.Errorf("got status %d, error %v and body %.300q; want status %d", m.status, m.err, m.body, status)
		return
	}
	m.wantBody(t, body)
}

func (m message) wantBody(t *testing.T, body string) {
	t.Helper()
	if m.body == body {
		return
	}
	at := 0
	for at < min(len(body), len(m.body)) && body[at] == m.body[at] {
		at++
	}
	t.Errorf("got %d bytes, want %d; from byte %d:\n got %.400q\nwant %.400q", len(m.body), len(body), at, m.body[at:], body[at:])
}

// wantRefusal checks that the message is whole, holds all of texts, and nothing that was refused.
func (m message) wantRefusal(t *testing.T, status int, texts ...string) {
	t.Helper()
	if m.status != status || m.err != nil {
		t.Errorf("got status %d, error %v and body %.300q; want status %d", m.status, m.err, m.body, status)
		return
	}
	for _, text := range texts {
		if !strings.Contains(m.body, text) {
			t.Errorf("%q is not in %.600q", text, m.body)
		}
	}
	m.wantNoLeak(t)
}

func (m message) wantNoLeak(t *testing.T) {
	t.Helper()
	for _, text := range []string{secretHead, secretTail, injection} {
		if strings.Contains(m.body, text) {
			t.Errorf("%q got through in %.600q", text, m.body)
		}
	}
}
