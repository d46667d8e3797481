package delivery_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

func TestEachPodGetsOnlyItsOwn(t *testing.T) {
	r := startReplica(t, nil)
	a, b := newNamespace(t, "{tier: prod}"), newNamespace(t, "{}")
	support, sales := newPod(t, a, "agent", "support", "{app: support}"), newPod(t, a, "agent", "sales", "{app: sales}")
	other := newPod(t, b, "agent", "support", "{app: support}")
	apply(t, "ClusterShieldPolicy", "", "baseline", "spec: {namespaceSelector: {matchLabels: {tier: prod}}}")
	apply(t, "ShieldPolicy", a, "all", "spec: {}")
	apply(t, "ShieldPolicy", a, "routed", "spec: {targetRefs: [{kind: HTTPRoute, name: llm}]}")
	apply(t, "ShieldPolicy", a, "support", "spec: {selector: {matchLabels: {app: support}}}")
	apply(t, "MCPServerPin", a, "tickets", "spec: {url: 'http://tickets.example/mcp'}")
	apply(t, "ShieldPolicy", b, "theirs", "spec: {}")

	first, second := r.await(t, support, "baseline all support tickets"), r.await(t, sales, "baseline all tickets")
	third := r.await(t, other, "theirs")
	if diff := cmp.Diff(policy.Workload{Namespace: a, Name: "agent", Labels: map[string]string{"app": "support"}}, first.Workload); diff != "" {
		t.Errorf("identity (-want +got):\n%s", diff)
	}
	if key := first.CanaryKeys[a]; len(key) != 32 || len(first.CanaryKeys) != 1 || len(third.CanaryKeys) != 1 ||
		!bytes.Equal(key, second.CanaryKeys[a]) || bytes.Equal(key, third.CanaryKeys[b]) {
		t.Error("each namespace must have one canary key, its own")
	}

	apply(t, "Namespace", "", b, "metadata: {labels: {tier: prod}}")
	r.await(t, other, "baseline theirs")
	newPod(t, a, "agent", "sales", "{app: support}")
	r.await(t, sales, "baseline all support tickets")
}

func TestTokens(t *testing.T) {
	r := startReplica(t, nil)
	namespace := newNamespace(t, "{}")
	good := newPod(t, namespace, "agent", "pod", "{}")
	token := func(pod string, audiences ...string) string {
		made, err := apiServer.Token(t.Context(), namespace, "agent", pod, audiences...)
		must(t, err)
		return made
	}
	unsigned := good[:strings.LastIndex(good, ".")+1]
	for name, c := range map[string]struct{ token, want string }{
		"none":                   {"", "token is required"},
		"not a token":            {"a.b.c", "token is required"},
		"the API server's":       {token("pod"), "audience"},
		"another audience":       {token("pod", "istio-ca"), "audience"},
		"unbound":                {token("", bundle.Audience), "not bound"},
		"with a false signature": {unsigned + "AAAA", "does not accept"},
	} {
		if got := r.get(t.Context(), c.token); got.status != http.StatusUnauthorized || !strings.Contains(got.body, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
	for range 5 {
		r.await(t, good, "")
	}
	if got := r.reviews.Load(); got != 2 {
		t.Errorf("%d reviews, want one for each plausible token", got)
	}
	if got := r.call(t.Context(), http.MethodPost, "/v1/reports", good, "[]"); got.status != http.StatusUnauthorized {
		t.Errorf("a filter spoke as a replica: %v", got)
	}

	for i := range 200 {
		if got := r.get(t.Context(), fmt.Sprintf("%s%04d", unsigned, i)); got.status != http.StatusUnauthorized && got.status != http.StatusTooManyRequests {
			t.Fatalf("a false token got %v", got)
		}
	}
	if got := r.reviews.Load(); got > 20 {
		t.Errorf("200 false tokens led to %d reviews", got)
	}
	r.await(t, newPod(t, namespace, "agent", "newcomer", "{}"), "")

	// Deleting the pod ends its poll, and a namesake does not revive its token.
	etag, ended := r.get(t.Context(), good).etag, make(chan answer)
	go func() { ended <- r.get(t.Context(), good, "If-None-Match", etag, "Prefer", "wait=60") }()
	must(t, apiServer.Client.Delete(t.Context(), objectOf(t, "Pod", namespace, "pod", "{}")))
	if got := <-ended; got.status != http.StatusUnauthorized {
		t.Errorf("the poll of a deleted pod got %v", got)
	}
	r.await(t, newPod(t, namespace, "agent", "pod", "{}"), "")
	if got := r.get(t.Context(), good); got.status != http.StatusUnauthorized {
		t.Errorf("the token of a deleted pod got %v", got)
	}
}

func TestLongPollOnTwoReplicas(t *testing.T) {
	one, two := startReplica(t, nil), startReplica(t, nil)
	namespace := newNamespace(t, "{}")
	token := newPod(t, namespace, "agent", "pod", "{app: support}")
	apply(t, "ShieldPolicy", namespace, "mine", "spec: {}")
	etag := `"` + one.await(t, token, "mine").Revision + `"`
	two.await(t, token, "mine")
	if got := two.get(t.Context(), token, "If-None-Match", etag); got.status != http.StatusNotModified || got.etag != etag {
		t.Fatalf("the other replica answered %d, with the ETag %s", got.status, got.etag)
	}

	ended := make(chan answer)
	go func() { ended <- two.get(t.Context(), token, "If-None-Match", etag, "Prefer", "wait=60") }()
	apply(t, "ShieldPolicy", namespace, "unrelated", "spec: {selector: {matchLabels: {app: sales}}}")
	if got := two.get(t.Context(), token, "If-None-Match", etag, "Prefer", "wait=1"); got.status != http.StatusNotModified {
		t.Errorf("an unrelated policy gave %d", got.status)
	}
	apply(t, "ShieldPolicy", namespace, "mine", "spec: {mode: Audit}")
	if got := decode(t, <-ended); got.Policies[0].Spec.Mode != "Audit" {
		t.Errorf("the poll ended with %+v", got.Policies)
	}

	etag = two.get(t.Context(), token).etag
	for range 9 {
		go func() { ended <- two.get(t.Context(), token, "If-None-Match", etag, "Prefer", "wait=60") }()
	}
	if got := <-ended; got.status != http.StatusTooManyRequests {
		t.Errorf("the ninth poll got %v", got)
	}
	two.stop()
	for range 8 {
		if got := <-ended; got.status != http.StatusNotModified {
			t.Errorf("at shutdown, a poll got %v", got)
		}
	}
}

func TestBrokenPoliciesAreDeliveredAsRefused(t *testing.T) {
	r := startReplica(t, nil)
	namespace := newNamespace(t, "{}")
	token := newPod(t, namespace, "agent", "pod", "{}")
	apply(t, "ShieldPolicy", namespace, "broken", `spec: {rego: "package shield\n\nblock contains {"}`)
	apply(t, "ShieldPolicy", namespace, "sound", "spec: {}")
	if got := r.await(t, token, "broken! sound").Policies[0].Refused; !strings.HasPrefix(got, "spec.rego") {
		t.Errorf("refused with %q", got)
	}
	runFilter(t, token, "", r)
	awaitStatus(t, namespace, "broken", "Refused 0/1 stalled")
	awaitStatus(t, namespace, "sound", "FiltersCurrent 1/1")
	apply(t, "ShieldPolicy", namespace, "broken", "spec: {}")
	awaitStatus(t, namespace, "broken", "FiltersCurrent 1/1")

	apply(t, "Namespace", "", "istio-system", "{}")
	apply(t, "ShieldPolicy", "istio-system", "mesh", "spec: {}")
	r.await(t, newPod(t, "istio-system", "gateway", "pod", "{}"), "mesh!")
}

func TestDriftStaysInItsNamespaceUntilApproved(t *testing.T) {
	r := startReplica(t, nil)
	a, b := newNamespace(t, "{}"), newNamespace(t, "{}")
	inA, inB := newPod(t, a, "agent", "pod", "{}"), newPod(t, b, "agent", "pod", "{}")
	approved, seen := "v1:sha256:"+strings.Repeat("a", 64), "v1:sha256:"+strings.Repeat("b", 64)
	const spec = "spec: {url: 'http://tickets.example/mcp', tools: [{name: read, digests: ['%s']}, {name: write, digests: ['%s']}]}"
	apply(t, "ClusterMCPServerPin", "", "tickets", fmt.Sprintf(spec, approved, approved))
	const drift = "{kind: tool, name: %s, namespace: '%s', state: changed, severity: high, digest: '%s', firstSeen: '2026-01-01T00:00:00Z'}"
	applyStatus(t, "ClusterMCPServerPin", "", "tickets",
		"{drift: ["+fmt.Sprintf(drift, "read", a, seen)+", "+fmt.Sprintf(drift, "write", "", seen)+"]}")
	r.await(t, inA, "tickets~write~read")
	r.await(t, inB, "tickets~write")
	apply(t, "ClusterMCPServerPin", "", "tickets", fmt.Sprintf(spec, seen, approved))
	r.await(t, inA, "tickets~write")
}

func TestSharedFilterAndLateRoutes(t *testing.T) {
	r := startReplica(t, nil)
	a, b, idle := newNamespace(t, "{tier: prod}"), newNamespace(t, "{}"), newNamespace(t, "{tier: prod}")
	shared := newPod(t, home, sharedFilter, "shared", "{}")
	apply(t, "ClusterShieldPolicy", "", "baseline", "spec: {namespaceSelector: {matchLabels: {tier: prod}}}")
	edge := apply(t, "ShieldPolicy", a, "edge", "spec: {targetRefs: [{kind: Gateway, name: edge}]}")
	apply(t, "ShieldPolicy", a, "pods", "spec: {}")
	apply(t, "ShieldPolicy", b, "rego", "spec: {targetRefs: [{kind: HTTPRoute, name: llm}], rego: package shield}")
	apply(t, "MCPServerPin", a, "tickets", "spec: {url: 'http://tickets.example/mcp'}")
	apply(t, "MCPServerPin", idle, "unused", "spec: {url: 'http://tickets.example/mcp'}")
	runFilter(t, shared, "", r)
	awaitStatus(t, a, "edge", "NoMatch 0/0")

	must(t, apiServer.AddEnvoyGateway(t.Context()))
	apply(t, "HTTPRoute", a, "llm", "spec: {parentRefs: [{name: edge}]}")
	apply(t, "HTTPRoute", b, "llm", "spec: {parentRefs: [{name: edge, namespace: "+a+"}]}")
	want := fmt.Sprintf("baseline:%[1]s/llm edge:%[1]s/llm rego:%[2]s/llm! tickets", a, b)
	got := r.await(t, shared, want)
	if keys := slices.Sorted(maps.Keys(got.CanaryKeys)); !got.Shared || got.Workload.Namespace != "" || !slices.Equal(keys, []string{a, b}) {
		t.Errorf("shared %t, as %+v, with keys for %v", got.Shared, got.Workload, keys)
	}
	awaitStatus(t, a, "edge", "FiltersCurrent 1/1")
	awaitStatus(t, "", "baseline", "FiltersCurrent 1/1")
	setAttached(t, edge, "False", "Conflict")
	awaitStatus(t, "", "baseline", "NoFilters 0/0")
	setAttached(t, edge, "True", "Attached")
	awaitStatus(t, "", "baseline", "FiltersCurrent 1/1")
	if first := contents(decode(t, startReplica(t, nil).get(t.Context(), shared))); first != want {
		t.Errorf("the first answer of a new replica has %q", first)
	}
	for namespace, account := range map[string]string{b: sharedFilter, home: "neighbour"} {
		if r.await(t, newPod(t, namespace, account, "lookalike", "{}"), "").Shared {
			t.Errorf("%s/%s got the shared snapshot", namespace, account)
		}
	}
	must(t, apiServer.Client.Delete(t.Context(), edge))
	awaitStatus(t, "", "baseline", "NoFilters 0/0")
}

func TestSightings(t *testing.T) {
	recorded := make(chan string, 1000)
	r := startReplica(t, func(_ context.Context, from delivery.Caller, s *bundle.Sightings) error {
		recorded <- fmt.Sprint(from, s.Namespace)
		return map[string]error{"forbidden": fmt.Errorf("no: %w", delivery.ErrForbidden), "failing": errors.New("internal detail")}[s.Pin.Name]
	})
	namespace := newNamespace(t, "{}")
	sidecar, shared := newPod(t, namespace, "agent", "pod", "{}"), newPod(t, home, sharedFilter, "shared", "{}")
	post := func(token, body string) answer {
		return r.call(t.Context(), http.MethodPost, bundle.PathSightings, token, body)
	}
	own := "{" + namespace + " pod false}" + namespace
	for name, c := range map[string]struct {
		token, body string
		status      int
		recorded    string
	}{
		"a sidecar's namespace is its own": {sidecar, `{"pin":{"name":"p"},"namespace":"other"}`, 204, own},
		"a shared filter is believed":      {shared, `{"pin":{"name":"p"},"namespace":"other"}`, 204, "{" + home + " shared true}other"},
		"another's pin":                    {sidecar, `{"pin":{"name":"p","namespace":"other"},"namespace":"other"}`, 403, ""},
		"forbidden":                        {sidecar, `{"pin":{"name":"forbidden"}}`, 403, own},
		"failing":                          {sidecar, `{"pin":{"name":"failing"}}`, 503, own},
		"no token":                         {"", `{"pin":{"name":"p"}}`, 401, ""},
		"malformed":                        {sidecar, `{"pin":`, 400, ""},
		"too long":                         {sidecar, strings.Repeat(" ", bundle.MaxSightingsBytes+1), 413, ""},
		"too many":                         {sidecar, `{"pin":{"name":"p"},"definitions":[` + strings.Repeat("{},", 2000) + `{}]}`, 413, ""},
	} {
		got, call := post(c.token, c.body), ""
		if len(recorded) > 0 {
			call = <-recorded
		}
		if got.status != c.status || call != c.recorded || strings.Contains(got.body, "internal detail") {
			t.Errorf("%s: got %v, and recorded %q", name, got, call)
		}
	}
	for i := 0; post(sidecar, `{"pin":{"name":"p"}}`).status != http.StatusTooManyRequests; i++ {
		if i == 500 {
			t.Fatal("reports are not limited")
		}
	}
	if got := post(shared, `{"pin":{"name":"p"}}`); got.status != http.StatusNoContent {
		t.Errorf("one pod's excess cost another: %v", got)
	}
}

func TestOneNamespaceCannotTakeEverySlotForSightings(t *testing.T) {
	entered, release := make(chan struct{}, 8), make(chan struct{})
	r := startReplica(t, func(_ context.Context, _ delivery.Caller, s *bundle.Sightings) error {
		if s.Pin.Name == "slow" {
			entered <- struct{}{}
			<-release
		}
		return nil
	})
	defer close(release)
	post := func(token, pin string) int {
		return r.call(t.Context(), http.MethodPost, bundle.PathSightings, token, `{"pin":{"name":"`+pin+`"}}`).status
	}
	busy := newNamespace(t, "{}")
	for i := range 4 {
		token := newPod(t, busy, "agent", fmt.Sprint("pod", i), "{}")
		r.await(t, token, "")
		go post(token, "slow")
		eventually(t, i+1, func() int { return len(entered) })
	}
	for namespace, want := range map[string]int{busy: http.StatusTooManyRequests, newNamespace(t, "{}"): http.StatusNoContent} {
		token := newPod(t, namespace, "agent", "next", "{}")
		r.await(t, token, "")
		if got := post(token, "quick"); got != want {
			t.Errorf("%s: got %d, want %d", namespace, got, want)
		}
	}
}
