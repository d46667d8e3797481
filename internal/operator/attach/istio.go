package attach

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/internal/mesh"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// maxWaypointFilters bounds a namespace's EnvoyFilters for waypoints, which cannot be merged.
const maxWaypointFilters = 16

func (r *reconciler) planIstio(ctx context.Context, p *pass) error {
	policies := slices.DeleteFunc(slices.Concat(p.clusterPolicies, p.policies), func(policy *policy) bool {
		return len(policy.spec.TargetRefs) > 0 || policy.refusal != ""
	})
	if !r.watcher.installed[mesh.EnvoyFilterKind] {
		note(policies, noMeshReason, "Istio's EnvoyFilter CRD is not installed, so no proxy has been told to use the sidecars")
		return nil
	}
	for _, policy := range policies {
		if err := mesh.CheckIstio(policy.spec); err != nil {
			policy.note(noWaypointReason, err.Error())
		}
	}
	previous := r.built
	r.built = map[string]*unstructured.Unstructured{}
	for namespace, policies := range r.byNamespace(p, policies) {
		waypoints := 0
		for _, patch := range mesh.PlanIstio(namespace, specsOf(policies)) {
			var relying []*policy
			for _, i := range patch.Policies {
				relying = append(relying, policies[i])
			}
			if ok, err := r.selectsOnlyInjected(ctx, patch); err != nil {
				return err
			} else if !ok {
				note(relying, noWaypointReason, fmt.Sprintf("the waypoint %s/%s has no pods, or some without the sidecar", namespace, patch.Waypoint))
				continue
			}
			if patch.Waypoint != "" {
				if waypoints++; waypoints > maxWaypointFilters {
					note(relying, noWaypointReason, fmt.Sprintf("the namespace %s needs more than %d EnvoyFilters for waypoints", namespace, maxWaypointFilters))
					continue
				}
			}
			key := patch.Key()
			object := previous[key]
			if object == nil {
				var err error
				if object, err = patch.EnvoyFilter(); err != nil {
					note(relying, refusedReason, err.Error())
					continue
				}
			}
			r.built[key] = object
			p.want(object, relying)
		}
	}
	return nil
}

// byNamespace says where each policy's EnvoyFilters go. One in Istio's root namespace
// affects the whole mesh, so that has only the policies that are for every namespace.
func (r *reconciler) byNamespace(p *pass, policies []*policy) map[string][]*policy {
	root, placed := r.cfg.IstioRootNamespace, map[string][]*policy{}
	for _, policy := range policies {
		switch namespace := policy.GetNamespace(); {
		case isActive(p.namespaces[namespace]):
			placed[namespace] = append(placed[namespace], policy)
		case policy.everywhere && isActive(p.namespaces[root]) && !mesh.UsesWaypoint(policy.spec):
			placed[root] = append(placed[root], policy)
		case namespace == "":
			for name, namespace := range p.namespaces {
				if name != root && isActive(namespace) && policy.scope.HasNamespace(namespace) {
					placed[name] = append(placed[name], policy)
				}
			}
		}
	}
	return placed
}

// selectsOnlyInjected looks at a waypoint's pods, which Istio cannot select by label.
func (r *reconciler) selectsOnlyInjected(ctx context.Context, patch mesh.Patch) (bool, error) {
	if patch.Waypoint == "" {
		return true, nil
	}
	var pods corev1.PodList
	if err := r.client.List(ctx, &pods, client.InNamespace(patch.Namespace), client.MatchingLabels{mesh.GatewayNameLabel: patch.Waypoint}); err != nil {
		return false, err
	}
	unguarded := func(pod corev1.Pod) bool { return selection.IsLive(&pod) && !selection.IsGuarded(&pod) }
	return len(pods.Items) > 0 && !slices.ContainsFunc(pods.Items, unguarded), nil
}
