package v1alpha1

// Detectors configures each detector. All but PII are on by default.
type Detectors struct {
	// Injection finds prompt injections. By default it reads every surface but
	// output and reasoning.
	// +optional
	Injection Detector `json:"injection,omitzero"`

	// InjectionTuning sets thresholds, phrases and patterns for that detector, by surface.
	// +kubebuilder:validation:MaxItems=32
	// +optional
	InjectionTuning []InjectionTuning `json:"injectionTuning,omitempty"`

	// Secrets finds credentials. By default it reads every surface.
	// +optional
	Secrets Detector `json:"secrets,omitzero"`

	// PII finds personal data. By default it reads output, reasoning and tool_call.
	// +optional
	PII PIIDetector `json:"pii,omitzero"`

	// Exfiltration finds links and markup that carry data out. By default it
	// reads output, reasoning and tool_call.
	// +optional
	Exfiltration ExfiltrationDetector `json:"exfiltration,omitzero"`

	// PromptLeak finds runs of the system prompt. By default it reads output,
	// reasoning and tool_call.
	// +optional
	PromptLeak PromptLeakDetector `json:"promptLeak,omitzero"`

	// Canary finds the canary token. By default it reads output, reasoning and
	// tool_call.
	// +optional
	Canary CanaryDetector `json:"canary,omitzero"`
}

// Detector holds the settings that every detector has.
type Detector struct {
	// Enabled switches the detector on or off.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Surfaces replaces the detector's default surfaces.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Surfaces []string `json:"surfaces,omitempty"`
}

// PIIDetector configures the search for personal data. Naming kinds, patterns
// or phrases switches it on, unless enabled is false.
type PIIDetector struct {
	Detector `json:",inline"`

	// Kinds lists the built-in kinds to find. Without it, enabled: true finds
	// email, phone, credit_card, iban and us_ssn.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Kinds []string `json:"kinds,omitempty"`

	// Custom adds kinds of your own.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Custom []CustomKind `json:"custom,omitempty"`
}

// CustomKind is a kind of personal data given by a pattern, by phrases, or by both.
// +kubebuilder:validation:XValidation:rule="has(self.pattern) && size(self.pattern) > 0 || has(self.phrases) && size(self.phrases) > 0",message="needs a pattern or phrases"
type CustomKind struct {
	// Kind names the findings, in lower snake case.
	// +kubebuilder:validation:Pattern=`^[a-z0-9][a-z0-9_]{0,127}$`
	Kind string `json:"kind"`

	// Pattern is a regular expression in RE2 syntax.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Pattern string `json:"pattern,omitempty"`

	// Phrases are matched as whole words, whatever their case and spacing.
	// +kubebuilder:validation:MaxItems=10000
	// +optional
	Phrases []string `json:"phrases,omitempty"`

	// Severity is that of the findings. The default is medium.
	// +kubebuilder:validation:Enum=low;medium;high;critical;""
	// +optional
	Severity string `json:"severity,omitempty"`
}

// ExfiltrationDetector configures the search for links and markup that carry data out.
type ExfiltrationDetector struct {
	Detector `json:",inline"`

	// AllowedDomains may be linked to and loaded from, with their subdomains.
	// +kubebuilder:validation:MaxItems=4096
	// +optional
	AllowedDomains []string `json:"allowedDomains,omitempty"`
}

// PromptLeakDetector configures the search for runs of the system prompt.
type PromptLeakDetector struct {
	Detector `json:",inline"`

	// MinWords is the length of the shortest run that counts as a leak. The default
	// is 12. Up to that, a whole prompt of eight words or more counts too.
	// +kubebuilder:validation:XValidation:rule="self == 0 || self >= 4 && self <= 100",message="must be between 4 and 100"
	// +optional
	MinWords int32 `json:"minWords,omitempty"`

	// Prompts are protected as well as each request's own system prompt.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Prompts []string `json:"prompts,omitempty"`
}

// CanaryDetector configures the search for the canary token.
type CanaryDetector struct {
	Detector `json:",inline"`

	// Token is a canary of your own, which is looked for even with hardening
	// off. It is made of letters, digits, "-" and "_", at least six of them
	// letters or digits. Without it, harden.canary generates one.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Token string `json:"token,omitempty"`
}
