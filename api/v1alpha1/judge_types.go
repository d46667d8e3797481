package v1alpha1

// Judges are larger models that look for injections. Each is named by one of the
// endpoints that the administrator has declared.
// +kubebuilder:validation:XValidation:rule="has(self.escalate) && size(self.escalate) > 0 || !has(self.parallel) || !self.parallel",message="needs escalate",fieldPath=".parallel"
type Judges struct {
	// Escalate names the endpoints that are sent text with no high finding. A hit
	// by any of them counts.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	// +optional
	Escalate []string `json:"escalate,omitempty"`

	// MinScore is the embedded classifier's lowest score at which text is
	// escalated. The default is 0.15. Zero sends everything, and so does
	// switching the classifier off.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1
	// +optional
	MinScore *float64 `json:"minScore,omitempty"`

	// Secondary names an endpoint that can overrule the built-in findings.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$`
	// +optional
	Secondary string `json:"secondary,omitempty"`

	// Parallel lets an LLM request leave while escalation runs, and holds the
	// response until the verdicts. The provider then sees text that may be blocked.
	// +optional
	Parallel bool `json:"parallel,omitempty"`

	// MaxWindows is how many windows of one text an endpoint is sent. The rest is
	// an uninspected finding of kind unjudged. The default is 16.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=128
	// +optional
	MaxWindows int32 `json:"maxWindows,omitempty"`

	// CacheSeconds is how long a verdict is reused. The default is 3600, and zero
	// asks every time.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=86400
	// +optional
	CacheSeconds *int32 `json:"cacheSeconds,omitempty"`
}
