package mesh

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

func parseSpecs(t *testing.T, texts ...string) (specs []*v1alpha1.ShieldPolicySpec) {
	t.Helper()
	for _, text := range texts {
		spec := &v1alpha1.ShieldPolicySpec{}
		if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), spec); err != nil {
			t.Fatal(err)
		}
		specs = append(specs, spec)
	}
	return specs
}

func build(t *testing.T, namespace string, specs []*v1alpha1.ShieldPolicySpec) (objects []*unstructured.Unstructured) {
	t.Helper()
	for _, patch := range PlanIstio(namespace, specs) {
		object, err := patch.EnvoyFilter()
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	return objects
}

func dig(value any, keys ...string) any {
	for _, key := range keys {
		object, _ := value.(fields)
		value = object[key]
	}
	return value
}

func TestPlanIstio(t *testing.T) {
	const a = "selector: {matchLabels: {app: a}}"
	for name, c := range map[string]struct{ policies, want []string }{
		"default":       {[]string{""}, []string{" [{Outbound 0}] [0]"}},
		"routes":        {[]string{"targetRefs: [{kind: HTTPRoute, name: r}]"}, nil},
		"same selector": {[]string{a + ", istio: {ports: [81]}", a + ", istio: {ports: [80, 81]}"}, []string{"app=a [{Outbound 80} {Outbound 81}] [0 1]"}},
		"baseline":      {[]string{a + ", mode: Audit, istio: {ports: [80]}", ""}, []string{" [{Outbound 0}] [0 1]"}},
		"audit baseline": {
			[]string{a + ", istio: {ports: [80]}", "mode: Audit"},
			[]string{" audit [{Outbound 0}] [1]", "app=a [{Outbound 80}] [0]"},
		},
		"in": {
			[]string{"selector: {matchExpressions: [{key: app, operator: In, values: [b, a]}]}", a},
			[]string{"app=a [{Outbound 0}] [0 1]", "app=b [{Outbound 0}] [0]"},
		},
		"too many values": {
			[]string{"selector: {matchExpressions: [{key: app, operator: In, values: [a,b,c,d,e,f,g,h,i,j,k,l,m,o,p,q,r]}]}"},
			[]string{" [{Outbound 0}] [0]"},
		},
		"most ports":    {[]string{"istio: {ports: [1,2,3,4,5,6,7,8]}"}, []string{" [{Outbound 1} {Outbound 2} {Outbound 3} {Outbound 4} {Outbound 5} {Outbound 6} {Outbound 7} {Outbound 8}] [0]"}},
		"many ports":    {[]string{a + ", istio: {ports: [1,2,3,4,5,6,7,8,9]}"}, []string{"app=a [{Outbound 0}] [0]"}},
		"many together": {[]string{"istio: {ports: [1,2,3,4,5,6,7,8]}", "istio: {contexts: [Inbound, Outbound], ports: [9]}"}, []string{" [{Inbound 9} {Outbound 0}] [0 1]"}},
		"not in":        {[]string{"selector: {matchLabels: {app: a}, matchExpressions: [{key: t, operator: NotIn, values: [x]}]}"}, []string{"app=a [{Outbound 0}] [0]"}},
		"contradiction": {[]string{"selector: {matchLabels: {app: a}, matchExpressions: [{key: app, operator: In, values: [b]}]}"}, nil},
		"not injected":  {[]string{`selector: {matchLabels: {shieldmesh.io/injected: "false"}}`}, nil},
		"free text":     {[]string{`selector: {matchLabels: {app: "a,b=c\n*"}}`}, []string{" [{Outbound 0}] [0]"}},
		"waypoint":      {[]string{"selector: {matchLabels: {" + GatewayNameLabel + ": w}}, istio: {contexts: [Waypoint]}"}, []string{"w [{Waypoint 0}] [0]"}},
		"which one":     {[]string{a + ", istio: {contexts: [Waypoint, Inbound]}"}, []string{"app=a [{Inbound 0}] [0]"}},
	} {
		var got []string
		for _, p := range PlanIstio("team", parseSpecs(t, c.policies...)) {
			got = append(got, fmt.Sprint(p.selector, p.Waypoint, map[bool]string{true: " audit"}[p.audit], " ", p.places, p.Policies))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTooManyPlacesDropTheSelectors(t *testing.T) {
	var texts []string
	for i := range maxPlaces + 1 {
		texts = append(texts, fmt.Sprintf("selector: {matchLabels: {app: a%d}}", i))
	}
	specs := parseSpecs(t, texts...)
	if plan := PlanIstio("team", specs[:maxPlaces]); len(plan) != maxPlaces {
		t.Errorf("at the limit there are %d patches, want %d", len(plan), maxPlaces)
	}
	if plan := PlanIstio("team", specs); len(plan) != 1 || plan[0].selector != "" || len(plan[0].Policies) != len(specs) {
		t.Errorf("past the limit there are %d patches, want one for all pods and policies", len(plan))
	}
}

// chain applies EnvoyFilters as Istio documents: by priority, and each one's patches in
// order. It returns the modes of our filters on one listener of one pod.
func chain(objects []*unstructured.Unstructured, pod labels.Set, context string, port int64) (modes []v1alpha1.Mode) {
	priority := func(o *unstructured.Unstructured) int { return int(dig(o.Object, "spec", "priority").(int64)) }
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return priority(a) - priority(b) })
	for _, object := range objects {
		selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "workloadSelector", "labels")
		if !labels.SelectorFromSet(selector).Matches(pod) {
			continue
		}
		for _, patch := range dig(object.Object, "spec", "configPatches").(list) {
			if only := dig(patch, "match", "listener", "portNumber"); dig(patch, "match", "context") != context || only != nil && only != port {
				continue
			}
			switch dig(patch, "patch", "operation") {
			case "REMOVE":
				modes = nil
			case "INSERT_BEFORE":
				observes := dig(patch, "patch", "value", "typed_config", "observability_mode") != nil
				modes = append(modes, map[bool]v1alpha1.Mode{true: v1alpha1.ModeAudit, false: v1alpha1.ModeEnforce}[observes])
			}
		}
	}
	return modes
}

// A listener has the filter once if a policy selects it, enforcing if one of those
// enforces, and otherwise not at all.
func TestOverlappingPoliciesGiveOneFilter(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	for range 100 {
		var texts []string
		for range 1 + rng.IntN(5) {
			texts = append(texts, fmt.Sprintf("mode: %s, istio: {contexts: [%s], ports: [%s]}, selector: {matchLabels: {%s}, matchExpressions: [%s]}",
				pick("Audit", "Enforce"), pick("Outbound", "Inbound", "Inbound, Outbound"), pick("", "80", "80, 81"),
				pick("", "app: a", "app: b", "tier: x", "app: a, tier: x"), pick("", "", "{key: app, operator: In, values: [a, c]}")))
		}
		specs := parseSpecs(t, texts...)
		inRoot := rng.IntN(len(specs))
		objects := slices.Concat(build(t, "istio-system", specs[:inRoot]), build(t, "team", specs[inRoot:]))
		for range 40 {
			pod := labels.Set{"app": pick("a", "b", "c"), "tier": pick("x", "y"), v1alpha1.InjectedLabel: pick("true", "true", "")}
			context, port := v1alpha1.IstioContext(pick("Outbound", "Inbound")), 80+rng.Int32N(3)
			var want []v1alpha1.Mode
			for _, spec := range specs {
				selector, _ := metav1.LabelSelectorAsSelector(spec.Selector)
				if pod[v1alpha1.InjectedLabel] != "" && selector.Matches(pod) && slices.Contains(spec.Istio.Contexts, context) &&
					(len(spec.Istio.Ports) == 0 || slices.Contains(spec.Istio.Ports, port)) && !slices.Contains(want, v1alpha1.ModeEnforce) {
					want = []v1alpha1.Mode{spec.Mode}
				}
			}
			if got := chain(objects, pod, patchContexts[context], int64(port)); !slices.Equal(got, want) {
				t.Fatalf("%v, %s on %d has %v, want %v, with\n%s", pod, context, port, got, want, strings.Join(texts, "\n"))
			}
		}
	}
}
