package v1alpha1

// Exception allows some findings of its own policy for a time. It has no effect on
// any other policy, so a namespace cannot except the cluster's baseline.
type Exception struct {
	// Name identifies the exception in decisions. The default is its place, as "exceptions[0]".
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Name string `json:"name,omitempty"`

	// Match picks the findings.
	Match ExceptionMatch `json:"match"`

	// Reason tells the next reader why these findings are harmless.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason"`

	// Expires is when the exception ends: a time in RFC 3339, or a date, which
	// stands for the start of that day in UTC.
	// +kubebuilder:validation:Pattern=`^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))?$`
	// +kubebuilder:validation:MaxLength=64
	Expires string `json:"expires"`
}

// ExceptionMatch picks the findings that meet every field that is set. It needs
// kinds, tools, workloads or fingerprints.
// +kubebuilder:validation:XValidation:rule="has(self.kinds) || has(self.tools) || has(self.workloads) || has(self.fingerprints)",message="needs kinds, tools, workloads or fingerprints"
type ExceptionMatch struct {
	// Types lists finding types, such as secret.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Types []string `json:"types,omitempty"`

	// Kinds lists finding kinds. "*" matches any run of characters.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Kinds []string `json:"kinds,omitempty"`

	// Surfaces lists where the text appeared, such as tool_result.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Surfaces []string `json:"surfaces,omitempty"`

	// Tools lists the tools whose definition, call or result holds the finding.
	// "*" matches any run of characters.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Tools []string `json:"tools,omitempty"`

	// Workloads lists callers, each as NAMESPACE/NAME or as its mTLS principal. A
	// ShieldPolicy may give just NAME. "*" matches any run of characters.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Workloads []string `json:"workloads,omitempty"`

	// Fingerprints lists exact matched texts, as decisions identify them.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:Pattern=`^(text|keyed)-[0-9a-f]{24}$`
	// +optional
	Fingerprints []string `json:"fingerprints,omitempty"`
}
