package delivery

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxPollsPerPod = 8
	// forgetAfter is how long a replica remembers a filter that has stopped calling it.
	forgetAfter = 2 * time.Minute
)

// report is what one filter is enforcing, in terms that the leader can use without
// knowing the filter's snapshot. It never changes.
type report struct {
	Pod podID `json:"pod"`
	// At orders the reports that different replicas make of one filter.
	At time.Time `json:"at"`
	// Loaded and Rejected are sorted.
	Loaded   []stamp `json:"loaded,omitempty"`
	Rejected []stamp `json:"rejected,omitempty"`
}

// roster holds the filters that call this replica. It is safe for concurrent use.
type roster struct {
	// fresh holds the filters whose report has yet to be relayed.
	fresh *pending[*filter]

	mu      sync.Mutex
	filters map[podID]*filter
}

// filter is what a replica remembers of one caller.
type filter struct {
	id               podID
	polls, sightings gauge
	sightingRate     *rate.Limiter
	report           atomic.Pointer[report]
	calledAt         time.Time // Guarded by the roster's lock.

	mu sync.Mutex
	// offered is the edition that last applied to it, and loaded the one that it last named.
	offered, loaded *edition
	servedAt        time.Time
}

// gauge counts the requests that are under way.
type gauge struct{ atomic.Int32 }

func (g *gauge) enter(limit int32) bool {
	if g.Add(1) > limit {
		g.leave()
		return false
	}
	return true
}

func (g *gauge) leave() { g.Add(-1) }

func newRoster() *roster {
	return &roster{fresh: newPending[*filter](), filters: map[podID]*filter{}}
}

func (r *roster) filter(id podID) *filter {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.filters[id]
	if f == nil {
		f = &filter{id: id, sightingRate: rate.NewLimiter(sightingsPerSecond, sightingsBurst)}
		r.filters[id] = f
	}
	f.calledAt = time.Now()
	return f
}

// report records a filter's claim, if its revision is one that this replica knows.
func (r *roster) report(f *filter, c claim) bool {
	known := f.edition(c.revision)
	if known == nil && c.revision != "" {
		return false
	}
	r.record(f, c, known)
	return true
}

// record takes nil for a filter that enforces nothing that is known.
func (r *roster) record(f *filter, c claim, loaded *edition) {
	made := &report{Pod: f.id, At: time.Now()}
	if loaded != nil {
		for _, p := range loaded.policies {
			if len(c.rejected) > 0 && c.rejected[p.ref.String()] {
				made.Rejected = append(made.Rejected, p.stamp)
			} else {
				made.Loaded = append(made.Loaded, p.stamp)
			}
		}
	}
	slices.Sort(made.Loaded)
	slices.Sort(made.Rejected)
	f.mu.Lock()
	f.loaded = loaded
	f.mu.Unlock()
	f.report.Store(made)
	r.fresh.add(f)
}

// refresh has the reports of the filters that are calling relayed again, and forgets
// the filters that left long ago.
func (r *roster) refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, f := range r.filters {
		switch {
		case f.polls.Load() > 0:
			r.fresh.add(f)
		case time.Since(f.calledAt) > forgetAfter:
			delete(r.filters, id)
		}
	}
}

func (r *roster) takeFresh() []*report {
	var reports []*report
	for f := range r.fresh.take() {
		if made := f.report.Load(); made != nil {
			reports = append(reports, made)
		}
	}
	return reports
}

// edition returns the one with this revision, if the filter has lately had it.
func (f *filter) edition(revision string) *edition {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range []*edition{f.offered, f.loaded} {
		if e != nil && e.revision == revision {
			return e
		}
	}
	return nil
}

func (f *filter) offer(e *edition, served bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.offered = e
	if served {
		f.servedAt = time.Now()
	}
}

// pause is how long the filter's next snapshot must wait.
func (f *filter) pause() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	return time.Until(f.servedAt.Add(deliveryGap))
}
