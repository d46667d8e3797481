package status

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
)

// The reasons of the condition Ready.
const (
	currentReason     = "FiltersCurrent"
	progressingReason = "Progressing"
	refusedReason     = "Refused"
	rejectedReason    = "Rejected"
	noMatchReason     = "NoMatch"
	noFiltersReason   = "NoFilters"
	notAttachedReason = "NotAttached"
)

// noMeshReason is that of the condition Attached while the mesh's CRDs are missing.
const noMeshReason = "NoMesh"

// hasMesh reports whether the condition Attached shows that the mesh's CRDs exist. For
// a policy that selects pods, that mesh is Istio. A refusal shows nothing.
func hasMesh(status *v1alpha1.PolicyStatus) bool {
	attached := meta.FindStatusCondition(status.Conditions, v1alpha1.AttachedCondition)
	return attached != nil && attached.Reason != noMeshReason && attached.Reason != refusedReason
}

// facts is all that a policy's status depends on.
type facts struct {
	delivery.Coverage
	generation                  int64
	targetsRoutes, sharedFilter bool
}

// summarize returns the status that follows old. Others' conditions are kept.
func summarize(old *v1alpha1.PolicyStatus, f facts) *v1alpha1.PolicyStatus {
	status := old.DeepCopy()
	status.ObservedGeneration, status.Revision = f.generation, f.Revision
	status.Filters, status.CurrentFilters, status.UnguardedPods = f.Filters, f.Current, f.Unguarded+f.Unproxied

	ready := metav1.Condition{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionFalse, ObservedGeneration: f.generation}
	ready.Reason, ready.Message = explain(f, meta.FindStatusCondition(old.Conditions, v1alpha1.AttachedCondition))
	if ready.Reason == currentReason {
		ready.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, ready)
	if ready.Reason == refusedReason {
		stalled := ready
		stalled.Type, stalled.Status = v1alpha1.StalledCondition, metav1.ConditionTrue
		meta.SetStatusCondition(&status.Conditions, stalled)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.StalledCondition)
	}
	return status
}

// explain names the first thing that keeps a policy from being in force.
func explain(f facts, attached *metav1.Condition) (reason, message string) {
	switch {
	case f.Refused != "":
		return refusedReason, f.Refused
	case f.targetsRoutes && !f.sharedFilter:
		return noFiltersReason, "targetRefs need the shared filter, which is not installed"
	case f.targetsRoutes && f.Routes == 0:
		return noMatchReason, "targetRefs match no HTTPRoute of this namespace"
	case f.Filters == 0 && f.Unguarded > 0:
		return noFiltersReason, fmt.Sprintf("%s: label pods %s=true and recreate them", gaps(f)[0], v1alpha1.InjectLabel)
	case f.Filters == 0 && f.Starting > 0:
		return progressingReason, "its filters' pods are pending"
	case f.Filters == 0 && f.Routes > 0:
		return noFiltersReason, "the shared filter has no pods"
	case f.Filters == 0 && f.Unproxied+f.Unattached > 0:
		return noFiltersReason, strings.Join(gaps(f), "; ")
	case f.Filters == 0:
		return noMatchReason, "the policy selects no pods"
	}

	reason, message = currentReason, fmt.Sprintf("%d/%d filters current", f.Current, f.Filters)
	switch {
	case f.Rejected > 0:
		reason, message = rejectedReason, fmt.Sprintf("%s; %d could not load the policy: see the filter's log", message, f.Rejected)
	case attached == nil || attached.ObservedGeneration != f.generation:
		reason, message = progressingReason, message+"; waiting to be attached"
	case attached.Status == metav1.ConditionFalse:
		reason, message = notAttachedReason, fmt.Sprintf("%s, but not attached (%s)", message, attached.Reason)
	case f.Current < f.Filters:
		reason = progressingReason
	case attached.Reason == noMeshReason && !f.targetsRoutes && f.Routes > 0:
		message += ", but only routes are attached (NoMesh)"
	case attached.Reason == noMeshReason:
		message += ", but nothing is attached (NoMesh)"
	}
	if f.Silent > 0 {
		message += fmt.Sprintf("; %d not polling", f.Silent)
	}
	return reason, strings.Join(append([]string{message}, gaps(f)...), "; ")
}

// gaps names what does not work as the policy's author would expect.
func gaps(f facts) []string {
	var phrases []string
	add := func(n int32, one, many, rest string) {
		if n == 1 {
			phrases = append(phrases, fmt.Sprintf("1 %s %s", one, rest))
		} else if n > 1 {
			phrases = append(phrases, fmt.Sprintf("%d %s %s", n, many, rest))
		}
	}
	add(f.Unguarded, "selected pod has", "selected pods have", "no filter")
	add(f.Unproxied, "selected pod has", "selected pods have", "no istio-proxy to call the filter")
	add(f.Unattached, "route is", "routes are", "not attached by a ShieldPolicy")
	add(f.ClosedPins, "pin is", "pins are", "past the namespace's size limit, approving nothing")
	return phrases
}

// readyOf returns the zero condition if there is none.
func readyOf(status *v1alpha1.PolicyStatus) metav1.Condition {
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}
