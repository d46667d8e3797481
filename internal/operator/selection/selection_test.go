package selection

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func policyIn(t *testing.T, namespace, spec string) *v1alpha1.ShieldPolicy {
	t.Helper()
	return &v1alpha1.ShieldPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: *decode[v1alpha1.ShieldPolicySpec](t, spec)}
}

func TestHasPod(t *testing.T) {
	namespace := decode[corev1.Namespace](t, `metadata: {name: agents, labels: {tier: prod}}`)
	pod := decode[corev1.Pod](t, `metadata: {namespace: agents, labels: {app: support}}`)
	const broken = `{matchExpressions: [{key: app, operator: Near}]}`
	for _, c := range []struct {
		namespace, spec string // No namespace means a cluster policy.
		want            bool
	}{
		{"agents", `{}`, true},
		{"agents", `selector: {}`, true},
		{"agents", `selector: {matchLabels: {app: support}}`, true},
		{"agents", `selector: {matchLabels: {app: sales}}`, false},
		{"agents", `selector: {matchExpressions: [{key: app, operator: NotIn, values: [support]}]}`, false},
		{"agents", `targetRefs: [{kind: HTTPRoute, name: llm}]`, false},
		{"agents", `selector: ` + broken, true},
		{"other", `selector: ` + broken, false},
		{"other", `{}`, false},
		{"", `{}`, true},
		{"", `namespaceSelector: {matchLabels: {tier: prod}}`, true},
		{"", `namespaceSelector: {matchLabels: {app: support}}`, false},
		{"", `selector: {matchLabels: {tier: prod}}`, false},
		{"", `namespaceSelector: ` + broken, true},
	} {
		var scope Scope
		if c.namespace == "" {
			scope = OfClusterPolicy(&v1alpha1.ClusterShieldPolicy{Spec: *decode[v1alpha1.ClusterShieldPolicySpec](t, c.spec)})
		} else {
			scope = OfPolicy(policyIn(t, c.namespace, c.spec))
		}
		if got := scope.HasPod(namespace, pod); got != c.want {
			t.Errorf("%s in %q: got %t", c.spec, c.namespace, got)
		}
	}
}

func TestPodStates(t *testing.T) {
	for _, c := range []struct {
		pod           string
		guarded, live bool
	}{
		{`spec: {initContainers: [{name: istio-proxy}, {name: shieldmesh}]}`, true, true},
		{`metadata: {labels: {shieldmesh.io/injected: "true"}}`, false, true},
		{`spec: {containers: [{name: shieldmesh}]}`, false, true},
		{`status: {phase: Succeeded}`, false, false},
		{`status: {phase: Failed}`, false, false},
		{`metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`, false, false},
	} {
		if pod := decode[corev1.Pod](t, c.pod); IsGuarded(pod) != c.guarded || IsLive(pod) != c.live {
			t.Errorf("%s: guarded %t, live %t", c.pod, IsGuarded(pod), IsLive(pod))
		}
	}
}

func TestCoversRoute(t *testing.T) {
	for _, c := range []struct {
		namespace, target, parents string
		want                       bool
	}{
		{"agents", `{kind: HTTPRoute, name: llm}`, `null`, true},
		{"agents", `{group: gateway.networking.k8s.io, kind: HTTPRoute, name: llm}`, `[]`, true},
		{"agents", `{group: example.com, kind: HTTPRoute, name: llm}`, `[]`, false},
		{"agents", `{kind: HTTPRoute, name: edge}`, `[{name: edge}]`, false},
		{"other", `{kind: HTTPRoute, name: llm}`, `[]`, false},
		{"agents", `{kind: Gateway, name: edge}`, `[{name: inner}, {name: edge}]`, true},
		{"agents", `{kind: Gateway, name: edge}`, `[{name: edge, namespace: agents, kind: Gateway}]`, true},
		{"agents", `{kind: Gateway, name: edge}`, `[{name: edge, namespace: other}]`, false},
		{"other", `{kind: Gateway, name: edge}`, `[{name: edge, namespace: other}]`, false},
		{"agents", `{kind: Gateway, name: edge}`, `[{name: edge, group: "", kind: Service}]`, false},
		{"agents", `{kind: Gateway, name: edge}`, `[7, {name: [edge]}]`, false},
	} {
		route := decode[unstructured.Unstructured](t, `{kind: HTTPRoute, metadata: {name: llm, namespace: agents}, spec: {parentRefs: `+c.parents+`}}`)
		if got := CoversRoute(c.namespace, *decode[[]v1alpha1.TargetRef](t, `[`+c.target+`]`), route); got != c.want {
			t.Errorf("%s in %s, parents %s: got %t", c.target, c.namespace, c.parents, got)
		}
	}
}

func TestRefusal(t *testing.T) {
	const routed = `targetRefs: [{kind: HTTPRoute, name: llm}]`
	for _, c := range []struct {
		namespace, spec string
		allowRego       bool
		want            string
	}{
		{"agents", `rego: package shield`, false, ""},
		{"agents", routed, false, ""},
		{"agents", routed + "\nrego: package shield", false, "shared filter"},
		{"agents", routed + "\nrego: package shield", true, ""},
		{"istio-system", `{}`, true, "root namespace"},
		{"agents", `plan: {endpoint: planner}`, true, "spec.plan.endpoint"},
		{"", `plan: {endpoint: planner}`, true, "spec.plan.endpoint"},
	} {
		got := Refusal(&config.Config{IstioRootNamespace: "istio-system", AllowTenantRego: c.allowRego}, c.namespace, decode[v1alpha1.ShieldPolicySpec](t, c.spec))
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%q in %s: got %q, want %q", c.spec, c.namespace, got, c.want)
		}
	}
}
