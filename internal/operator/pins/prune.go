package pins

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// unknownLifetime ends an entry that no rollback can clear. The name stays withheld,
// and is reported again if the server still lists it.
const unknownLifetime = 7 * 24 * time.Hour

func (d *draft) drop(unwanted func(v1alpha1.Drift) bool) {
	had := len(d.status.Drift)
	if d.status.Drift = slices.DeleteFunc(d.status.Drift, unwanted); had > 0 && len(d.status.Drift) == 0 {
		d.status.DriftOmitted = false
	}
}

// review judges the drift by a spec that has changed.
func (d *draft) review() {
	if d.status.ObservedGeneration == d.generation {
		return
	}
	d.status.ObservedGeneration = d.generation
	if d.spec.Poll == nil || d.pin == nil {
		meta.RemoveStatusCondition(&d.status.Conditions, v1alpha1.PolledCondition)
	}
	if d.pin == nil {
		return // Filters keep to the last good spec, and so to its drift.
	}
	d.status.DriftOmitted = false
	// The list is in the order of arrival. An entry that is now approved is a sighting
	// of an approved definition, so it clears the versions that came before it.
	cleared := map[subject]bool{}
	for i := range slices.Backward(d.status.Drift) {
		entry := &d.status.Drift[i]
		d.regrade(entry)
		if about := subjectOf(*entry); cleared[about] || d.approves(*entry) {
			cleared[about], entry.Digest = true, ""
		}
	}
	d.drop(func(entry v1alpha1.Drift) bool {
		return entry.Digest == "" || entry.Namespace == polled && d.spec.Poll == nil
	})
}

func (d *draft) regrade(entry *v1alpha1.Drift) {
	kind := pin.Kind(entry.Kind)
	if digest, err := pin.Digest(kind, []byte(entry.Definition), d.spec.IgnoreMeta); err == nil {
		entry.Digest = digest
		d.grade(entry)
	} else if state := string(d.pin.CheckDigest(kind, entry.Name, entry.Digest)); state != entry.State {
		entry.State, entry.Severity = state, string(detect.High)
	}
}

// expire drops the unknown names that filters reported long ago. It returns the time
// until the next is due, or zero.
func (d *draft) expire() (wait time.Duration) {
	d.drop(func(entry v1alpha1.Drift) bool {
		if pin.State(entry.State) != pin.Unknown || entry.Namespace == polled {
			return false
		}
		left := entry.FirstSeen.Add(unknownLifetime).Sub(d.now)
		if left > 0 && (wait == 0 || left < wait) {
			wait = left
		}
		return left <= 0
	})
	return wait
}
