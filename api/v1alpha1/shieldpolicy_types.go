package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ShieldPolicyKind is the kind of a ShieldPolicy.
const ShieldPolicyKind = "ShieldPolicy"

// ShieldPolicy says how LLM and MCP traffic is inspected and what is done
// about the findings.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=shp,categories=shieldmesh
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Unguarded",type=integer,JSONPath=`.status.unguardedPods`
// +kubebuilder:printcolumn:name="Attached",type=string,JSONPath=`.status.conditions[?(@.type=="Attached")].status`,priority=1
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ShieldPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the policy. Without it, this is the default policy.
	// +kubebuilder:default={}
	// +optional
	Spec ShieldPolicySpec `json:"spec,omitempty"`

	// Status is written by the operator.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PolicyStatus `json:"status,omitzero"`
}

// ShieldPolicyList is a list of ShieldPolicy.
// +kubebuilder:object:root=true
type ShieldPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ShieldPolicy `json:"items"`
}

// ShieldPolicySpec is a policy. Every field is optional, and the empty spec is
// the default policy.
// +kubebuilder:validation:XValidation:rule="!has(self.targetRefs) || size(self.targetRefs) == 0 || !has(self.selector)",message="cannot be set with selector: a policy picks routes or workloads",fieldPath=".targetRefs"
// +kubebuilder:validation:XValidation:rule="!has(self.targetRefs) || size(self.targetRefs) == 0 || !has(self.istio)",message="applies to workloads, so it cannot be set with targetRefs",fieldPath=".istio"
type ShieldPolicySpec struct {
	// Selector picks workloads by their labels. Without it, every workload is selected.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// TargetRefs picks routes of Envoy Gateway in the policy's own namespace, in
	// place of workloads.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	TargetRefs []TargetRef `json:"targetRefs,omitempty"`

	// Istio says where in the selected workloads' proxies the filter is attached.
	// +optional
	Istio IstioAttachment `json:"istio,omitzero"`

	// Hosts limits the policy to requests that go to these hosts, on any port.
	// "*.example.com" matches every subdomain. Without it, every host is selected.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=255
	// +optional
	Hosts []string `json:"hosts,omitempty"`

	// Mode is Enforce (the default) or Audit, which decides and records but
	// changes and holds nothing.
	// +kubebuilder:default=Enforce
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// FailurePolicy settles an exchange on which no decision could be reached:
	// Fail (the default) refuses it, Ignore lets it through.
	// +kubebuilder:default=Fail
	// +optional
	FailurePolicy FailurePolicy `json:"failurePolicy,omitempty"`

	// Streaming says how a streamed reply is guarded: Incremental (the
	// default), Buffer or Passthrough.
	// +kubebuilder:default=Incremental
	// +optional
	Streaming StreamingMode `json:"streaming,omitempty"`

	// Detectors switches detectors on and off, and tunes them.
	// +optional
	Detectors Detectors `json:"detectors,omitzero"`

	// Redaction sets what replaces redacted text.
	// +optional
	Redaction Redaction `json:"redaction,omitzero"`

	// Harden adds defences to the system prompt of LLM requests.
	// +optional
	Harden Harden `json:"harden,omitzero"`

	// MCP says what is asked of MCP servers that have no pin.
	// +optional
	MCP MCPSettings `json:"mcp,omitzero"`

	// Tools holds settings for tools, by name. The first match wins.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Tools []ToolSettings `json:"tools,omitempty"`

	// Flows tunes flow control, which the labels in tools switch on.
	// +optional
	Flows Flows `json:"flows,omitzero"`

	// ActionSelector limits the tools that may follow each tool's result.
	// +optional
	ActionSelector ActionSelector `json:"actionSelector,omitzero"`

	// Plan fixes the tools for each turn before any untrusted text is read.
	// +optional
	Plan *Plan `json:"plan,omitempty"`

	// Rules replace the default action for the findings that they match. The
	// first match wins.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Rules []Rule `json:"rules,omitempty"`

	// Exceptions allow the findings that they match, ahead of the rules, until they expire.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Exceptions []Exception `json:"exceptions,omitempty"`

	// Rego is a module in package shield. Its sets block, redact and warn add
	// actions to those of the rules and the defaults.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	Rego string `json:"rego,omitempty"`
}

// Mode says whether a policy's decisions affect traffic.
// +kubebuilder:validation:Enum=Enforce;Audit;""
type Mode string

// The modes.
const (
	ModeEnforce Mode = "Enforce"
	ModeAudit   Mode = "Audit"
)

// FailurePolicy says what happens when no decision could be reached.
// +kubebuilder:validation:Enum=Fail;Ignore;""
type FailurePolicy string

// The failure policies.
const (
	FailurePolicyFail   FailurePolicy = "Fail"
	FailurePolicyIgnore FailurePolicy = "Ignore"
)

// StreamingMode says how a streamed reply is guarded.
// +kubebuilder:validation:Enum=Incremental;Buffer;Passthrough;""
type StreamingMode string

const (
	// StreamingIncremental holds text only while it could be part of a finding.
	StreamingIncremental StreamingMode = "Incremental"
	// StreamingBuffer holds an LLM's whole reply until the verdict, so that a
	// block has a real status.
	StreamingBuffer StreamingMode = "Buffer"
	// StreamingPassthrough guards requests, and only records an LLM's replies.
	StreamingPassthrough StreamingMode = "Passthrough"
)

// Redaction sets what replaces redacted text.
type Redaction struct {
	// Text replaces each redacted span. The default is "[REDACTED]".
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Text string `json:"text,omitempty"`

	// Kinds gives another text for findings of a kind or, failing that, of a type.
	// +optional
	Kinds map[string]string `json:"kinds,omitempty"`

	// Fallback is the action when a redaction cannot be made, as in signed
	// reasoning or a SigV4 request: Block (the default) or Warn.
	// +kubebuilder:validation:Enum=Block;Warn;""
	// +optional
	Fallback Action `json:"fallback,omitempty"`
}

// Harden adds defences to the system prompt. A request without one is left alone.
// +kubebuilder:validation:XValidation:rule="has(self.enabled) && self.enabled || !(has(self.canary) && self.canary || has(self.spotlight) && self.spotlight || has(self.rules) && size(self.rules) > 0)",message="rules, canary and spotlight have no effect without enabled: true"
type Harden struct {
	// Enabled appends defensive rules to the system prompt.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Rules are appended after the built-in ones.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Rules []string `json:"rules,omitempty"`

	// Canary also plants a token, whose appearance in a reply proves a leak.
	// +optional
	Canary bool `json:"canary,omitempty"`

	// Spotlight also wraps tool results in markers that the rules explain as data.
	// +optional
	Spotlight bool `json:"spotlight,omitempty"`
}

// MCPSettings says what is asked of MCP servers that have no MCPServerPin. By
// default, nothing is.
// +kubebuilder:validation:XValidation:rule="!(has(self.requirePins) && self.requirePins && has(self.trustOnFirstUse) && self.trustOnFirstUse)",message="cannot be set with requirePins, which refuses the servers that it would trust",fieldPath=".trustOnFirstUse"
type MCPSettings struct {
	// RequirePins refuses them.
	// +optional
	RequirePins bool `json:"requirePins,omitempty"`

	// TrustOnFirstUse pins each to the definitions that it shows first. Every
	// filter process learns them anew.
	// +optional
	TrustOnFirstUse bool `json:"trustOnFirstUse,omitempty"`
}

// ToolSettings labels some tools, and constrains their calls and their results.
type ToolSettings struct {
	// Match is the tools' name. "*" matches any run of characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Match string `json:"match"`

	// Labels switch flow control on. Others can write the results of an untrusted
	// tool, those of a private one must not leak, and a sink changes something or
	// sends data out. A tool that has labels is trusted unless they say untrusted,
	// and a tool that matches no entry is untrusted.
	// +kubebuilder:validation:items:Enum=untrusted;private;sink;trusted
	// +optional
	Labels []string `json:"labels,omitempty"`

	// DestinationArguments names the arguments that say whom or what a sink acts on,
	// beside those that their names and forms give away.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	DestinationArguments []string `json:"destinationArguments,omitempty"`

	// AllowedDestinations adds to spec.flows.allowedDestinations, for these tools.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	AllowedDestinations []string `json:"allowedDestinations,omitempty"`

	// MaxCallsPerTurn is the most calls of each of these tools between two messages
	// of the user.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxCallsPerTurn int32 `json:"maxCallsPerTurn,omitempty"`

	// OutputSchema is a JSON Schema that results must meet, beside any that the
	// server declares. It also covers JSON that comes as text.
	// +kubebuilder:validation:Schemaless
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	OutputSchema *runtime.RawExtension `json:"outputSchema,omitempty"`

	// MaxFieldLength is the most characters that a string in a result may have.
	// Text that is not JSON is one string.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxFieldLength int32 `json:"maxFieldLength,omitempty"`

	// Quarantine keeps the raw results from the agent's model.
	// +optional
	Quarantine *Quarantine `json:"quarantine,omitempty"`

	// ReferenceArguments names the arguments in which a reference to quarantined
	// text may be expanded. "*" is all of them.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +optional
	ReferenceArguments []string `json:"referenceArguments,omitempty"`

	// Minimize shortens the results in LLM requests, and removes old ones.
	// +optional
	Minimize *Minimization `json:"minimize,omitempty"`
}

// Rule sets the action for some findings.
type Rule struct {
	// Name identifies the rule in decisions. The default is its place, as "rules[0]".
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Name string `json:"name,omitempty"`

	// Match picks findings. An empty match picks all.
	// +optional
	Match Match `json:"match,omitzero"`

	// Action is what happens to them.
	// +kubebuilder:validation:Enum=Block;Redact;Warn;Allow
	Action Action `json:"action"`
}

// Match picks the findings that meet every field that is set.
type Match struct {
	// Types lists finding types, such as secret.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Types []string `json:"types,omitempty"`

	// Kinds lists finding kinds, such as credit_card. "*" matches any run of characters.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Kinds []string `json:"kinds,omitempty"`

	// Surfaces lists where the text appeared, such as tool_result.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Surfaces []string `json:"surfaces,omitempty"`

	// MinSeverity is the lowest severity that matches.
	// +kubebuilder:validation:Enum=low;medium;high;critical;""
	// +optional
	MinSeverity string `json:"minSeverity,omitempty"`

	// Tools lists the tools whose definition, call or result holds the
	// finding. "*" matches any run of characters.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Tools []string `json:"tools,omitempty"`
}

// Action is what happens to a finding.
type Action string

// The actions, strongest first.
const (
	ActionBlock  Action = "Block"
	ActionRedact Action = "Redact"
	ActionWarn   Action = "Warn"
	ActionAllow  Action = "Allow"
)
