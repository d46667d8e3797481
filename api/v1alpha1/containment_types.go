package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Quarantine keeps a tool's results from the agent's model. Another model, which
// has no tools, reads them, and only the values that it extracts go on.
type Quarantine struct {
	// Endpoint names the chat model that extracts. The administrator declares it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Endpoint string `json:"endpoint"`

	// Schema is the JSON Schema of the object to extract. A string goes on as it is
	// if an enum, a const, a pattern or the format date, date-time, email or uuid
	// covers all of it. Any other is free text, and goes on as an opaque reference.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Schema *runtime.RawExtension `json:"schema"`

	// Readable lists fields, such as "messages.subject", whose free text the agent's
	// model may read all the same.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Readable []string `json:"readable,omitempty"`

	// Instructions are added to the extracting model's system prompt.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Instructions string `json:"instructions,omitempty"`

	// MaxTokens bounds its answer. The default is 2048.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32768
	// +optional
	MaxTokens int32 `json:"maxTokens,omitempty"`
}

// Minimization limits what the model reads of a tool's results, and for how long.
type Minimization struct {
	// StubOnceUsed replaces a result with a stub once the model has answered it.
	// +optional
	StubOnceUsed bool `json:"stubOnceUsed,omitempty"`

	// StubAfterTurns replaces it once the user has sent this many more messages.
	// +kubebuilder:validation:Minimum=0
	// +optional
	StubAfterTurns int32 `json:"stubAfterTurns,omitempty"`

	// KeepFields lists the fields of a JSON result to keep, such as "items.title".
	// A path leads through every element of an array. Text that is not JSON has none.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	KeepFields []string `json:"keepFields,omitempty"`

	// MaxStringLength cuts each string of a JSON result to this many characters.
	// Text that is not JSON is one string.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxStringLength int32 `json:"maxStringLength,omitempty"`

	// MaxLength cuts the whole result to this many characters.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxLength int32 `json:"maxLength,omitempty"`
}

// Plan has a model that sees only trusted text pick the tools for each turn of the
// user's. Calls to others are refused.
type Plan struct {
	// Endpoint names the chat model that plans. The administrator declares it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Endpoint string `json:"endpoint"`

	// Exempt lists tools that need no place in the plan. "*" matches any run of characters.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Exempt []string `json:"exempt,omitempty"`

	// TrustDescriptions lists the tools whose descriptions the planner may read, in
	// the same way. Of the others it gets only the names.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	TrustDescriptions []string `json:"trustDescriptions,omitempty"`
}
