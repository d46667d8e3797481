package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of condition.
const (
	// ReadyCondition says that a policy is enforced by every filter that it
	// selects, or that a pin is valid and has no drift.
	ReadyCondition = "Ready"
	// StalledCondition is present while only a change of the spec can help.
	StalledCondition = "Stalled"
	// AttachedCondition says whether the mesh has been told to use the filter.
	AttachedCondition = "Attached"
	// DriftedCondition is present while a server offers what its pin does not approve.
	DriftedCondition = "Drifted"
	// PolledCondition says whether the last poll of a server worked.
	PolledCondition = "Polled"
)

// PolicyStatus says how far a policy is in force.
type PolicyStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Revision is the digest of the spec, as it appears in decisions.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Filters is the number of filters that the policy selects.
	// +optional
	Filters int32 `json:"filters"`

	// CurrentFilters is how many of them have loaded this revision.
	// +optional
	CurrentFilters int32 `json:"currentFilters"`

	// UnguardedPods is the number of selected pods that have no filter or, where
	// Istio is installed, no istio-proxy to call it.
	// +optional
	UnguardedPods int32 `json:"unguardedPods"`

	// Conditions are Ready, Attached and, while it is true, Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PinStatus says what a pinned server has been seen to offer.
type PinStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Drift lists the definitions that were seen and are not approved.
	// +optional
	Drift []Drift `json:"drift,omitempty"`

	// DriftOmitted says that more was seen than there is room to list.
	// +optional
	DriftOmitted bool `json:"driftOmitted,omitempty"`

	// Conditions are Ready, Polled and, while they are true, Drifted and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Drift is a definition that its pin does not approve.
type Drift struct {
	// Kind is tool, prompt or instructions.
	Kind string `json:"kind"`

	// Name is that of the tool or the prompt.
	// +optional
	Name string `json:"name,omitempty"`

	// State is changed or unknown.
	State string `json:"state"`

	// Severity says how far it is from the approved definition.
	Severity string `json:"severity"`

	// Digest is the operator's own digest of what was seen.
	Digest string `json:"digest"`

	// Definition is what was seen, while there is room for it. It is JSON in a
	// string, so that the API server rounds no number.
	// +optional
	Definition string `json:"definition,omitempty"`

	// Findings are the detectors' findings in it, as "type/kind (severity)".
	// +optional
	Findings []string `json:"findings,omitempty"`

	// Namespace is the one that reported it, and the only one that it affects. It
	// is empty if the operator saw it in a poll.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Pod is the pod that reported it first.
	// +optional
	Pod string `json:"pod,omitempty"`

	// FirstSeen is when that was.
	FirstSeen metav1.Time `json:"firstSeen"`
}
