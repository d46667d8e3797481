//go:build stress

package stress

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

func TestLiveStreamsBesideIdleOnes(t *testing.T) {
	r := newRig(t, "", stack.Options{})
	idle, live := scaled(5000, 100), scaled(2000, 40)
	// Envoy opens a connection for each 1,024 streams and keeps it. gRPC has three goroutines for each.
	r.keptGoroutines = float64(3 * ((idle + live) / 1024))
	var open atomic.Int64
	var streams sync.WaitGroup
	// openAll starts n streams, a few at a time, and returns once each has its first token.
	openAll := func(n int, c call) (firstTokens []time.Duration) {
		firstTokens = make([]time.Duration, n)
		each(n, 64, func(i int) {
			begun, c, start := make(chan struct{}), c, time.Now()
			begin := sync.OnceFunc(func() { close(begun) })
			c.onFirstByte = func(func()) { open.Add(1); begin() }
			streams.Go(func() { defer begin(); r.want(r.do(c), whole) })
			<-begun
			firstTokens[i] = time.Since(start)
		})
		return firstTokens
	}

	wake, flow := make(chan struct{}), make(chan struct{})
	openAll(idle, secretStream(until(wake)))
	held := r.usage()
	r.note("%.0f KiB for each idle stream", (held.heap+held.stacks-r.before.heap-r.before.stacks)/float64(idle)/1024)

	pieces := slices.Repeat([]string{deltas("One more line of the answer.\n")}, 40)
	pieces = append(pieces, gt.ChatFinish)
	var ended sync.WaitGroup
	ended.Add(live)
	upstream := streamOf(func(r *http.Request) { until(flow)(r); time.Sleep(50 * time.Millisecond) }, pieces...)
	firstTokens := openAll(live, call{
		upstream: func(w http.ResponseWriter, r *http.Request) { defer ended.Done(); upstream(w, r) }, want: strings.Join(pieces, ""),
	})
	r.note("%d open at once; first token p50 %v, p99 %v", open.Load(), percentile(firstTokens, 50), percentile(firstTokens, 99))
	if close(flow); open.Load() == int64(idle+live) {
		ended.Wait()
	}
	close(wake)
	streams.Wait()
}

func TestManyLargeBodiesAtOnce(t *testing.T) {
	const memoryCap = 512 * mebibyte
	// These are what the operator gives a sidecar with that limit.
	r := newRig(t, "", stack.Options{FilterFlags: []string{"--max-buffered", scaled("64Mi", "4Mi")}, FilterEnv: []string{"GOMEMLIMIT=448MiB"}})
	request, bodies := question(prose(0, scaled(30, 1)*mebibyte)), scaled(100, 20)
	each(bodies, bodies, func(int) { r.want(r.do(call{request: request}), whole, unavailable) })
	if r.outcomes[whole] == 0 {
		t.Error("every body was refused")
	}
	r.want(r.do(call{request: request}), whole)
	if peak := r.peakResident(); !testing.Short() && peak > memoryCap {
		t.Errorf("the filter took %d MiB", peak/mebibyte)
	}
}

func TestSmallRequestsBesideAHugeScan(t *testing.T) {
	r := newRig(t, "", stack.Options{})
	timed := func(more func(done int) bool) (times []time.Duration) {
		for more(len(times)) {
			got := r.do(call{})
			r.want(got, whole)
			times = append(times, got.firstByte)
		}
		return times
	}
	alone := timed(func(done int) bool { return done < 200 })
	var scanned atomic.Bool
	go func() {
		defer scanned.Store(true)
		r.want(r.do(call{request: question(prose(1, scaled(30, 1)*mebibyte))}), whole)
	}()
	beside := timed(func(done int) bool { return done == 0 || !scanned.Load() })
	r.note("p50 %v and p99 %v; alone, %v and %v", percentile(beside, 50), percentile(beside, 99), percentile(alone, 50), percentile(alone, 99))
}
