package pins

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/visible"
)

const (
	noDriftReason     = "NoDrift"
	driftedReason     = "Drifted"
	invalidSpecReason = "InvalidSpec"

	// maxMessageBytes is within what an Event may have.
	maxMessageBytes = 1000
)

// summarize sets Ready, Drifted and Stalled.
func (d *draft) summarize() {
	ready, reason, message := true, noDriftReason, "No drift has been seen"
	if len(d.status.Drift) > 0 || d.status.DriftOmitted {
		ready, reason, message = false, driftedReason, describeDrift(d.status)
		d.set(v1alpha1.DriftedCondition, true, reason, message)
	} else {
		meta.RemoveStatusCondition(&d.status.Conditions, v1alpha1.DriftedCondition)
	}
	if len(d.faults) > 0 {
		ready, reason, message = false, invalidSpecReason, d.faults[0].Error()
		d.set(v1alpha1.StalledCondition, true, reason, message)
	} else {
		meta.RemoveStatusCondition(&d.status.Conditions, v1alpha1.StalledCondition)
	}
	d.set(v1alpha1.ReadyCondition, ready, reason, message)
}

func (d *draft) set(conditionType string, isTrue bool, reason, message string) {
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	if message = visible.Escape(strings.ReplaceAll(message, "\n", " ")); len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
	}
	meta.SetStatusCondition(&d.status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: message,
		ObservedGeneration: d.generation, LastTransitionTime: metav1.NewTime(d.now),
	})
}

// describeDrift counts names, and gives the gravest one, in ASCII and between quotes.
func describeDrift(status *v1alpha1.PinStatus) string {
	var gravest v1alpha1.Drift
	states, seen, bare, withheld := map[pin.State]int{}, map[subject]bool{}, 0, 0
	for _, entry := range status.Drift {
		if name := (subject{kind: entry.Kind, name: entry.Name}); !seen[name] {
			seen[name] = true
			states[pin.State(entry.State)]++
		}
		if detect.Severity(entry.Severity).Rank() > detect.Severity(gravest.Severity).Rank() {
			gravest = entry
		}
		if holdsSecret(&entry) {
			withheld++
		} else if entry.Definition == "" {
			bare++
		}
	}
	var parts []string
	if len(seen) > 0 {
		label := gravest.Kind
		if gravest.Name != "" {
			label += fmt.Sprintf(" %+.48q", gravest.Name)
		}
		parts = append(parts, fmt.Sprintf("%d changed, %d unknown: %s (%s)", states[pin.Changed], states[pin.Unknown], label, gravest.Severity))
	}
	if len(seen) > 1 {
		parts[0] += fmt.Sprintf(" and %d more", len(seen)-1)
	}
	if bare > 0 {
		parts = append(parts, fmt.Sprintf("no room for %d of the definitions", bare))
	}
	if withheld > 0 {
		parts = append(parts, fmt.Sprintf("%d definitions withheld for a secret in them", withheld))
	}
	if status.DriftOmitted {
		parts = append(parts, "more drift was seen than there is room to list")
	}
	return strings.Join(parts, "; ")
}

// transitions returns the conditions that deserve an Event: Ready and Polled, when
// their reasons change, unless they start out well.
func transitions(before, after []metav1.Condition) []metav1.Condition {
	var news []metav1.Condition
	for _, conditionType := range []string{v1alpha1.ReadyCondition, v1alpha1.PolledCondition} {
		old, now := meta.FindStatusCondition(before, conditionType), meta.FindStatusCondition(after, conditionType)
		if now != nil && (old == nil && now.Status != metav1.ConditionTrue || old != nil && old.Reason != now.Reason) {
			news = append(news, *now)
		}
	}
	return news
}

func eventType(c metav1.Condition) string {
	if c.Status == metav1.ConditionTrue {
		return corev1.EventTypeNormal
	}
	return corev1.EventTypeWarning
}
