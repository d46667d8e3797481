package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The cluster-scoped kinds.
const (
	ClusterShieldPolicyKind = "ClusterShieldPolicy"
	ClusterMCPServerPinKind = "ClusterMCPServerPin"
)

// ClusterShieldPolicy is a baseline for many namespaces. It is evaluated beside
// their own policies, so they can only tighten it.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
type ClusterShieldPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ClusterShieldPolicySpec `json:"spec,omitempty"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// ClusterShieldPolicySpec is a policy, with the namespaces that it covers. It
// cannot have targetRefs: it covers every guarded route of those namespaces.
type ClusterShieldPolicySpec struct {
	ShieldPolicySpec `json:",inline"`

	// NamespaceSelector picks namespaces by their labels. Without it, every
	// namespace is selected.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// RequireInjection puts the filter into every new pod of those namespaces,
	// whatever its labels, and refuses pods while that cannot be done. System
	// namespaces and the operator's own are exempt.
	// +optional
	RequireInjection bool `json:"requireInjection,omitempty"`
}

// ClusterShieldPolicyList is a list of ClusterShieldPolicy.
// +kubebuilder:object:root=true
type ClusterShieldPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterShieldPolicy `json:"items"`
}

// ClusterMCPServerPin is an MCPServerPin for every namespace. Where a namespace
// pins the same server, a definition needs the approval of both.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
type ClusterMCPServerPin struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MCPServerPinSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PinStatus `json:"status,omitzero"`
}

// ClusterMCPServerPinList is a list of ClusterMCPServerPin.
// +kubebuilder:object:root=true
type ClusterMCPServerPinList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterMCPServerPin `json:"items"`
}
