package pin

import (
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
)

const (
	// maxListings counts each kind of each server.
	maxListings = 4096
	maxLearnt   = 65536
	// maxStoredBytes bounds the definitions that are kept to grade changes.
	// Past it, only digests are kept.
	maxStoredBytes = 16 << 20
)

// FirstUse pins servers to the definitions that they show first. It is safe for
// concurrent use.
//
// It forgets nothing, or a flood of servers could make room for a changed tool.
// It learns at most 4,096 listings (a kind of a server), [MaxDefinitions] names
// in each and 65,536 in all. Whatever does not fit is Unknown.
type FirstUse struct {
	mu          sync.RWMutex
	listings    map[listingID]*listing
	learnt      int
	storedBytes int
}

// hashed stands for a name, whose length the sender chooses.
type hashed [sha256.Size]byte

func hash(name string) hashed { return sha256.Sum256([]byte(name)) }

type listingID struct {
	server hashed
	kind   Kind
}

type listing struct {
	approvals map[hashed]approval
	complete  bool
	// pages is how many have been learnt from the start.
	pages int
}

// NewFirstUse returns a FirstUse that has learnt nothing.
func NewFirstUse() *FirstUse { return &FirstUse{listings: map[listingID]*listing{}} }

// Learn approves the names on one page of a listing, until a page that completes
// it. A name keeps its first definition. A malformed definition is not learnt.
func (f *FirstUse) Learn(server string, kind Kind, definitions map[string][]byte, complete bool) {
	f.LearnPage(server, kind, -1, definitions, complete)
}

// LearnPage is Learn for the page with this index, which is negative if unknown.
// A page teaches only once, or a list that is never read to its end would stay open.
func (f *FirstUse) LearnPage(server string, kind Kind, index int, definitions map[string][]byte, complete bool) {
	id := listingID{hash(server), kind}
	if len(definitions) == 0 && !complete || !f.isOpen(id) {
		return
	}
	digests := make(map[string]string, len(definitions))
	for name, definition := range definitions {
		if digest, err := Digest(kind, definition, nil); err == nil {
			digests[name] = digest
		}
	}
	// Sorted, so that every replica keeps the same names at a limit.
	names := slices.Sorted(maps.Keys(digests))

	f.mu.Lock()
	defer f.mu.Unlock()
	l := f.listings[id]
	if l == nil && len(f.listings) < maxListings {
		l = &listing{approvals: map[hashed]approval{}}
		f.listings[id] = l
	}
	if l == nil || l.complete {
		return
	}
	if index < 0 || index >= l.pages {
		for _, name := range names {
			f.add(l, hash(nameOf(kind, name)), digests[name], definitions[name])
		}
	}
	l.pages, l.complete = max(l.pages, index+1), complete
}

func (f *FirstUse) isOpen(id listingID) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	l := f.listings[id]
	return l == nil || !l.complete
}

func (f *FirstUse) add(l *listing, name hashed, digest string, definition []byte) {
	if _, known := l.approvals[name]; known || len(l.approvals) >= MaxDefinitions || f.learnt >= maxLearnt {
		return
	}
	approved := approval{digests: []string{digest}}
	if f.storedBytes+len(definition) <= maxStoredBytes {
		approved.definition = slices.Clone(definition)
		f.storedBytes += len(definition)
	}
	l.approvals[name] = approved
	f.learnt++
}

// Check is as [Pin.Check]. It gives None while nothing of the kind has been
// learnt from the server, unless there is no room left to learn it.
func (f *FirstUse) Check(server string, kind Kind, name string, definition []byte) Status {
	approved, status := f.find(listingID{hash(server), kind}, hash(nameOf(kind, name)))
	if status.State != Approved {
		return status
	}
	return approved.check(kind, definition, nil)
}

func (f *FirstUse) find(id listingID, name hashed) (approval, Status) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if l := f.listings[id]; l != nil {
		if approved, known := l.approvals[name]; known {
			return approved, Status{State: Approved}
		}
	} else if len(f.listings) < maxListings {
		return approval{}, Status{State: None}
	}
	return approval{}, unknown
}
