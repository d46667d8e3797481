// Package config holds the administrator's settings, which every part of the
// operator shares.
package config

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
)

// Config is set by the operator's flags, and those by the chart's values.
type Config struct {
	// Namespace is the operator's own, and Name that of its Service, its
	// ServiceAccount and its webhook configurations, and the prefix of its other objects.
	Namespace, Name string
	// PodIP is where the other replicas reach this one.
	PodIP string
	// BundleAddress is where this replica serves filters, and BundleURL is where
	// filters reach the operator.
	BundleAddress, BundleURL string

	// FilterImage is the image of the sidecar.
	FilterImage      string
	FilterPullPolicy corev1.PullPolicy
	FilterResources  corev1.ResourceRequirements
	// FilterOTel holds the sidecar's OTEL_* variables.
	FilterOTel []corev1.EnvVar
	// Endpoints are the models that policies may name.
	Endpoints []endpoint.Spec

	// SharedFilter is the name of the Service and the ServiceAccount of the filters
	// that gateways share, in Namespace. It is empty if there are none.
	SharedFilter string
	// AllowTenantRego lets shared filters run the Rego of namespaced policies.
	AllowTenantRego bool

	// IstioRootNamespace is where an EnvoyFilter would affect the whole mesh.
	IstioRootNamespace string
	// ExemptNamespaces, beside Kubernetes' own, Istio's and the operator's, are
	// never required to have the filter.
	ExemptNamespaces []string
	// PollHosts are the hosts that pins may have the operator poll, and
	// PollNetworks the private networks that those may resolve to.
	PollHosts    []string
	PollNetworks []netip.Prefix
}

// Exempt returns the namespaces whose pods must be admitted whatever happens.
func (c *Config) Exempt() []string {
	return append([]string{"kube-system", "kube-public", "kube-node-lease", c.Namespace, c.IstioRootNamespace}, c.ExemptNamespaces...)
}

// IsExempt reports whether a namespace is one of them.
func (c *Config) IsExempt(namespace string) bool { return slices.Contains(c.Exempt(), namespace) }
