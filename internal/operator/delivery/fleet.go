package delivery

import (
	"slices"
	"sync"
	"time"
)

// Fleet is what the leader knows of the filters of all replicas. It is safe for
// concurrent use.
type Fleet struct {
	catalog *catalog
	expiry  time.Duration

	// mu is taken after the catalog's lock, never before.
	mu sync.RWMutex
	// opened is zero until this replica leads.
	opened  time.Time
	reports map[podID]heardReport
}

type heardReport struct {
	*report
	heard time.Time
}

func newFleet(catalog *catalog, expiry time.Duration) *Fleet {
	return &Fleet{catalog: catalog, expiry: expiry, reports: map[podID]heardReport{}}
}

func (f *Fleet) open() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.opened = time.Now()
}

// record takes reports, unless this replica does not lead.
func (f *Fleet) record(reports []*report) bool {
	var changed []podID
	now := time.Now()
	f.mu.Lock()
	if f.opened.IsZero() {
		f.mu.Unlock()
		return false
	}
	for _, r := range reports {
		old, known := f.reports[r.Pod]
		// A replica that the filter has left may still speak for it. The later report wins,
		// but only while it is repeated, since the replicas' clocks may disagree.
		if known && r.At.Before(old.At) && now.Sub(old.heard) < f.expiry/3 {
			continue
		}
		f.reports[r.Pod] = heardReport{r, now}
		if !known || !slices.Equal(old.Loaded, r.Loaded) || !slices.Equal(old.Rejected, r.Rejected) {
			changed = append(changed, r.Pod)
		}
	}
	f.mu.Unlock()
	for _, id := range changed {
		f.catalog.markPod(id)
	}
	return true
}

// expire drops the reports of filters that no replica speaks for.
func (f *Fleet) expire() {
	var gone []podID
	f.mu.Lock()
	for id, r := range f.reports {
		if time.Since(r.heard) > f.expiry {
			delete(f.reports, id)
			gone = append(gone, id)
		}
	}
	f.mu.Unlock()
	for _, id := range gone {
		f.catalog.markPod(id)
	}
}
