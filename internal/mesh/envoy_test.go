package mesh

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

// patchValue returns what the one EnvoyFilter of a policy has for an operation.
func patchValue(t *testing.T, spec, operation string) stack.Object {
	t.Helper()
	for _, patch := range dig(build(t, "team", parseSpecs(t, spec))[0].Object, "spec", "configPatches").(list) {
		if dig(patch, "patch", "operation") == operation {
			return dig(patch, "patch", "value").(fields)
		}
	}
	t.Fatalf("there is no %s patch", operation)
	return nil
}

// startWith runs Envoy with a filter and a cluster in place of the reference's own. Only
// the cluster's port is changed. The upstream leaks a key; on a GET, once told to speak.
func startWith(t *testing.T, version string, filter, cluster stack.Object, speak <-chan struct{}) *stack.Stack {
	t.Helper()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Method == http.MethodPost {
			provider.WriteJSON(w, provider.Completion("The key is "+gt.Secret))
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-speak:
			_, _ = io.WriteString(w, "data: {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n\n")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(upstream.Close)
	socket := func(cluster stack.Object) stack.Object {
		return cluster.Get("load_assignment").List("endpoints")[0].List("lb_endpoints")[0].Get("endpoint", "address", "socket_address")
	}
	s, err := stack.Start(t.Context(), stack.Options{Upstream: upstream.URL, EnvoyVersion: version, Edit: func(b stack.Bootstrap) {
		socket(cluster)["port_value"] = socket(b.Cluster(filterName))["port_value"]
		b.Get("static_resources")["clusters"] = []stack.Object{b.Cluster("upstream"), cluster}
		b.ConnectionManager()["http_filters"] = []stack.Object{filter, b.ConnectionManager().List("http_filters")[1]}
		b.VirtualHost()["routes"] = []stack.Object{{"match": fields{"prefix": "/"}, "route": fields{"cluster": "upstream", "timeout": "0s"}}}
	}})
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

func killFilter(t *testing.T, s *stack.Stack) {
	t.Helper()
	if err := s.Filter.Signal(os.Kill); err != nil {
		t.Fatal(err)
	}
	<-s.Filter.Done()
}

func send(t *testing.T, method, url, accept, body string) *http.Response {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {accept}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func expectChat(t *testing.T, s *stack.Stack, prompt string, status int, text string) {
	t.Helper()
	response := send(t, http.MethodPost, s.URL+"/v1/chat/completions", "application/json", gt.ChatRequest(gt.ChatMessage("user", prompt)))
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("%q got %d %s (%v), want %d with %q", prompt, response.StatusCode, body, err, status, text)
	}
}

func TestEnvoyEnforces(t *testing.T) {
	plain, err := Envoy(netip.MustParseAddrPort(SidecarAddress), false)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		version         string
		filter, cluster stack.Object
	}{
		"EnvoyFilter":                {stack.EnvoyLatest, patchValue(t, "", "INSERT_BEFORE"), patchValue(t, "", "ADD")},
		"EnvoyFilter for Envoy 1.39": {stack.EnvoyPrevious, patchValue(t, "", "REPLACE"), patchValue(t, "", "ADD")},
		"plain Envoy": {
			stack.EnvoyLatest, stack.Object(plain).Get("http_connection_manager").List("http_filters")[0], stack.Object(plain).List("clusters")[0],
		},
	} {
		t.Run(name, func(t *testing.T) {
			speak := make(chan struct{})
			s := startWith(t, c.version, c.filter, c.cluster, speak)
			expectChat(t, s, gt.Injection, http.StatusBadRequest, "error")
			expectChat(t, s, strings.Repeat("A long but harmless question. ", 70_000), http.StatusOK, "The key is [REDACTED]")

			stream := send(t, http.MethodGet, s.URL+"/mcp", "text/event-stream", "")
			defer stream.Body.Close()
			close(speak)
			if body, err := io.ReadAll(stream.Body); err != nil || !strings.Contains(string(body), "ping") {
				t.Errorf("a stream that began silent gave %q (%v)", body, err)
			}

			killFilter(t, s)
			expectChat(t, s, "Hello", http.StatusInternalServerError, "")
		})
	}
}

func TestEnvoyAudits(t *testing.T) {
	s := startWith(t, stack.EnvoyLatest, patchValue(t, "mode: Audit", "INSERT_BEFORE"), patchValue(t, "mode: Audit", "ADD"), nil)
	expectChat(t, s, gt.Injection, http.StatusOK, gt.Secret)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := s.AwaitDecision(ctx, "injection"); err != nil {
		t.Fatal(err)
	}
	killFilter(t, s)
	expectChat(t, s, "Hello", http.StatusOK, gt.Secret)
}
