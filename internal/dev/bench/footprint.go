package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	kib, mib = 1 << 10, 1 << 20
	// restTime is enough for the filter to notice that it is idle, and return memory.
	restTime = 11 * time.Second
)

// footprint measures a filter of its own: how long it takes to start, and its
// resident memory after a first exchange and with many streams open.
func (b *bench) footprint(ctx context.Context, e *experiment) (rows []row, err error) {
	t, err := b.start(ctx, e.name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.stop(e.name)) }()
	w := b.workloads["stalled"]
	if err := t.proveInspection(ctx, w); err != nil {
		return nil, err
	}
	_, idle := usage(t.stack.Filter)
	loaded, err := t.residentWithStreams(ctx, w, b.streams, b.connections)
	if err != nil {
		return nil, err
	}
	time.Sleep(min(b.duration, restTime))
	_, rested := usage(t.stack.Filter)
	fmt.Fprintf(b.out, "%d MiB resident when idle, %d MiB with %d streams open, and %d MiB after them\n", idle/mib, loaded/mib, b.streams, rested/mib)

	starts := make([]float64, b.rounds)
	for i := range starts {
		if err := t.stack.Filter.Signal(syscall.SIGKILL); err != nil {
			return nil, err
		}
		<-t.stack.Filter.Done()
		began := time.Now()
		if err := t.stack.StartFilter(ctx); err != nil {
			return nil, err
		}
		starts[i] = time.Since(began).Seconds()
	}
	cpu, _ := usage(t.stack.Filter)
	rows = []row{
		{work: "start to ready", format: "%.2f s", goal: atMost(1), values: starts, note: fmt.Sprint("CPU ", cpu)},
		{work: "memory when idle", format: "%.0f MiB resident", goal: atMost(80), note: fmt.Sprintf("%d MiB after a burst", rested/mib)},
		{work: "memory for each open stream", format: "%.0f KiB resident", goal: atMost(64), note: fmt.Sprintf("of %d, each after %d deltas", b.streams, w.deltas)},
	}
	if idle > 0 {
		rows[1].values, rows[2].values = []float64{float64(idle) / mib}, []float64{float64(loaded-idle) / float64(b.streams) / kib}
	}
	return rows, nil
}

// residentWithStreams opens streams, a few at a time, and leaves them halfway.
func (t *target) residentWithStreams(ctx context.Context, w *workload, streams, atOnce int) (resident int, err error) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	bodies := make([]io.ReadCloser, streams)
	for i := range bodies {
		group.Go(func() (err error) {
			serial := lastSerial.Add(1)
			if bodies[i], err = t.open(ctx, w, serial); err != nil {
				return err
			}
			return expect(bodies[i], serial, w.reply(serial, "")[:w.deltas/2]) // The filter may hold the last few.
		})
	}
	err = group.Wait()
	_, resident = usage(t.stack.Filter)
	for _, body := range bodies {
		if body != nil {
			err = errors.Join(err, body.Close())
		}
	}
	return resident, err
}
