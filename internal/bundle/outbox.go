package bundle

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"
)

const (
	// maxReportBytes leaves room for the rest of a report.
	maxReportBytes = MaxSightingsBytes - 4<<10
	maxOutboxBytes = 16 << 20
	maxRecent      = 1 << 15
	// repeatAfter is how long the same sighting is not queued again. It is queued
	// again at all because the operator may lose one that it has accepted.
	repeatAfter = time.Minute
)

// subject is what one report is about.
type subject struct {
	pin       Ref
	namespace string
}

// slot is the place of a definition. Only its newest sighting matters.
type slot struct {
	subject
	kind, name string
}

type report struct {
	subject
	definitions map[slot]Sighting
	size        int
}

// outbox holds the reports that wait to be sent, at most one for each subject. It
// is safe for concurrent use.
type outbox struct {
	mu      sync.Mutex
	waiting []*report
	size    int
	// recent has the digest of what was last queued, until forgetAt.
	recent   map[slot][sha256.Size]byte
	forgetAt time.Time
	dropped  uint64
	// wake is signalled while a report waits.
	wake chan struct{}
}

func newOutbox() *outbox {
	return &outbox{recent: map[slot][sha256.Size]byte{}, wake: make(chan struct{}, 1)}
}

func (o *outbox) add(about subject, s Sighting, now time.Time) {
	key, digest := slot{about, s.Kind, s.Name}, sha256.Sum256(s.Definition)
	o.mu.Lock()
	defer o.mu.Unlock()
	if now.After(o.forgetAt) || len(o.recent) >= maxRecent {
		clear(o.recent)
		o.forgetAt = now.Add(repeatAfter)
	}
	if o.recent[key] != digest && o.put(key, s) {
		o.recent[key] = digest
	}
}

// encodedSize is an upper bound: JSON spends up to six bytes on each of a name's.
func (s Sighting) encodedSize() int { return len(s.Definition) + 6*len(s.Name) + 64 }

// put queues a copy of s, and reports whether there was room.
func (o *outbox) put(key slot, s Sighting) bool {
	r, grown := o.find(key.subject), s.encodedSize()
	older, replaces := r.definitions[key]
	if replaces {
		grown -= older.encodedSize()
	}
	if r.size+grown > maxReportBytes || o.size+grown > maxOutboxBytes || !replaces && len(r.definitions) >= MaxSightings {
		o.dropped++
		return false
	}
	if r.definitions == nil {
		r.definitions, o.waiting = map[slot]Sighting{}, append(o.waiting, r)
	}
	s.Definition = slices.Clone(s.Definition)
	r.definitions[key], r.size, o.size = s, r.size+grown, o.size+grown
	o.signal()
	return true
}

// find returns the subject's waiting report, or else an empty one.
func (o *outbox) find(about subject) *report {
	if i := slices.IndexFunc(o.waiting, func(r *report) bool { return r.subject == about }); i >= 0 {
		return o.waiting[i]
	}
	return &report{subject: about}
}

func (o *outbox) signal() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// take removes the oldest report, or returns nil.
func (o *outbox) take() *report {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.waiting) == 0 {
		return nil
	}
	r := o.waiting[0]
	o.waiting, o.size = slices.Delete(o.waiting, 0, 1), o.size-r.size
	if len(o.waiting) > 0 {
		o.signal()
	}
	return r
}

// putBack queues a report that was lost, behind those of other subjects.
func (o *outbox) putBack(lost *report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, s := range lost.definitions {
		if _, superseded := o.find(lost.subject).definitions[key]; !superseded && !o.put(key, s) {
			delete(o.recent, key)
		}
	}
}
