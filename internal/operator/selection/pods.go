// Package selection says what a policy applies to. Its functions are pure, so that
// delivery, status, attachment and admission cannot disagree.
package selection

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

const (
	// SidecarName is that of the init container that runs the filter.
	SidecarName = "shieldmesh"
	// ProxyName is that of Istio's container, which may be an init container.
	ProxyName = "istio-proxy"
)

// Scope is a policy's selectors, parsed once. A selector that does not parse selects
// everything within the policy's reach, so that a broken policy is never silently dropped.
type Scope struct {
	namespace        string // Empty for a cluster policy.
	namespaces, pods labels.Selector
}

// OfPolicy returns the scope of a namespaced policy. One with targetRefs selects no pods.
func OfPolicy(p *v1alpha1.ShieldPolicy) Scope {
	scope := Scope{namespace: p.Namespace, namespaces: labels.Everything(), pods: parse(p.Spec.Selector)}
	if len(p.Spec.TargetRefs) > 0 {
		scope.pods = labels.Nothing()
	}
	return scope
}

// OfClusterPolicy returns the scope of a cluster policy.
func OfClusterPolicy(p *v1alpha1.ClusterShieldPolicy) Scope {
	return Scope{namespaces: parse(p.Spec.NamespaceSelector), pods: parse(p.Spec.Selector)}
}

// HasNamespace reports whether the policy reaches into a namespace.
func (s Scope) HasNamespace(namespace *corev1.Namespace) bool {
	if s.namespace != "" {
		return s.namespace == namespace.Name
	}
	return s.namespaces.Matches(labels.Set(namespace.Labels))
}

// HasPod reports whether the policy selects a pod of the given namespace.
func (s Scope) HasPod(namespace *corev1.Namespace, pod *corev1.Pod) bool {
	return s.HasNamespace(namespace) && s.pods.Matches(labels.Set(pod.Labels))
}

func parse(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if selector == nil || err != nil {
		return labels.Everything()
	}
	return parsed
}

// IsGuarded reports whether a pod has the sidecar. Its labels prove nothing.
func IsGuarded(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == SidecarName })
}

// HasProxy reports whether a pod has Istio's proxy, which is what calls the sidecar.
func HasProxy(pod *corev1.Pod) bool {
	isProxy := func(c corev1.Container) bool { return c.Name == ProxyName }
	return slices.ContainsFunc(pod.Spec.Containers, isProxy) || slices.ContainsFunc(pod.Spec.InitContainers, isProxy)
}

// IsLive reports whether a pod has neither finished nor been told to.
func IsLive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}
