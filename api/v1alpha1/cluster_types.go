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
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=cshp,categories=shieldmesh
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Unguarded",type=integer,JSONPath=`.status.unguardedPods`
// +kubebuilder:printcolumn:name="Attached",type=string,JSONPath=`.status.conditions[?(@.type=="Attached")].status`,priority=1
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterShieldPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the policy, with the namespaces that it covers.
	// +kubebuilder:default={}
	// +optional
	Spec ClusterShieldPolicySpec `json:"spec,omitempty"`

	// Status is written by the operator.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// ClusterShieldPolicySpec is a policy, with the namespaces that it covers. It
// cannot have targetRefs: it covers every guarded route of those namespaces.
// +kubebuilder:validation:XValidation:rule="!has(self.targetRefs) || size(self.targetRefs) == 0",message="cannot be set on a ClusterShieldPolicy, which covers every guarded route of its namespaces",fieldPath=".targetRefs"
// +kubebuilder:validation:XValidation:rule="!has(self.requireInjection) || !self.requireInjection || has(self.namespaceSelector) && (has(self.namespaceSelector.matchLabels) && size(self.namespaceSelector.matchLabels) > 0 || has(self.namespaceSelector.matchExpressions) && size(self.namespaceSelector.matchExpressions) > 0)",message="needs a namespaceSelector that is not empty, or the pods of the cluster's network and storage would be refused",fieldPath=".requireInjection"
type ClusterShieldPolicySpec struct {
	ShieldPolicySpec `json:",inline"`

	// NamespaceSelector picks namespaces by their labels. Without it, every
	// namespace is selected.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// RequireInjection puts the filter into every new pod of those namespaces,
	// whatever its labels, and refuses pods while that cannot be done. It needs a
	// namespaceSelector. Kubernetes' namespaces, Istio's and the operator's are exempt.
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
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=cpin,categories=shieldmesh
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Drifted",type=string,JSONPath=`.status.conditions[?(@.type=="Drifted")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterMCPServerPin struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec identifies the server and its approved definitions.
	Spec MCPServerPinSpec `json:"spec"`

	// Status is written by the operator.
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
