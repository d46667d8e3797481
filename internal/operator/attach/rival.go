package attach

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shieldmesh/shieldmesh/internal/mesh"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// rival is an EnvoyExtensionPolicy of someone else's. Envoy Gateway gives a route only
// one: the most specific, and of those the oldest.
type rival struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		TargetRef       reference   `json:"targetRef"`
		TargetRefs      []reference `json:"targetRefs"`
		TargetSelectors []struct {
			metav1.LabelSelector `json:",inline"`
			Kind                 string `json:"kind"`
		} `json:"targetSelectors"`
		ExtProc []struct{} `json:"extProc"`
	} `json:"spec"`
}

type reference struct {
	Kind        string `json:"kind"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName"`
}

func (r *reconciler) rivals(p *pass) (rivals []rival) {
	for key, object := range p.existing {
		var other rival
		if key.kind == mesh.ExtensionPolicyKind.Kind && !r.isOurs(object) &&
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &other) == nil {
			other.Spec.TargetRefs = append(other.Spec.TargetRefs, other.Spec.TargetRef)
			rivals = append(rivals, other)
		}
	}
	return rivals
}

// report tells a route's policies what the rival does to ours, which may not exist yet.
func (r *rival) report(route, ours *unstructured.Unstructured, policies []*policy) {
	if ours != nil && ours.GetUID() == r.Metadata.UID {
		return // Someone else has applied an object of our name, which write compares with ours.
	}
	tell := func(why reason, format string) {
		note(policies, why, fmt.Sprintf(format, "EnvoyExtensionPolicy "+r.Metadata.Namespace+"/"+r.Metadata.Name, route.GetName()))
	}
	whole, rule := r.targets(route)
	switch {
	case rule:
		tell(conflictReason, "%s targets a rule of the HTTPRoute %s, which therefore skips the filter")
	case whole && (ours == nil || !r.Metadata.CreationTimestamp.After(ours.GetCreationTimestamp().Time)):
		tell(conflictReason, "%s was on the HTTPRoute %s first, so Envoy Gateway ignores ours")
	case whole:
		tell(replacesReason, "%s has no effect on the HTTPRoute %s, where ours was first")
	}
}

// wouldDisplace reports whether ours would take the place of a Gateway's extProc on a
// route, and tells the policies. Their author may have no right to turn that processor off.
func wouldDisplace(rivals []rival, route *unstructured.Unstructured, policies []*policy) (would bool) {
	for i := range rivals {
		if r := &rivals[i]; len(r.Spec.ExtProc) > 0 && r.mayTargetParent(route) {
			would = true
			note(policies, conflictReason, fmt.Sprintf("the HTTPRoute %s is not attached, because it would lose the extProc of its Gateway's EnvoyExtensionPolicy %s/%s",
				route.GetName(), r.Metadata.Namespace, r.Metadata.Name))
		}
	}
	return would
}

// targets reports whether the rival is on the whole of a route, and whether on one of its rules.
func (r *rival) targets(route *unstructured.Unstructured) (whole, rule bool) {
	if r.Metadata.Namespace != route.GetNamespace() {
		return false, false
	}
	for _, target := range r.Spec.TargetRefs {
		if target.Kind == selection.HTTPRoute.Kind && target.Name == route.GetName() {
			whole, rule = whole || target.SectionName == "", rule || target.SectionName != ""
		}
	}
	for _, target := range r.Spec.TargetSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&target.LabelSelector)
		whole = whole || err == nil && target.Kind == selection.HTTPRoute.Kind && selector.Matches(labels.Set(route.GetLabels()))
	}
	return whole, rule
}

// mayTargetParent takes any selector of Gateways to match, since we do not read those.
func (r *rival) mayTargetParent(route *unstructured.Unstructured) bool {
	field, _, _ := unstructured.NestedFieldNoCopy(route.Object, "spec", "parentRefs")
	parents, _ := field.([]any)
	return slices.ContainsFunc(parents, func(item any) bool {
		parent, _ := item.(map[string]any)
		if namespace, _ := parent["namespace"].(string); cmp.Or(namespace, route.GetNamespace()) != r.Metadata.Namespace {
			return false
		}
		for _, target := range r.Spec.TargetSelectors {
			if target.Kind == parent["kind"] {
				return true
			}
		}
		return slices.ContainsFunc(r.Spec.TargetRefs, func(target reference) bool { return target.Kind == parent["kind"] && target.Name == parent["name"] })
	})
}
