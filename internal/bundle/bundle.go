// Package bundle is what passes between the operator and its filters: snapshots
// one way, as OPA bundles, and reports the other.
package bundle

import (
	"encoding/json"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// Audience is that of the service-account token with which a filter proves who it is.
const Audience = "shieldmesh.io"

const (
	// PathBundle answers GET with the caller's snapshot. With If-None-Match and
	// "Prefer: wait=SECONDS", it waits for a change, and else answers 304.
	PathBundle = "/v1/bundle"
	// PathSightings takes a POST of [Sightings].
	PathSightings = "/v1/sightings"
	// HeaderLoaded is, on each poll, the revision that the filter is enforcing.
	HeaderLoaded = "Shieldmesh-Loaded"
	// HeaderRejected lists, on each poll, the policies and pins of that revision
	// that the filter could not load, by [Ref.String], separated by commas.
	HeaderRejected = "Shieldmesh-Rejected"
)

// Snapshot is everything that applies to one filter.
type Snapshot struct {
	// Revision is a digest of the rest, and the bundle's ETag. It is the same on
	// every replica of the operator.
	Revision string `json:"-"`
	// Workload is the filter's own identity. A shared filter has none.
	Workload policy.Workload `json:"workload,omitzero"`
	// Shared says that the filter serves a gateway. Each exchange then belongs to
	// the namespace of its route.
	Shared   bool     `json:"shared,omitempty"`
	Policies []Policy `json:"policies,omitempty"`
	Pins     []Pin    `json:"pins,omitempty"`
	// CanaryKeys holds a key for each namespace that the filter serves.
	CanaryKeys map[string][]byte `json:"canaryKeys,omitempty"`
}

// Ref names a policy or a pin. Namespace is empty if it is cluster-scoped.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Kind + "/" + r.Namespace + "/" + r.Name }

// Policy is a policy that selects the filter. Its selectors have been applied.
type Policy struct {
	Ref
	Spec v1alpha1.ShieldPolicySpec `json:"spec"`
	// Routes, on a shared filter, lists the HTTPRoutes that it covers, as "namespace/name".
	Routes []string `json:"routes,omitempty"`
	// Refused says why the operator will not let it run. It is then treated like
	// a policy that does not compile.
	Refused string `json:"refused,omitempty"`
	// Unreadable is set by [Decode] if the spec has a field that this version lacks.
	// Running the rest would enforce less than was written, and look current.
	Unreadable bool `json:"unreadable,omitempty"`
	// LastGood stands in for a Spec that does not load. Only a filter sets it, in
	// the snapshot that it saves.
	LastGood *v1alpha1.ShieldPolicySpec `json:"lastGood,omitempty"`
}

// Pin is a pin that applies to the filter.
type Pin struct {
	Ref
	Spec v1alpha1.MCPServerPinSpec `json:"spec"`
	// Drift lists what other filters have seen change, so that this one refuses it too.
	Drift []Drift `json:"drift,omitempty"`
	// LastGood is like that of a [Policy].
	LastGood *v1alpha1.MCPServerPinSpec `json:"lastGood,omitempty"`
}

// Drift names a pinned definition that is known to have changed.
type Drift struct {
	Kind     string `json:"kind"`
	Name     string `json:"name,omitempty"`
	Severity string `json:"severity"`
	// Namespace is the only one that it affects, if it is set.
	Namespace string `json:"namespace,omitempty"`
}

// Sightings reports what a pinned server has listed: definitions that its pin does
// not approve, and approved ones whose names the snapshot has as drift.
type Sightings struct {
	Pin Ref `json:"pin"`
	// Namespace is that of the route. Only a shared filter is believed in this.
	Namespace   string     `json:"namespace,omitempty"`
	Definitions []Sighting `json:"definitions"`
}

// Sighting is one definition, as the server sent it.
type Sighting struct {
	Kind       string          `json:"kind"`
	Name       string          `json:"name,omitempty"`
	Definition json.RawMessage `json:"definition"`
}

// One report has at most this many definitions, and bytes.
const (
	MaxSightings      = 2000
	MaxSightingsBytes = 2 << 20
)
