package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

func ofKind(kind, spec string) string {
	return "apiVersion: shieldmesh.io/v1alpha1\nkind: " + kind + "\nmetadata: {name: a, namespace: stray}\nstatus: {observedGeneration: 1}\nspec: " + spec + "\n"
}

func TestManifestsOfAClusterLoad(t *testing.T) {
	set, err := loadText(strings.Join([]string{
		ofKind("ShieldPolicy", "{targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: llm}]}"),
		ofKind("ClusterShieldPolicy", "{namespaceSelector: {matchLabels: {a: b}}, requireInjection: true, mode: Audit, istio: {contexts: [Inbound], ports: [80]}}"),
		ofKind("MCPServerPin", "{url: 'http://a/mcp', poll: {interval: 1m30s, headersSecret: token}}"),
		ofKind("ClusterMCPServerPin", "{url: 'http://a/mcp', poll: {}}"),
	}, "---\n"))
	must(t, err)
	p, pin := set.Policies[1], set.Pins[1].Object
	got := fmt.Sprintln(p.Object.Kind, p.Object.Spec.Mode, p.NamespaceSelector.MatchLabels, pin.Kind, set.Pins[0].Object.Spec.Poll.Interval.Duration)
	if got != "ClusterShieldPolicy Audit map[a:b] ClusterMCPServerPin 1m30s\n" || p.Object.Namespace+pin.Namespace != "" {
		t.Errorf("got %s in the namespaces %q and %q", got, p.Object.Namespace, pin.Namespace)
	}
}

func TestErrorsInTheOperatorsFields(t *testing.T) {
	const route = "targetRefs: [{kind: HTTPRoute, name: a}]"
	for _, c := range [][3]string{
		{"ShieldPolicy", route + ", selector: {}", "cannot be set with selector"},
		{"ShieldPolicy", route + ", istio: {ports: [80]}", "cannot be set with targetRefs"},
		{"ShieldPolicy", "targetRefs: [{kind: Service, name: a}]", "spec.targetRefs[0].kind"},
		{"ShieldPolicy", "targetRefs: [{kind: Gateway, name: other/a}]", "spec.targetRefs[0].name"},
		{"ShieldPolicy", "targetRefs: [{group: apps, kind: Gateway, name: a}]", "spec.targetRefs[0].group"},
		{"ShieldPolicy", "istio: {contexts: [outbound]}", "not one of Outbound"},
		{"ShieldPolicy", "istio: {ports: [65536]}", "not between 1 and 65535"},
		{"ShieldPolicy", "namespaceSelector: {}", "unknown field"},
		{"ClusterShieldPolicy", route, "cannot be set on a ClusterShieldPolicy"},
		{"ClusterShieldPolicy", "namespaceSelector: {matchLabels: {a: b c}}", "spec.namespaceSelector.matchLabels[a]"},
		{"MCPServerPin", "url: 'http://a', poll: {interval: 9s}", "at least 10s"},
		{"MCPServerPin", "url: 'http://a', poll: {interval: 60}", "must be a duration"},
		{"MCPServerPin", "url: 'http://a', poll: {headersSecret: other/a}", "spec.poll.headersSecret"},
		{"ClusterMCPServerPin", "url: 'http://a', poll: {headersSecret: a}", "no namespace to take a Secret from"},
	} {
		checkError(t, ofKind(c[0], "{"+c[1]+"}"), 5, c[2])
	}
}

func TestChecksNameTheField(t *testing.T) {
	var badKind v1alpha1.ShieldPolicySpec
	badKind.Detectors.PII.Kinds = []string{"no_such_kind"}
	badRego := CheckPolicy(&v1alpha1.ShieldPolicySpec{Rego: "package shield\n\nblock contains {\"reason\": \"x\"} if input.modl"})
	withSecret := &v1alpha1.MCPServerPinSpec{URL: "http://a", Poll: &v1alpha1.Poll{HeadersSecret: "a"}}
	withRoute := v1alpha1.ShieldPolicySpec{TargetRefs: []v1alpha1.TargetRef{{Kind: "Gateway", Name: "a"}}}
	for want, faults := range map[string][]Fault{
		"":                        append(CheckPolicy(&withRoute), CheckPin(withSecret)...),
		"spec.detectors.pii":      CheckPolicy(&badKind),
		"spec.rego":               badRego,
		"spec.targetRefs":         CheckClusterPolicy(&v1alpha1.ClusterShieldPolicySpec{ShieldPolicySpec: withRoute}),
		"spec.url":                CheckPin(new(v1alpha1.MCPServerPinSpec)),
		"spec.poll.headersSecret": CheckClusterPin(withSecret),
	} {
		var got string
		for _, f := range faults {
			got += f.Path
		}
		if got != want {
			t.Fatalf("got %v, want a fault in %q", faults, want)
		}
	}
	if fault, ok := errors.AsType[*policy.RegoError](badRego[0]); !ok || fault.Line != 3 {
		t.Errorf("got %v, want line 3", badRego)
	}
}

func TestRevisionIgnoresDefaults(t *testing.T) {
	bare := Revision(new(v1alpha1.ShieldPolicySpec))
	filled := Revision(&v1alpha1.ShieldPolicySpec{Mode: "Enforce", FailurePolicy: "Fail", Streaming: "Incremental"})
	if audit := Revision(&v1alpha1.ShieldPolicySpec{Mode: "Audit"}); bare != filled || bare == audit {
		t.Errorf("bare %s, filled %s, audit %s", bare, filled, audit)
	}
}

func BenchmarkCheckPolicyWithoutRego(b *testing.B) {
	for b.Loop() {
		CheckPolicy(new(v1alpha1.ShieldPolicySpec))
	}
}
