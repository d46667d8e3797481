package decision

import (
	"encoding/json"
	"net/http"
	"sync"
)

// RecentPath is where a [Recent] is served, before an ID.
const RecentPath = "/decisions/"

// recentBytes bounds the memory of a [Recent].
const recentBytes = 4 << 20

// Recent keeps the latest records. The zero value is ready, and safe for concurrent use.
type Recent struct {
	mu      sync.Mutex
	records []*Record
	size    int
}

// Add keeps r, and forgets the oldest records to make room.
func (m *Recent) Add(r *Record) {
	size := r.footprint()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records, m.size = append(m.records, r), m.size+size
	for m.size > recentBytes && len(m.records) > 1 {
		m.size -= m.records[0].footprint()
		m.records[0], m.records = nil, m.records[1:]
	}
}

// ServeHTTP answers with the JSON lines of the ID that follows [RecentPath].
func (m *Recent) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/jsonl")
	for _, r := range m.find(request.URL.Path[len(RecentPath):]) {
		if json.NewEncoder(w).Encode(r) != nil {
			return
		}
	}
}

func (m *Recent) find(id string) (found []*Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.records {
		if r.ID == id {
			found = append(found, r)
		}
	}
	return found
}

// footprint estimates the memory that r takes.
func (r *Record) footprint() int {
	const perItem = 384
	size := 2 * perItem
	if r.Probe != nil {
		size += perItem * len(r.Probe.Selected)
	}
	for i := range r.Policies {
		p := &r.Policies[i]
		size += perItem + len(p.Input)
		for _, reason := range p.Reasons {
			size += perItem + len(reason.Reason)
		}
		for j := range p.Findings {
			f := &p.Findings[j]
			size += perItem + len(f.Path) + len(f.Detail) + len(f.Preview) + 48*len(f.OtherFingerprints)
		}
	}
	return size
}
