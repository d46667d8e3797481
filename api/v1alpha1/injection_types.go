package v1alpha1

// InjectionTuning adjusts the injection detector on some surfaces. Where several
// entries cover a surface, their lists add up, and the first that sets
// thresholds or classifier decides that field.
type InjectionTuning struct {
	// Surfaces are those that the entry covers. Without it, it covers all. It
	// does not add to the surfaces that the detector reads.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Surfaces []string `json:"surfaces,omitempty"`

	// Thresholds turn the classifier's scores into severities.
	// +optional
	Thresholds InjectionThresholds `json:"thresholds,omitzero"`

	// Classifier set to false switches the embedded model off. The rules still run.
	// +optional
	Classifier *bool `json:"classifier,omitempty"`

	// AllowPhrases are harmless wordings, matched as whole words, whatever their
	// case and spacing. Only their own words are excused, not the text around them.
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	AllowPhrases []string `json:"allowPhrases,omitempty"`

	// DenyPhrases are reported as high findings of kind deny_phrase, also when
	// they are disguised or encoded.
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	DenyPhrases []string `json:"denyPhrases,omitempty"`

	// Patterns adds kinds of your own.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Patterns []InjectionPattern `json:"patterns,omitempty"`

	// Judges are larger models that check the text too. Without surfaces, they read
	// user, tool_result and tool_description. The first entry that has them decides.
	// +optional
	Judges *Judges `json:"judges,omitempty"`
}

// InjectionThresholds are the lowest scores that get each severity. One that is
// left out keeps its default, or moves as far as the other one needs.
// +kubebuilder:validation:XValidation:rule="!has(self.medium) || !has(self.high) || self.medium <= self.high",message="must not be above high",fieldPath=".medium"
type InjectionThresholds struct {
	// Medium is from 0.05 to 1. The default is 0.5.
	// +kubebuilder:validation:Minimum=0.05
	// +kubebuilder:validation:Maximum=1
	// +optional
	Medium *float64 `json:"medium,omitempty"`

	// High is from 0.05 to 1. The default is 0.85.
	// +kubebuilder:validation:Minimum=0.05
	// +kubebuilder:validation:Maximum=1
	// +optional
	High *float64 `json:"high,omitempty"`
}

// InjectionPattern is a kind of injection given by a regular expression.
type InjectionPattern struct {
	// Kind names the findings, in lower snake case.
	// +kubebuilder:validation:Pattern=`^[a-z0-9][a-z0-9_]{0,127}$`
	Kind string `json:"kind"`

	// Pattern is in RE2 syntax. It is matched against the text as it is written,
	// and against what is encoded in it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Pattern string `json:"pattern"`

	// Severity is that of the findings. The default is high.
	// +kubebuilder:validation:Enum=low;medium;high;critical;""
	// +optional
	Severity string `json:"severity,omitempty"`
}
