package main

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// headroom is the least that is allocated between two collections. With Go's
	// default, a heap this small is collected after every few large requests.
	headroom = 48 << 20
	// The filter is at rest if it allocates under restBytes in a restInterval.
	restInterval, restBytes = 5 * time.Second, 1 << 20
	// worthReturning is how much must have been allocated since memory was last returned.
	worthReturning = 8 << 20
)

// manageMemory tunes the garbage collector until ctx ends. GOMEMLIMIT and GOGC, where
// they are set, have the last word.
func manageMemory(ctx context.Context) {
	// The share is the one that the operator gives its sidecars.
	if _, err := memlimit.Set(memlimit.WithRatio(7.0 / 8)); err != nil {
		slog.Debug("the cgroup's memory limit is unknown", "error", err)
	}
	if os.Getenv("GOGC") == "" {
		keepHeadroom(ctx, 0)
	}
	ticker := time.NewTicker(restInterval)
	defer ticker.Stop()
	for watch := new(restWatch); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if watch.shouldReturn(heapMetric("/gc/heap/allocs:bytes")) {
				runtime.GC() // Pools give up their buffers at the second collection.
				debug.FreeOSMemory()
			}
		}
	}
}

// keepHeadroom sets the collector's pace, and does so again after each collection.
func keepHeadroom(ctx context.Context, current int) {
	percent := gcPercent(heapMetric("/gc/heap/live:bytes"))
	if percent != current {
		debug.SetGCPercent(percent)
	}
	if ctx.Err() == nil {
		runtime.AddCleanup(new(*byte), func(percent int) { keepHeadroom(ctx, percent) }, percent)
	}
}

// gcPercent leaves headroom above a small heap, and Go's default above a large one.
// It moves in steps, since each change stops the world.
func gcPercent(live uint64) int {
	const standard, step, smallestHeap = 100, 25, 8 << 20
	return max(standard, int(100*headroom/max(live, smallestHeap))/step*step)
}

// restWatch tells when a burst of work is over.
type restWatch struct{ lastLook, lastReturn uint64 }

// shouldReturn takes the bytes allocated so far, once in every restInterval.
func (w *restWatch) shouldReturn(allocated uint64) bool {
	resting := allocated-w.lastLook < restBytes
	if w.lastLook = allocated; !resting || allocated-w.lastReturn < worthReturning {
		return false
	}
	w.lastReturn = allocated
	return true
}

func heapMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
