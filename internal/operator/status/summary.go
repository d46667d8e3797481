package status

import (
	"fmt"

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
	status.Filters, status.CurrentFilters, status.UnguardedPods = f.Filters, f.Current, f.Unguarded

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
		return noFiltersReason, fmt.Sprintf("%s: label pods %s=true and recreate them", unguarded(f.Unguarded), v1alpha1.InjectLabel)
	case f.Filters == 0 && f.Routes > 0:
		return noFiltersReason, "the shared filter has no pods"
	case f.Filters == 0:
		return noMatchReason, "the policy selects no pods"
	}

	reason, message = currentReason, fmt.Sprintf("%d/%d filters current", f.Current, f.Filters)
	switch {
	case f.Rejected > 0:
		reason, message = rejectedReason, fmt.Sprintf("%s; %d could not load the policy: see the filter's log", message, f.Rejected)
	case attached != nil && attached.Status == metav1.ConditionFalse:
		reason, message = notAttachedReason, fmt.Sprintf("%s, but not attached (%s)", message, attached.Reason)
	case f.Current < f.Filters:
		reason = progressingReason
	}
	if f.Silent > 0 {
		message += fmt.Sprintf("; %d not polling", f.Silent)
	}
	if f.Unguarded > 0 {
		message += "; " + unguarded(f.Unguarded)
	}
	return reason, message
}

func unguarded(pods int32) string {
	if pods == 1 {
		return "1 selected pod has no filter"
	}
	return fmt.Sprintf("%d selected pods have no filter", pods)
}

// readyOf returns the zero condition if there is none.
func readyOf(status *v1alpha1.PolicyStatus) metav1.Condition {
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}
