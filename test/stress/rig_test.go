//go:build stress

package stress

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

const (
	// patience bounds every exchange, and every wait.
	patience = 4 * time.Minute
	mebibyte = 1 << 20
	// What a filter may keep: its cache and pools, and the goroutines of Envoy's connection.
	cacheSize, heapSlack, goroutineSlack = "4Mi", 12 * mebibyte, 8
)

// rig is one scenario's stack, with its counts.
type rig struct {
	*harness.Stack
	t      *testing.T
	client *http.Client
	before usage
	// keptGoroutines is how many more than usual the scenario may leave.
	keptGoroutines float64
	// handlers maps a call's number to its upstream.
	handlers sync.Map
	calls    atomic.Int64

	mu       sync.Mutex
	outcomes map[string]int
	unwanted int
	notes    []string
}

type usage struct{ heap, stacks, goroutines, buffered float64 }

// newRig starts a stack. When the test ends, it checks that the filter has let go of
// everything, and adds a row to the table.
func newRig(t *testing.T, spec string, opts stack.Options) *rig {
	t.Helper()
	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	r := &rig{t: t, outcomes: map[string]int{}, client: &http.Client{Transport: &http.Transport{Protocols: &h2c, DisableCompression: true}}}
	opts.FilterBinary, opts.FilterEnv = *filterBinary, append(opts.FilterEnv, "GORACE=halt_on_error=1")
	opts.FilterFlags = append([]string{"--pprof", "--cache-size", cacheSize, "--rego-timeout", "1m"}, opts.FilterFlags...)
	if spec != "" {
		spec = harness.Policy(spec)
	}
	r.Stack = harness.Start(t, spec, http.HandlerFunc(r.dispatch), opts)
	r.before = r.usage()
	t.Cleanup(r.finish)
	return r
}

func (r *rig) finish() {
	r.client.CloseIdleConnections()
	peak, after := r.peakResident(), r.usage()
	settled := func() bool {
		after = r.usage()
		return after.buffered == 0 && after.goroutines <= r.before.goroutines+goroutineSlack+r.keptGoroutines && after.heap <= r.before.heap+heapSlack
	}
	if !r.eventually(time.Minute, settled) {
		r.t.Errorf("the filter used %+v before, and still uses %+v", r.before, after)
	}
	var counts []string
	for _, outcome := range slices.Sorted(maps.Keys(r.outcomes)) {
		counts = append(counts, fmt.Sprint(r.outcomes[outcome], " ", outcome))
	}
	if r.t.Failed() {
		r.note("FAILED")
	}
	table = append(table, []any{
		strings.TrimPrefix(r.t.Name(), "Test"), strings.Join(counts, ", "), peak / mebibyte,
		fmt.Sprintf("%.0f → %.0f", r.before.heap/mebibyte, after.heap/mebibyte),
		fmt.Sprintf("%.0f → %.0f", r.before.goroutines, after.goroutines), strings.Join(r.notes, "; "),
	})
}

// usage collects garbage twice, which empties the pools, and reads the filter's metrics.
func (r *rig) usage() usage {
	for range 2 {
		response, err := http.Get(r.FilterAdminURL + "/debug/pprof/heap?gc=1")
		if err != nil {
			r.t.Fatal(err)
		}
		_ = response.Body.Close()
	}
	return usage{
		r.metric("go_memstats_heap_alloc_bytes"), r.metric("go_memstats_stack_inuse_bytes"),
		r.metric("go_goroutines"), r.metric("shieldmesh_buffered_bytes"),
	}
}

func (r *rig) metric(name string) float64 {
	value, err := r.Metric(context.Background(), name)
	if err != nil {
		r.t.Fatal(err)
	}
	return value
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakResident is in bytes. It needs Linux.
func (r *rig) peakResident() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Filter.PID()))
	if err != nil {
		r.t.Fatal(err)
	}
	kibibytes, _ := strconv.Atoi(string(highWaterMark.FindSubmatch(status)[1]))
	return kibibytes << 10
}

func (r *rig) eventually(limit time.Duration, reached func() bool) bool {
	for deadline := time.Now().Add(limit); !reached(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (r *rig) await(what string, reached func() bool) {
	if !r.eventually(patience, reached) {
		r.t.Fatalf("timed out waiting for %s", what)
	}
}

func (r *rig) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// want counts an exchange's outcome, which must be one of those allowed.
func (r *rig) want(got result, allowed ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outcomes[got.outcome]++; slices.Contains(allowed, got.outcome) {
		return
	}
	if r.unwanted++; r.unwanted <= 3 {
		r.t.Errorf("an exchange was %s, want %v: status %d, error %v, %d bytes ending in %q",
			got.outcome, allowed, got.status, got.err, len(got.body), got.body[max(len(got.body)-300, 0):])
	}
}

// each runs work for 0 to n-1, at most width at a time, and waits.
func each(n, width int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, width) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}

// background keeps a few exchanges going until stop, which waits for them. Each worker
// makes at least one, and gives up by itself when patience runs out.
func background(work func(i int)) (stop func()) {
	const width = 8
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range width {
		workers.Go(func() {
			for going := true; going; going = ctx.Err() == nil {
				work(int(next.Add(1)))
			}
		})
	}
	return func() { cancel(); workers.Wait() }
}

// awaitExchanges waits until n more have begun.
func (r *rig) awaitExchanges(n int64) {
	target := r.calls.Load() + n
	r.await("more exchanges", func() bool { return r.calls.Load() >= target })
}

func percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)-1)*p/100].Round(100 * time.Microsecond)
}
