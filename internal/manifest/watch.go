package manifest

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Watcher reports changes to the files since they were loaded.
type Watcher struct {
	paths []string
	// reported is what the caller last heard of, and polled what was last read.
	reported, polled reading
	// used has the files that held a manifest in the last good Set.
	used map[string]bool
}

// reading is the content of the files at one time, or why there is none.
type reading struct {
	files []file
	err   error
}

func read(paths []string) reading {
	files, err := readFiles(paths)
	return reading{files: files, err: err}
}

func (r reading) equal(other reading) bool {
	return slices.Equal(r.files, other.files) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

// NewWatcher loads paths as [Load] does. The Watcher compares with the very
// bytes that were loaded, so it misses no change made before it runs.
func NewWatcher(paths ...string) (*Watcher, *Set, error) {
	first := read(paths)
	w := &Watcher{paths: slices.Clone(paths), reported: first, polled: first}
	set, err := w.load(first)
	if err != nil {
		return nil, nil, err
	}
	return w, set, nil
}

// Run reads the files at every interval until ctx ends. Once new content has
// stayed the same for a whole interval, it calls changed, once, with the new Set
// or with an error. After an error the caller should keep the Set that it has.
// Run must not be called concurrently.
func (w *Watcher) Run(ctx context.Context, interval time.Duration, changed func(*Set, error)) {
	for {
		// Unlike a ticker, this leaves a whole interval after a slow callback.
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
			w.poll(changed)
		}
	}
}

func (w *Watcher) poll(changed func(*Set, error)) {
	now := read(w.paths)
	stable := now.equal(w.polled)
	w.polled = now
	if stable && !now.equal(w.reported) {
		w.reported = now
		changed(w.load(now))
	}
}

func (w *Watcher) load(r reading) (*Set, error) {
	if r.err != nil {
		return nil, r.err
	}
	set, used, err := load(r.files)
	if err != nil {
		return nil, err
	}
	// "generate > policy.yaml" leaves the file empty for as long as it takes,
	// and for good if it fails.
	for _, f := range r.files {
		if w.used[f.path] && !used[f.path] {
			return nil, fmt.Errorf("%s:1: the file no longer has a manifest; to drop its policies, delete it", f.path)
		}
	}
	w.used = used
	return set, nil
}
