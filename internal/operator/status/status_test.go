package status

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
)

// The tests against an API server are in package delivery, where they have filters.

type coverage = delivery.Coverage

func TestSummarize(t *testing.T) {
	all := coverage{Filters: 3, Current: 3}
	reasons := map[metav1.ConditionStatus]string{"True": "Attached", "False": "Conflict", "Unknown": "NoMesh"}
	for _, c := range []struct {
		facts           facts
		attached        metav1.ConditionStatus
		reason, message string
	}{
		{facts{Coverage: all}, "True", "FiltersCurrent", "3/3 filters current"},
		{facts{Coverage: all}, "Unknown", "FiltersCurrent", "3/3 filters current, but nothing is attached (NoMesh)"},
		{facts{Coverage: coverage{Filters: 1, Current: 1, Routes: 1}}, "Unknown", "FiltersCurrent", "1/1 filters current, but only routes are attached (NoMesh)"},
		{facts{Coverage: coverage{Unproxied: 1}}, "True", "NoFilters", "1 selected pod has no istio-proxy to call the filter"},
		{facts{Coverage: coverage{Unattached: 2}}, "True", "NoFilters", "2 routes are not attached by a ShieldPolicy"},
		{facts{Coverage: coverage{Starting: 1}}, "True", "Progressing", "its filters' pods are pending"},
		{facts{Coverage: coverage{Filters: 1, Current: 1, Starting: 1}}, "True", "FiltersCurrent", "1/1 filters current"},
		{facts{Coverage: coverage{Filters: 1, Current: 1, ClosedPins: 1}}, "True", "FiltersCurrent", "1/1 filters current; 1 pin is past the namespace's size limit, approving nothing"},
		{facts{Coverage: all}, "False", "NotAttached", "3/3 filters current, but not attached (Conflict)"},
		{facts{Coverage: coverage{Filters: 1, Current: 1, Unguarded: 2}}, "True", "FiltersCurrent", "1/1 filters current; 2 selected pods have no filter"},
		{facts{Coverage: coverage{Filters: 3, Current: 1, Silent: 1}}, "True", "Progressing", "1/3 filters current; 1 not polling"},
		{facts{Coverage: coverage{Filters: 3, Current: 2, Rejected: 1}}, "True", "Rejected", "2/3 filters current; 1 could not load the policy: see the filter's log"},
		{facts{}, "True", "NoMatch", "the policy selects no pods"},
		{facts{Coverage: coverage{Unguarded: 1}}, "True", "NoFilters", "1 selected pod has no filter: label pods shieldmesh.io/inject=true and recreate them"},
		{facts{targetsRoutes: true}, "True", "NoFilters", "targetRefs need the shared filter, which is not installed"},
		{facts{targetsRoutes: true, sharedFilter: true}, "True", "NoMatch", "targetRefs match no HTTPRoute of this namespace"},
		{facts{Coverage: coverage{Routes: 1}, targetsRoutes: true, sharedFilter: true}, "True", "NoFilters", "the shared filter has no pods"},
		{facts{Coverage: coverage{Filters: 3, Refused: "no"}}, "False", "Refused", "no"},
	} {
		c.facts.generation = 7
		old := &v1alpha1.PolicyStatus{Conditions: []metav1.Condition{
			{Type: v1alpha1.AttachedCondition, Status: c.attached, Reason: reasons[c.attached], ObservedGeneration: 7},
			{Type: v1alpha1.StalledCondition, Status: metav1.ConditionTrue},
		}}
		got := summarize(old, c.facts)
		ready := readyOf(got)
		if ready.Reason != c.reason || ready.Message != c.message || ready.ObservedGeneration != 7 || got.ObservedGeneration != 7 ||
			(ready.Status == metav1.ConditionTrue) != (c.reason == "FiltersCurrent") {
			t.Errorf("want %s, %q; got %+v", c.reason, c.message, ready)
		}
		if stalled := meta.FindStatusCondition(got.Conditions, v1alpha1.StalledCondition); (stalled != nil) != (c.reason == "Refused") {
			t.Errorf("%s: Stalled is %+v", c.reason, stalled)
		}
		if diff := cmp.Diff(got, summarize(got, c.facts)); diff != "" {
			t.Errorf("%s: the same facts changed the status:\n%s", c.reason, diff)
		}
	}
}

func attachedAt(generation int64) *v1alpha1.PolicyStatus {
	return &v1alpha1.PolicyStatus{Conditions: []metav1.Condition{
		{Type: v1alpha1.AttachedCondition, Status: metav1.ConditionTrue, ObservedGeneration: generation},
	}}
}

func TestReadyWaitsForThisGenerationToBeAttached(t *testing.T) {
	for _, old := range []*v1alpha1.PolicyStatus{{}, attachedAt(1)} {
		if got := readyOf(summarize(old, facts{Coverage: coverage{Filters: 1, Current: 1}, generation: 2})); got.Reason != progressingReason {
			t.Errorf("after %+v, got %+v", old.Conditions, got)
		}
	}
}

func TestTransitionTimeMovesOnlyWithStatus(t *testing.T) {
	then := metav1.NewTime(time.Unix(1000, 0))
	old := attachedAt(2)
	old.Conditions = append(old.Conditions, metav1.Condition{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionTrue, LastTransitionTime: then})
	for current, moves := range map[int32]bool{4: false, 3: true} {
		got := readyOf(summarize(old, facts{Coverage: coverage{Filters: 4, Current: current}, generation: 2}))
		if got.LastTransitionTime.Equal(&then) == moves {
			t.Errorf("with %d current, the time is %v", current, got.LastTransitionTime)
		}
	}
}

func TestPacer(t *testing.T) {
	start, key := time.Unix(1000, 0), types.NamespacedName{Name: "p"}
	old := summarize(attachedAt(1), facts{Coverage: coverage{Filters: 2, Current: 2}, generation: 1})
	unheard := coverage{Filters: 2, Silent: 2, Unsure: time.Minute}
	for name, c := range map[string]struct {
		facts facts
		// The delays are those just after a write, and once the grace is over.
		first, later time.Duration
	}{
		"a new generation is ready":       {facts{Coverage: coverage{Filters: 2, Current: 2}, generation: 2}, 0, 0},
		"a new generation is on its way":  {facts{Coverage: coverage{Filters: 2}, generation: 2}, rolloutGrace, 0},
		"another filter is current":       {facts{Coverage: coverage{Filters: 3, Current: 3}, generation: 1}, writeGap, 0},
		"a new leader has heard nothing":  {facts{Coverage: unheard, generation: 1}, time.Minute, time.Minute},
		"nor from pending pods":           {facts{Coverage: coverage{Starting: 2, Unsure: time.Minute}, generation: 1}, time.Minute, time.Minute},
		"and the generation is new to it": {facts{Coverage: unheard, generation: 2}, rolloutGrace, 0},
	} {
		p := pacer{policies: map[types.NamespacedName]pace{}}
		p.settle(key, start)
		next := summarize(attachedAt(c.facts.generation), c.facts)
		first := max(0, p.delay(key, old, next, c.facts, start))
		later := max(0, p.delay(key, old, next, c.facts, start.Add(rolloutGrace)))
		if first != c.first || later != c.later {
			t.Errorf("%s: delays %v and %v, want %v and %v", name, first, later, c.first, c.later)
		}
	}
}
