package delivery

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// version identifies one spec of one object.
type version struct {
	uid        types.UID
	generation int64
}

func versionOf(object metav1.Object) version {
	return version{object.GetUID(), object.GetGeneration()}
}

// stamp identifies a policy as a filter gets it. It depends on no other policy, and is
// the same on every replica.
type stamp uint64

func stampOf(ref bundle.Ref, revision string, routes []string) stamp {
	digest := sha256.Sum256(fmt.Append(nil, ref, " ", revision, routes))
	return stamp(binary.BigEndian.Uint64(digest[:]))
}

// policyEntry is one version of a policy of either kind. It never changes.
type policyEntry struct {
	ref bundle.Ref
	version
	cost     cost
	spec     *v1alpha1.ShieldPolicySpec
	revision string
	scope    selection.Scope
	// stamp is that on a sidecar, where the policy has no routes.
	stamp stamp
	// refusal is what rules the policy out before its spec is checked.
	refusal string
}

func newPolicyEntry(cfg *config.Config, kind string, object metav1.Object, spec *v1alpha1.ShieldPolicySpec, scope selection.Scope) *policyEntry {
	ref := bundle.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
	revision := manifest.Revision(spec)
	return &policyEntry{
		ref: ref, version: versionOf(object), cost: costOf(object, spec), spec: spec,
		revision: revision, scope: scope, stamp: stampOf(ref, revision, nil), refusal: selection.Refusal(cfg, ref.Namespace, spec),
	}
}

func entryOfClusterPolicy(cfg *config.Config, p *v1alpha1.ClusterShieldPolicy) *policyEntry {
	entry := newPolicyEntry(cfg, v1alpha1.ClusterShieldPolicyKind, p, &p.Spec.ShieldPolicySpec, selection.OfClusterPolicy(p))
	if _, err := metav1.LabelSelectorAsSelector(p.Spec.NamespaceSelector); err != nil {
		entry.refusal = "spec.namespaceSelector: " + err.Error()
	}
	return entry
}

func (e *policyEntry) isCluster() bool { return e.ref.Namespace == "" }

// coversRoute takes a route of a namespace that the policy reaches.
func (e *policyEntry) coversRoute(route *unstructured.Unstructured) bool {
	return e.isCluster() || selection.CoversRoute(e.ref.Namespace, e.spec.TargetRefs, route)
}

// mayCoverRoutes reports whether the policy can concern the shared filter.
func (e *policyEntry) mayCoverRoutes() bool { return e.isCluster() || len(e.spec.TargetRefs) > 0 }

// pinEntry is one version of a pin of either kind, with its drift. It never changes.
type pinEntry struct {
	ref bundle.Ref
	version
	cost cost
	spec v1alpha1.MCPServerPinSpec
	// closed says that spec is a stand-in that approves nothing.
	closed bool
	// drift is sorted, and holds only what the spec does not approve.
	drift []bundle.Drift
}

func newPinEntry(kind string, object metav1.Object, spec v1alpha1.MCPServerPinSpec, seen []v1alpha1.Drift) *pinEntry {
	spec.Poll = nil // It is the operator's business, and names a Secret.
	entry := &pinEntry{
		ref:     bundle.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()},
		version: versionOf(object), cost: costOf(object, &spec), spec: spec,
	}
	for _, d := range unapproved(&spec, seen) {
		entry.drift = append(entry.drift, bundle.Drift{Kind: d.Kind, Name: d.Name, Severity: d.Severity, Namespace: d.Namespace})
	}
	slices.SortFunc(entry.drift, func(a, b bundle.Drift) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Severity, b.Severity))
	})
	entry.drift = slices.Compact(entry.drift)
	return entry
}

// unapproved returns the drift that a spec does not let through: all, if it is invalid.
func unapproved(spec *v1alpha1.MCPServerPinSpec, seen []v1alpha1.Drift) []v1alpha1.Drift {
	if len(seen) == 0 {
		return nil
	}
	compiled, err := pin.Compile(spec)
	if err != nil {
		return seen
	}
	return slices.DeleteFunc(slices.Clone(seen), func(d v1alpha1.Drift) bool {
		return compiled.Passes(pin.Kind(d.Kind), d.Name, d.Digest)
	})
}

// driftFor returns the drift that a filter serving these namespaces, sorted, may know of.
func (e *pinEntry) driftFor(namespaces ...string) []bundle.Drift {
	var drift []bundle.Drift
	for _, d := range e.drift {
		_, served := slices.BinarySearch(namespaces, d.Namespace)
		if d.Namespace == "" || served && (e.ref.Namespace == "" || e.ref.Namespace == d.Namespace) {
			drift = append(drift, d)
		}
	}
	return drift
}
