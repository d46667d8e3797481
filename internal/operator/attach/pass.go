package attach

import (
	"context"
	"errors"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/mesh"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// pass is what one reconciliation has read, and what it wants.
type pass struct {
	// owner is nil while the operator is not installed.
	owner           *metav1.OwnerReference
	namespaces      map[string]*corev1.Namespace
	policies        []*policy
	clusterPolicies []*policy
	routes          []unstructured.Unstructured
	existing        map[key]*unstructured.Unstructured

	wanted []*wanted
}

type key struct{ kind, namespace, name string }

func keyOf(object *unstructured.Unstructured) key {
	return key{object.GetKind(), object.GetNamespace(), object.GetName()}
}

func (k key) String() string { return k.kind + " " + k.namespace + "/" + k.name }

// wanted is an object, and the policies that rely on it.
type wanted struct {
	object   *unstructured.Unstructured
	policies []*policy
	err      error
}

func (p *pass) want(object *unstructured.Unstructured, policies []*policy) {
	p.wanted = append(p.wanted, &wanted{object: object, policies: policies})
}

func (r *reconciler) read(ctx context.Context) (*pass, error) {
	var (
		policies        v1alpha1.ShieldPolicyList
		clusterPolicies v1alpha1.ClusterShieldPolicyList
		namespaces      corev1.NamespaceList
		owner           registrationv1.MutatingWebhookConfiguration
	)
	if err := errors.Join(
		r.client.List(ctx, &policies, client.UnsafeDisableDeepCopy),
		r.client.List(ctx, &clusterPolicies, client.UnsafeDisableDeepCopy),
		r.client.List(ctx, &namespaces, client.UnsafeDisableDeepCopy),
		client.IgnoreNotFound(r.live.Get(ctx, client.ObjectKey{Name: r.cfg.Name}, &owner)),
	); err != nil {
		return nil, err
	}
	p := &pass{namespaces: map[string]*corev1.Namespace{}, existing: map[key]*unstructured.Unstructured{}}
	if owner.UID != "" && owner.DeletionTimestamp == nil {
		p.owner = &metav1.OwnerReference{APIVersion: registrationv1.SchemeGroupVersion.String(), Kind: ownerKind, Name: owner.Name, UID: owner.UID}
	}
	for i := range namespaces.Items {
		p.namespaces[namespaces.Items[i].Name] = &namespaces.Items[i]
	}
	for i := range policies.Items {
		policy := policyOf(&policies.Items[i])
		// Elsewhere, a refused policy's workloads stay attached: their filters keep its last good version.
		if namespace := policy.GetNamespace(); len(policy.spec.TargetRefs) > 0 || namespace == r.cfg.IstioRootNamespace {
			policy.refusal = selection.Refusal(r.cfg, namespace, policy.spec)
		}
		p.policies = append(p.policies, policy)
	}
	for i := range clusterPolicies.Items {
		policy := policyOf(&clusterPolicies.Items[i])
		policy.scope = selection.OfClusterPolicy(&clusterPolicies.Items[i])
		policy.everywhere = isEmpty(clusterPolicies.Items[i].Spec.NamespaceSelector)
		p.clusterPolicies = append(p.clusterPolicies, policy)
	}
	for _, kind := range []schema.GroupVersionKind{mesh.EnvoyFilterKind, mesh.ExtensionPolicyKind, mesh.ReferenceGrantKind} {
		objects, err := r.watcher.list(ctx, kind)
		if err != nil {
			return nil, err
		}
		for i := range objects {
			p.existing[keyOf(&objects[i])] = &objects[i]
		}
	}
	var err error
	p.routes, err = r.watcher.list(ctx, selection.HTTPRoute)
	return p, err
}

func isEmpty(selector *metav1.LabelSelector) bool {
	return selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

// baseline returns the cluster policies that reach into a namespace.
func (p *pass) baseline(namespace *corev1.Namespace) []*policy {
	return slices.DeleteFunc(slices.Clone(p.clusterPolicies), func(c *policy) bool { return !c.scope.HasNamespace(namespace) })
}

func specsOf(policies []*policy) []*v1alpha1.ShieldPolicySpec {
	specs := make([]*v1alpha1.ShieldPolicySpec, len(policies))
	for i, p := range policies {
		specs[i] = p.spec
	}
	return specs
}
