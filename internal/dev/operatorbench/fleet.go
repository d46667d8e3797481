package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

// fleet is the simulated filters. Each is the real filter's client, which decodes
// its snapshots and reports them, and compiles nothing.
type fleet struct {
	filters []*simulated
	cancel  context.CancelFunc
	running sync.WaitGroup
}

type simulated struct {
	config bundle.ClientConfig
	// policy is the name of the ShieldPolicy that selects it.
	policy string
	loaded atomic.Pointer[bundle.Snapshot]
}

// start connects every filter at once, with no snapshot.
func (f *fleet) start(ctx context.Context) error {
	ctx, f.cancel = context.WithCancel(ctx)
	for _, filter := range f.filters {
		filter.loaded.Store(nil)
		client, err := bundle.NewClient(filter.config)
		if err != nil {
			return err
		}
		f.running.Go(func() {
			client.Run(ctx, func(s *bundle.Snapshot) ([]bundle.Rejection, error) {
				filter.loaded.Store(s)
				return nil, nil
			})
		})
	}
	return nil
}

func (f *fleet) stop() {
	if f.cancel != nil {
		f.cancel()
	}
	f.running.Wait()
}

// await returns once every filter has a snapshot with the policies that wanted names.
func (f *fleet) await(ctx context.Context, wanted func(*simulated) []string) error {
	for i, filter := range f.filters {
		for !filter.has(wanted(filter)) {
			if err := pause(ctx, 5*time.Millisecond); err != nil {
				return fmt.Errorf("filter %d of %d lacks %q: %w", i+1, len(f.filters), wanted(filter), err)
			}
		}
	}
	return nil
}

func (s *simulated) has(names []string) bool {
	snapshot := s.loaded.Load()
	return snapshot != nil && !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(snapshot.Policies, func(p bundle.Policy) bool { return p.Name == name && p.Refused == "" })
	})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
