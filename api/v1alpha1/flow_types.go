package v1alpha1

// The labels of a tool.
const (
	// LabelUntrusted marks a tool whose results others can write.
	LabelUntrusted = "untrusted"
	// LabelTrusted says that a tool is not untrusted, and nothing else.
	LabelTrusted = "trusted"
	// LabelPrivate marks a tool whose results must not leak.
	LabelPrivate = "private"
	// LabelSink marks a tool that changes something or sends data out.
	LabelSink = "sink"
)

// Flows tunes flow control, which judges each tool call of an LLM's reply by what
// the model had read. Labels in spec.tools switch it on.
type Flows struct {
	// Preset says which calls of sinks are refused. Default weighs where each
	// argument came from. Strict refuses them all after an untrusted read, and
	// StrictPrivate adds that to Default once something private has been read too.
	// None leaves it to the policy's own Rego.
	// +optional
	Preset FlowPreset `json:"preset,omitempty"`

	// OnRefusal is what the agent gets in place of a refused call: Error (the
	// default), or Reply, a normal reply that says why and keeps the other calls.
	// +optional
	OnRefusal RefusalMode `json:"onRefusal,omitempty"`

	// LabelsFromPins labels the tools that spec.tools does not by the annotations
	// that an MCPServerPin stores. It switches flow control on.
	// +optional
	LabelsFromPins bool `json:"labelsFromPins,omitempty"`

	// AllowedDestinations are addresses, hosts, URLs, accounts and names that any
	// sink may be given, wherever they came from. "*" matches any run of characters.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	AllowedDestinations []string `json:"allowedDestinations,omitempty"`

	// MaxCallsPerTurn is the most tool calls between two messages of the user.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxCallsPerTurn int32 `json:"maxCallsPerTurn,omitempty"`
}

// FlowPreset names a set of rules for calls of sinks.
// +kubebuilder:validation:Enum=Default;Strict;StrictPrivate;None;""
type FlowPreset string

// The presets.
const (
	FlowPresetDefault       FlowPreset = "Default"
	FlowPresetStrict        FlowPreset = "Strict"
	FlowPresetStrictPrivate FlowPreset = "StrictPrivate"
	FlowPresetNone          FlowPreset = "None"
)

// RefusalMode says what an agent gets in place of a refused tool call.
// +kubebuilder:validation:Enum=Error;Reply;""
type RefusalMode string

const (
	// RefusalError refuses the whole reply with the provider's own error.
	RefusalError RefusalMode = "Error"
	// RefusalReply takes the call out of the reply, and says why in its text.
	RefusalReply RefusalMode = "Reply"
)

// ActionSelector is a closed table of the tools that may follow each tool's result.
// Its limits last until the user's next message, and intersect across results.
// +kubebuilder:validation:XValidation:rule="has(self.enabled) && self.enabled || !has(self.table) || size(self.table) == 0",message="table has no effect without enabled: true"
type ActionSelector struct {
	// Enabled withholds from the model the tools that the table does not permit, and
	// refuses calls to them and to tools that the request did not declare.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Table has a row for each tool. An untrusted tool without one permits nothing,
	// and any other tool without one sets no limit.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Table []SelectorRow `json:"table,omitempty"`
}

// SelectorRow lists what may follow one tool's result. Names are exact, so that a
// new tool never widens the table.
type SelectorRow struct {
	// After is the tool whose result has been read.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	After string `json:"after"`

	// Allow lists the tools that may then be called.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	Allow []string `json:"allow,omitempty"`
}
