package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

const requestTimeout = time.Minute

// target is a running set-up: Envoy, and what processes its traffic.
type target struct {
	stack  *stack.Stack
	client *http.Client
	// inspects says that the processor is the filter.
	inspects bool
}

// sample is what one turn measured. CPU times are per request, and zero where
// the system does not report them.
type sample struct {
	requests               int
	perSecond              float64
	p50, p99               time.Duration
	envoyCPU, processorCPU time.Duration
	// loadCPU is that of the client and the upstream.
	loadCPU           time.Duration
	processorResident int
}

// keepBusy repeats a step on each connection for d, and at least once. It returns
// the times that the steps report, in order.
func keepBusy(ctx context.Context, connections int, d time.Duration, step func(context.Context, *bytes.Buffer) (time.Duration, error)) ([]time.Duration, error) {
	started, perConnection := time.Now(), make([][]time.Duration, connections)
	group, ctx := errgroup.WithContext(ctx)
	for i := range perConnection {
		group.Go(func() error {
			var reply bytes.Buffer
			for more := true; more; more = time.Since(started) < d {
				took, err := step(ctx, &reply)
				if err != nil {
					return err
				}
				perConnection[i] = append(perConnection[i], took)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Sorted(slices.Values(slices.Concat(perConnection...))), err
}

// measure takes one turn of d.
func (t *target) measure(ctx context.Context, w *workload, connections int, d time.Duration) (sample, error) {
	envoyBefore, _ := usage(t.stack.Envoy)
	processorBefore, _ := usage(t.stack.Filter)
	loadBefore, started := ownCPU(), time.Now()
	latencies, err := keepBusy(ctx, connections, d, func(ctx context.Context, reply *bytes.Buffer) (time.Duration, error) {
		sent := time.Now()
		err := t.exchange(ctx, w, reply)
		return time.Since(sent), err
	})
	if err != nil {
		return sample{}, fmt.Errorf("%s: %w", w.name, err)
	}

	elapsed, n := time.Since(started), len(latencies)
	envoyAfter, _ := usage(t.stack.Envoy)
	processorAfter, resident := usage(t.stack.Filter)
	return sample{
		requests:          n,
		perSecond:         float64(n) / elapsed.Seconds(),
		p50:               latencies[n/2],
		p99:               latencies[n*99/100],
		envoyCPU:          (envoyAfter - envoyBefore) / time.Duration(n),
		processorCPU:      (processorAfter - processorBefore) / time.Duration(n),
		loadCPU:           (ownCPU() - loadBefore) / time.Duration(n),
		processorResident: resident,
	}, nil
}

func ownCPU() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // Only bad arguments make it fail.
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func usage(p *stack.Process) (cpu time.Duration, residentBytes int) {
	if p != nil {
		cpu, residentBytes, _ = p.Usage() // zero prints as a dash
	}
	return cpu, residentBytes
}
