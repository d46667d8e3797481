package status

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

const (
	// rolloutGrace is how long filters may be behind before status says so. An ordinary
	// change then costs one write, and Ready does not flicker.
	rolloutGrace = 5 * time.Second
	// writeGap is the least time between two writes about one generation.
	writeGap = time.Second
)

// pacer decides when a changed status is written. It is safe for concurrent use.
type pacer struct {
	mu       sync.Mutex
	policies map[types.NamespacedName]pace
}

type pace struct {
	// behind is when an unwritten status first said that filters are behind.
	behind, written time.Time
}

// delay is how long the step from old to next must still wait, if it is positive.
func (p *pacer) delay(key types.NamespacedName, old, next *v1alpha1.PolicyStatus, f facts, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := p.policies[key]
	var delay time.Duration
	if readyOf(next).Reason == progressingReason {
		if state.behind.IsZero() {
			state.behind = now
		}
		delay = state.behind.Add(rolloutGrace).Sub(now)
	} else {
		state.behind = time.Time{}
	}
	p.policies[key] = state
	if old.ObservedGeneration != next.ObservedGeneration {
		return delay
	}
	// A new leader does not contradict the last before it has heard from the filters.
	if f.Silent+f.Starting > 0 && (next.CurrentFilters < old.CurrentFilters || readyOf(old).Reason == rejectedReason) {
		delay = max(delay, f.Unsure)
	}
	return max(delay, state.written.Add(writeGap).Sub(now))
}

// settle notes that the status is up to date, by a write at the given time or, for the
// zero time, by itself.
func (p *pacer) settle(key types.NamespacedName, written time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if written.IsZero() {
		written = p.policies[key].written
	}
	p.policies[key] = pace{written: written}
}

func (p *pacer) forget(key types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.policies, key)
}
