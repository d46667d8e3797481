package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// The set-ups that most experiments share.
const (
	aloneTarget  = "Envoy alone"
	echoTarget   = "with echo"
	filterTarget = "with ShieldMesh"
)

// bench is one run of experiments.
type bench struct {
	settings
	out       io.Writer
	workloads map[string]*workload
	running   map[string]*target
}

// start returns the target of that name, which it starts if it is not running.
func (b *bench) start(ctx context.Context, name string, policies ...string) (t *target, err error) {
	if t := b.running[name]; t != nil {
		return t, nil
	}
	opts := b.stack
	switch opts.Policies = policies; name {
	case aloneTarget:
		opts.Mode = stack.EnvoyAlone
	case echoTarget:
		opts.FilterFlags = nil
		if opts.FilterBinary, err = stack.Build(ctx, "./internal/dev/echofilter"); err != nil {
			return nil, err
		}
	}
	running, err := stack.Start(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	transport := &http.Transport{MaxIdleConnsPerHost: b.connections, DisableCompression: true}
	t = &target{running, &http.Client{Transport: transport, Timeout: requestTimeout}, name != aloneTarget && name != echoTarget}
	if b.running[name] = t; b.filterOnly {
		fmt.Fprintf(b.out, "The filter is process %d, with its admin port at %s\n", running.Filter.PID(), running.FilterAdminURL)
	}
	return t, nil
}

// stop ends those of the named targets that are running.
func (b *bench) stop(names ...string) (err error) {
	for _, name := range names {
		if t := b.running[name]; t != nil {
			delete(b.running, name)
			t.client.CloseIdleConnections()
			err = errors.Join(err, t.stack.Stop())
		}
	}
	return err
}

// contender is a workload on a target, with its samples by round.
type contender struct {
	name     string
	target   *target
	workload *workload
	rounds   []sample
}

// compare gives the contenders short turns in rotating order, so that a machine
// whose speed drifts treats them alike, and prints their table. A first, shorter
// round warms them up.
func (b *bench) compare(ctx context.Context, contenders ...*contender) error {
	for _, c := range contenders {
		if c.target.inspects {
			if err := c.target.proveInspection(ctx, c.workload); err != nil {
				return err
			}
		}
		if _, err := b.takeTurn(ctx, c, min(b.turn()/2, time.Second)); err != nil {
			return err
		}
	}
	for round := range b.rounds {
		for offset := range contenders {
			c := contenders[(round+offset)%len(contenders)]
			sample, err := b.takeTurn(ctx, c, b.turn())
			if err != nil {
				return err
			}
			c.rounds = append(c.rounds, sample)
		}
	}
	return report(b.out, contenders)
}

func (b *bench) takeTurn(ctx context.Context, c *contender, d time.Duration) (s sample, err error) {
	var before tally
	if c.target.inspects {
		before, err = c.target.tally(ctx)
	}
	if err == nil {
		s, err = c.target.measure(ctx, c.workload, b.connections, d)
	}
	if err == nil && c.target.inspects {
		err = c.target.proveDiligence(ctx, before, s.requests*c.workload.findings)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", c.name, err)
	}
	return s, nil
}
