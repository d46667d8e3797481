package attach

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shieldmesh/shieldmesh/internal/mesh"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

func (r *reconciler) planGateway(p *pass) {
	byNamespace := map[string][]*policy{}
	for _, policy := range p.policies {
		switch namespace := policy.GetNamespace(); {
		case len(policy.spec.TargetRefs) == 0:
		case !r.watcher.installed[mesh.ExtensionPolicyKind] || !r.watcher.installed[mesh.ReferenceGrantKind]:
			policy.note(noMeshReason, "the CRDs of Envoy Gateway and the Gateway API are not installed")
		case r.cfg.SharedFilter == "":
			policy.note(noSharedFilterReason, "routes need the shared filter, which the administrator has not enabled")
		case isActive(p.namespaces[namespace]):
			byNamespace[namespace] = append(byNamespace[namespace], policy)
		}
	}
	routes := map[string][]*unstructured.Unstructured{}
	for i := range p.routes {
		namespace := p.routes[i].GetNamespace()
		routes[namespace] = append(routes[namespace], &p.routes[i])
	}
	rivals := r.rivals(p)
	for namespace, policies := range byNamespace {
		for _, policy := range policies {
			policy.checkTargets(routes[namespace])
		}
		r.planRoutes(p, namespace, policies, routes[namespace], rivals)
	}
}

func (r *reconciler) planRoutes(p *pass, namespace string, policies []*policy, routes []*unstructured.Unstructured, rivals []rival) {
	shared := mesh.SharedFilter{Namespace: r.cfg.Namespace, Name: r.cfg.SharedFilter}
	baseline := p.baseline(p.namespaces[namespace])
	var attached []*policy
	for _, route := range routes {
		covering := slices.DeleteFunc(slices.Clone(policies), func(policy *policy) bool {
			return !selection.CoversRoute(namespace, policy.spec.TargetRefs, route)
		})
		if len(covering) == 0 || wouldDisplace(rivals, route, covering) {
			continue
		}
		object := shared.ExtensionPolicy(namespace, route.GetName(), mesh.OnlyAudit(specsOf(slices.Concat(covering, baseline))))
		ours := p.existing[keyOf(object)]
		// A refused policy attaches nothing new. It detaches nothing either: filters keep its last good version.
		if ours == nil && !slices.ContainsFunc(covering, func(policy *policy) bool { return policy.refusal == "" }) {
			continue
		}
		p.want(object, covering)
		attached = append(attached, covering...)
		if ours != nil && hasSpecOf(ours, object) {
			noteRejection(ours, covering)
		}
		for i := range rivals {
			rivals[i].report(route, ours, covering)
		}
	}
	if len(attached) > 0 {
		p.want(shared.ReferenceGrant(namespace), attached)
	}
}

// noteRejection passes on Envoy Gateway's refusal of this generation of an extension policy.
func noteRejection(object *unstructured.Unstructured, policies []*policy) {
	var status struct {
		Ancestors []struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"ancestors"`
	}
	fields, _ := object.Object["status"].(map[string]any)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) != nil {
		return
	}
	for _, ancestor := range status.Ancestors {
		accepted := meta.FindStatusCondition(ancestor.Conditions, "Accepted")
		if accepted != nil && accepted.Status == metav1.ConditionFalse && accepted.ObservedGeneration == object.GetGeneration() {
			note(policies, rejectedReason, fmt.Sprintf("Envoy Gateway has rejected %s: %s", keyOf(object), accepted.Message))
		}
	}
}

func (p *policy) checkTargets(routes []*unstructured.Unstructured) {
	for i, target := range p.spec.TargetRefs {
		matches := func(route *unstructured.Unstructured) bool {
			return selection.CoversRoute(p.GetNamespace(), p.spec.TargetRefs[i:i+1], route)
		}
		if !slices.ContainsFunc(routes, matches) {
			p.note(noSuchRouteReason, fmt.Sprintf("the target %s %q matches no HTTPRoute in this namespace", target.Kind, target.Name))
		}
	}
}
