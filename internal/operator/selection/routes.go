package selection

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

const (
	gatewayGroup = "gateway.networking.k8s.io"
	gatewayKind  = "Gateway"
)

// HTTPRoute is the kind of the routes that policies cover.
var HTTPRoute = schema.GroupVersionKind{Group: gatewayGroup, Version: "v1", Kind: "HTTPRoute"}

// CoversRoute reports whether a policy's targetRefs name an HTTPRoute, or a Gateway
// that is its parent. The policy, the route and the Gateway must share a namespace.
func CoversRoute(namespace string, targets []v1alpha1.TargetRef, route *unstructured.Unstructured) bool {
	if route.GetNamespace() != namespace {
		return false
	}
	return slices.ContainsFunc(targets, func(target v1alpha1.TargetRef) bool {
		if target.Group != "" && target.Group != gatewayGroup {
			return false
		}
		return target.Kind == HTTPRoute.Kind && target.Name == route.GetName() ||
			target.Kind == gatewayKind && hasParent(route, target.Name)
	})
}

func hasParent(route *unstructured.Unstructured, gateway string) bool {
	field, _, _ := unstructured.NestedFieldNoCopy(route.Object, "spec", "parentRefs")
	parents, _ := field.([]any)
	return slices.ContainsFunc(parents, func(item any) bool {
		parent, _ := item.(map[string]any)
		isOrDefaultsTo := func(key, want string) bool { return parent[key] == nil || parent[key] == want }
		return parent["name"] == gateway && isOrDefaultsTo("group", gatewayGroup) &&
			isOrDefaultsTo("kind", gatewayKind) && isOrDefaultsTo("namespace", route.GetNamespace())
	})
}
