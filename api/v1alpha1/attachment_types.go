package v1alpha1

// InjectLabel asks for the filter as a sidecar, when a pod sets it to "true".
const InjectLabel = "shieldmesh.io/inject"

// InjectedLabel is set to "true", by the operator, on the pods that have the sidecar.
const InjectedLabel = "shieldmesh.io/injected"

// TargetRef names a Gateway API object in the policy's namespace. A Gateway stands
// for those of its HTTPRoutes that are in the same namespace.
type TargetRef struct {
	// Group is gateway.networking.k8s.io.
	// +kubebuilder:validation:Enum=gateway.networking.k8s.io;""
	// +optional
	Group string `json:"group,omitempty"`

	// Kind is HTTPRoute or Gateway.
	// +kubebuilder:validation:Enum=HTTPRoute;Gateway
	Kind string `json:"kind"`

	// Name is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// IstioAttachment says which traffic of a workload Istio hands to the filter.
type IstioAttachment struct {
	// Contexts lists where the filter is attached. The default is Outbound.
	// +kubebuilder:validation:MaxItems=4
	// +optional
	Contexts []IstioContext `json:"contexts,omitempty"`

	// Ports limits it to these ports. Without it, or with more than 8, every
	// HTTP port is covered.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=65535
	// +optional
	Ports []int32 `json:"ports,omitempty"`
}

// IstioContext is a place in an Istio proxy.
// +kubebuilder:validation:Enum=Outbound;Inbound;Gateway;Waypoint
type IstioContext string

const (
	// IstioOutbound is an agent's calls.
	IstioOutbound IstioContext = "Outbound"
	// IstioInbound is the calls to an MCP server.
	IstioInbound IstioContext = "Inbound"
	// IstioGateway is an ingress or egress gateway.
	IstioGateway IstioContext = "Gateway"
	// IstioWaypoint is an ambient waypoint. It is experimental.
	IstioWaypoint IstioContext = "Waypoint"
)
