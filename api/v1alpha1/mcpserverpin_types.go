package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// MCPServerPinKind is the kind of an MCPServerPin.
const MCPServerPinKind = "MCPServerPin"

// MCPServerPin lists the approved definitions of one MCP server. Anything else
// that the server offers is withheld. A pin never exempts results from inspection.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=pin;pins,categories=shieldmesh
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Drifted",type=string,JSONPath=`.status.conditions[?(@.type=="Drifted")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MCPServerPin struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec identifies the server and its approved definitions.
	Spec MCPServerPinSpec `json:"spec"`

	// Status is written by the operator.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PinStatus `json:"status,omitzero"`
}

// MCPServerPinList is a list of MCPServerPin.
// +kubebuilder:object:root=true
type MCPServerPinList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MCPServerPin `json:"items"`
}

// MCPServerPinSpec identifies a server and its approved definitions.
type MCPServerPinSpec struct {
	// URL is where requests to the server go. Its scheme, case, default port,
	// trailing slash and query do not matter.
	// +kubebuilder:validation:MinLength=1
	URL string `json:"url"`

	// Aliases are other URLs of the same server.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Aliases []string `json:"aliases,omitempty"`

	// ServerVersion is the version that the server gave when it was pinned. It is
	// for people, and is not checked.
	// +optional
	ServerVersion string `json:"serverVersion,omitempty"`

	// IgnoreMeta names keys of a definition's _meta that are left out of its digest.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	IgnoreMeta []string `json:"ignoreMeta,omitempty"`

	// Poll has the operator list the server's definitions itself, so that drift
	// shows before an agent meets it. The administrator must allow the host.
	// +optional
	Poll *Poll `json:"poll,omitempty"`

	// Instructions pins the server's instructions. Without it, they are not pinned.
	// +optional
	Instructions *PinnedInstructions `json:"instructions,omitempty"`

	// Tools are the approved tools.
	// +kubebuilder:validation:MaxItems=4096
	// +optional
	Tools []PinnedDefinition `json:"tools,omitempty"`

	// Prompts are the approved prompts. An empty list approves none. Without a
	// list, prompts are not pinned.
	// +kubebuilder:validation:MaxItems=4096
	// +optional
	Prompts []PinnedDefinition `json:"prompts,omitzero"`
}

// PinnedDefinition is an approved tool or prompt.
type PinnedDefinition struct {
	// Name is the one that the server gives it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`

	// Digests are the approved versions, each as "v1:sha256:HEX". List two during
	// a rollout.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Pattern=`^v1:sha256:[0-9a-f]{64}$`
	Digests []string `json:"digests"`

	// Definition is the approved one, as the server lists it. It supplies diffs,
	// schemas and annotations.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Definition *runtime.RawExtension `json:"definition,omitempty"`
}

// PinnedInstructions is a server's approved instructions.
type PinnedInstructions struct {
	// Digests are the approved versions. A server without instructions has those
	// of the empty text.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:Pattern=`^v1:sha256:[0-9a-f]{64}$`
	Digests []string `json:"digests"`

	// Text is the approved one, for diffs.
	// +optional
	Text string `json:"text,omitempty"`
}

// PollURLAnnotation is set on a Secret, to the only URL to which a poll may send it.
const PollURLAnnotation = "shieldmesh.io/poll-url"

// Poll says how the operator lists a server's definitions.
type Poll struct {
	// Interval is the time between polls. The default is five minutes.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="must be a duration of at least 10s, such as 5m"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// HeadersSecret names a Secret in the pin's own namespace. Each of its keys is
	// sent as a header. A Role must let the operator get it, and its annotation
	// shieldmesh.io/poll-url must be the pin's URL.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	HeadersSecret string `json:"headersSecret,omitempty"`
}
