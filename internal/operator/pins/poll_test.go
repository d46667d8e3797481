package pins

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

func TestAddresses(t *testing.T) {
	r := reach{networks: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/12"), netip.MustParsePrefix("fd00:1::/64")}}
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 100.63.255.255 172.32.0.1 223.255.255.255 ::ffff:1.1.1.1 2600::1 10.96.0.1 ::ffff:10.96.0.1 fd00:1::1",
		false: "0.0.0.0 127.0.0.1 127.9.9.9 10.95.255.255 172.31.0.1 192.168.1.1 169.254.0.1 100.64.0.1 192.0.0.1 198.19.0.1 224.0.0.1 " +
			"255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::127.0.0.1 fe80::1 fe80::1%eth0 fd00:2::1 ff02::1 64:ff9b::7f00:1 2002:7f00:1:: 2002::1%a 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if r.hasAddress(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %t", address, want)
			}
		}
	}
}

func TestHosts(t *testing.T) {
	r := reach{hosts: []string{"a.example", "b.example:443", "[::1]:80"}}
	for want, urls := range map[bool]string{
		true:  "http://a.example/mcp https://A.example:8443 https://b.example/ http://[::1]/",
		false: "http://b.example/ http://x.a.example/ http://a.example.test/ http://a.example@c.example/ http://c.example/a.example a.example",
	} {
		for url := range strings.FieldsSeq(urls) {
			if r.hasHost(url) != want {
				t.Errorf("%s: want %t", url, want)
			}
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

func unreached(t *testing.T) http.HandlerFunc {
	t.Helper()
	return func(http.ResponseWriter, *http.Request) { t.Error("a server was reached that must not be") }
}

// listing is an MCP server with one tool.
func listing(offered func(*http.Request) bundle.Sighting) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct{ ID json.RawMessage }
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"jsonrpc": "2.0", "id": request.ID, "result": map[string]any{
			"protocolVersion": "2025-03-26", "capabilities": map[string]any{"tools": struct{}{}}, "tools": []any{offered(r).Definition},
		}})
	}
}

func (f *fixture) poller(url string, networks ...netip.Prefix) *poller {
	f.Helper()
	f.edit(func(spec *v1alpha1.MCPServerPinSpec) { spec.URL, spec.Poll = url, &v1alpha1.Poll{} })
	return newPoller(f.store, &config.Config{Namespace: "home", Name: "shieldmesh", PollHosts: []string{"127.0.0.1", "localhost"}, PollNetworks: networks})
}

// poll moves the clock on, polls, and returns the condition.
func (f *fixture) poll(p *poller, after time.Duration) string {
	f.Helper()
	f.now = f.now.Add(after)
	result, err := p.Reconcile(f.Context(), ctrl.Request{NamespacedName: f.key})
	if err != nil || result.RequeueAfter < minInterval {
		f.Fatalf("got %+v, %v", result, err)
	}
	return f.condition("Polled")
}

var loopback = netip.MustParsePrefix("127.0.0.1/32")

func TestPolling(t *testing.T) {
	var offered atomic.Value
	offered.Store(swapped)
	f := newFixture(t, "", search)
	p := f.poller(serve(t, listing(func(*http.Request) bundle.Sighting { s, _ := offered.Load().(bundle.Sighting); return s })), loopback)
	contains(t, f.poll(p, 0), "True Listed")
	f.wantNoWrite(func() { f.poll(p, time.Minute); f.report("a", search) })
	f.wantDrift("/search:changed")

	f.report("a", swapped)
	offered.Store(tool("new", ""))
	f.poll(p, time.Second)
	f.wantDrift("/search:changed", "a/search:changed")
	f.poll(p, time.Minute)
	f.wantDrift("a/search:changed", "/new:unknown")

	f.edit(func(spec *v1alpha1.MCPServerPinSpec) { spec.Poll = nil })
	f.reconcile()
	f.wantDrift("a/search:changed")
	contains(t, f.condition("Polled"), "absent")
}

func TestTheDialledAddressIsChecked(t *testing.T) {
	url := serve(t, unreached(t))
	for _, url := range []string{url, strings.Replace(url, "127.0.0.1", "localhost", 1)} {
		f := newFixture(t, "a")
		contains(t, f.poll(f.poller(url), 0), "False AddressNotAllowed")
	}
}

func TestAFailedReplyStaysOutOfStatus(t *testing.T) {
	const private = "private-text"
	elsewhere := serve(t, unreached(t))
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 500": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, private, http.StatusInternalServerError) },
		"HTTP 401": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, private, http.StatusUnauthorized) },
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere+"/"+private, http.StatusTemporaryRedirect)
		},
		"not a valid list": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, private) },
		"limit of 8 MiB":   listing(func(*http.Request) bundle.Sighting { return tool(private, strings.Repeat("a", maxPollBytes)) }),
		"did not finish": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	} {
		f := newFixture(t, "a")
		p := f.poller(serve(t, handler), loopback)
		if want == "did not finish" {
			p.timeout = 50 * time.Millisecond
		}
		contains(t, f.poll(p, 0), "False PollFailed", want)
		if status := fmt.Sprint(f.get().status); strings.Contains(status, private) {
			t.Errorf("the reply is in %s", status)
		}
	}
}

func TestASecretNeedsItsOwnersConsent(t *testing.T) {
	var sent atomic.Value
	url := serve(t, listing(func(r *http.Request) bundle.Sighting { sent.Store(r.Header.Get("X-Key")); return search }))
	f := newFixture(t, "consent", search)
	p := f.poller(url, loopback)
	f.edit(func(spec *v1alpha1.MCPServerPinSpec) { spec.Poll.HeadersSecret = "key" })
	asOperator := rest.CopyConfig(apiServer.Config)
	asOperator.Impersonate.UserName = "system:serviceaccount:home:shieldmesh"
	var err error
	p.live, err = client.New(asOperator, client.Options{Scheme: apiServer.Client.Scheme()})
	must(t, err)
	poll := func() string { return f.poll(p, time.Minute) }

	named := metav1.ObjectMeta{Namespace: "consent", GenerateName: "key-"}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "consent", Name: "key"}, StringData: map[string]string{"x-key": "value\n"}}
	must(t, apiServer.Client.Create(t.Context(), secret))
	contains(t, poll(), "False SecretUnusable", "bind a Role", "home/shieldmesh")
	role := &rbacv1.Role{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"key"}, Verbs: []string{"get"}},
	}}
	must(t, apiServer.Client.Create(t.Context(), role))
	must(t, apiServer.Client.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "home", Name: "shieldmesh"}},
	}))
	eventually(t, "not meant for this server", poll)

	annotate := func(url string) {
		secret.Annotations = map[string]string{v1alpha1.PollURLAnnotation: url}
		must(t, apiServer.Client.Update(t.Context(), secret))
	}
	annotate(url + "/other")
	contains(t, poll(), "not meant for this server")
	secret.Data["host"] = []byte("other.example")
	annotate(url)
	contains(t, poll(), "none of Host")
	if sent.Load() != nil {
		t.Fatal("the server was polled without consent")
	}
	delete(secret.Data, "host")
	annotate(url)
	if got := poll(); sent.Load() != "value" {
		t.Errorf("sent %q, and got %s", sent.Load(), got)
	}
}
