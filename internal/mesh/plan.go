package mesh

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

// GatewayNameLabel is on the pods of a Gateway, and so on those of a waypoint.
const GatewayNameLabel = "gateway.networking.k8s.io/gateway-name"

// Past each of these bounds a plan gets coarser: it attaches more, with smaller objects.
const (
	// maxAlternatives bounds the label sets into which a selector's In expressions expand.
	maxAlternatives = 16
	// maxPorts bounds the ports that one EnvoyFilter names in a context.
	maxPorts = 8
	// maxPlaces bounds the places of a namespace, each of which takes some kilobytes.
	maxPlaces = 256
)

// Patch is the plan of one EnvoyFilter.
type Patch struct {
	Target
	// Policies are the indexes of the policies that rely on it.
	Policies []int

	places []place
}

// Target is the proxies that an EnvoyFilter is for, and how they use the filter.
type Target struct {
	Namespace string
	// Waypoint, if set, is the name of the waypoint. Its pods may lack the sidecar.
	Waypoint string
	// selector is what injected pods must also match, as "key=value,key=value".
	selector string
	audit    bool
}

// place is where in a proxy the filter goes. Port 0 stands for every port.
type place struct {
	context v1alpha1.IstioContext
	port    int32
}

type need struct {
	Target
	place
}

// UsesWaypoint reports whether a policy is for a waypoint, which only an EnvoyFilter in
// its own namespace can reach.
func UsesWaypoint(spec *v1alpha1.ShieldPolicySpec) bool {
	return slices.Contains(spec.Istio.Contexts, v1alpha1.IstioWaypoint)
}

// CheckIstio says why PlanIstio would leave out some of what a policy asks for.
func CheckIstio(spec *v1alpha1.ShieldPolicySpec) error {
	unnamed := func(set labels.Set) bool { return set[GatewayNameLabel] == "" }
	if UsesWaypoint(spec) && slices.ContainsFunc(alternatives(spec.Selector), unnamed) {
		return errors.New("the context Waypoint needs the waypoint's name in spec.selector, as the label " + GatewayNameLabel)
	}
	return nil
}

// PlanIstio returns the EnvoyFilters for the policies of a namespace, in a stable order.
// Policies with the same selector and mode share one. What another policy already
// attaches, with that selector or with none, is not attached again.
func PlanIstio(namespace string, policies []*v1alpha1.ShieldPolicySpec) []Patch {
	needs := make([][]need, len(policies))
	for i, spec := range policies {
		needs[i] = needsOf(namespace, spec)
	}
	plan, places := merge(needs), 0
	for _, patch := range plan {
		places += len(patch.places)
	}
	if places <= maxPlaces {
		return plan
	}
	for _, own := range needs {
		for i := range own {
			own[i].selector = ""
		}
	}
	return merge(needs)
}

// merge takes the needs of each policy.
func merge(needs [][]need) []Patch {
	needed := map[need]bool{}
	for i := range needs {
		for _, n := range needs[i] {
			needed[n] = true
		}
	}
	patches := map[Target]Patch{}
	for i := range needs {
		for _, n := range needs[i] {
			n = n.widest(needed)
			patch := patches[n.Target]
			patches[n.Target] = Patch{Target: n.Target, Policies: append(patch.Policies, i), places: append(patch.places, n.place)}
		}
	}
	var plan []Patch
	for _, patch := range patches {
		slices.SortFunc(patch.places, func(a, b place) int { return cmp.Or(cmp.Compare(a.context, b.context), cmp.Compare(a.port, b.port)) })
		patch.places, patch.Policies = limitPorts(slices.Compact(patch.places)), slices.Compact(patch.Policies)
		plan = append(plan, patch)
	}
	slices.SortFunc(plan, func(a, b Patch) int {
		if order := cmp.Or(cmp.Compare(a.selector, b.selector), cmp.Compare(a.Waypoint, b.Waypoint)); order != 0 {
			return order
		}
		return cmp.Compare(a.priority(), b.priority())
	})
	return plan
}

// limitPorts takes sorted places, and gives every port to a context that has too many.
func limitPorts(places []place) []place {
	ports := map[v1alpha1.IstioContext]int{}
	for _, at := range places {
		ports[at.context]++
	}
	for i, at := range places {
		if ports[at.context] > maxPorts {
			places[i].port = 0
		}
	}
	return slices.Compact(places)
}

// widest returns the need that includes n and is included in no other.
func (n need) widest(needed map[need]bool) need {
	for _, audit := range []bool{false, n.audit} {
		for _, selector := range []string{"", n.selector} {
			for _, port := range []int32{0, n.port} {
				wider := n
				wider.audit, wider.selector, wider.port = audit, selector, port
				if needed[wider] {
					return wider
				}
			}
		}
	}
	return n
}

func needsOf(namespace string, spec *v1alpha1.ShieldPolicySpec) (needs []need) {
	if len(spec.TargetRefs) > 0 {
		return nil
	}
	contexts, ports := spec.Istio.Contexts, spec.Istio.Ports
	if len(contexts) == 0 {
		contexts = []v1alpha1.IstioContext{v1alpha1.IstioOutbound}
	}
	if len(ports) == 0 || len(ports) > maxPorts {
		ports = []int32{0}
	}
	for _, set := range alternatives(spec.Selector) {
		for _, context := range contexts {
			target := Target{Namespace: namespace, audit: spec.Mode == v1alpha1.ModeAudit}
			if context != v1alpha1.IstioWaypoint {
				target.selector = set.String()
			} else if target.Waypoint = set[GatewayNameLabel]; target.Waypoint == "" {
				continue
			}
			for _, port := range ports {
				needs = append(needs, need{target, place{context, port}})
			}
		}
	}
	return needs
}

// alternatives returns label sets such that every selected pod has all the labels of
// one. Istio can select only by equality, so what cannot be put that way is left to the
// sidecar, which passes the traffic that no policy selects. A selector that is not valid
// selects everything, as it does in delivery.
func alternatives(selector *metav1.LabelSelector) []labels.Set {
	if _, err := metav1.LabelSelectorAsSelector(selector); selector == nil || err != nil {
		return []labels.Set{{}}
	}
	sets := []labels.Set{labels.Merge(selector.MatchLabels, nil)}
	for _, expression := range selector.MatchExpressions {
		if expression.Operator != metav1.LabelSelectorOpIn {
			continue
		}
		var narrower []labels.Set
		for _, set := range sets {
			for _, value := range expression.Values {
				if has, ok := set[expression.Key]; !ok || has == value {
					narrower = append(narrower, labels.Merge(set, labels.Set{expression.Key: value}))
				}
			}
		}
		if len(narrower) <= maxAlternatives {
			sets = narrower
		}
	}
	for _, set := range sets {
		maps.DeleteFunc(set, func(key, value string) bool { return key == v1alpha1.InjectedLabel && value == "true" })
	}
	return slices.DeleteFunc(sets, func(set labels.Set) bool { return set.Has(v1alpha1.InjectedLabel) })
}
