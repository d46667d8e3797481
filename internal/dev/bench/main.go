// Bench sends the same load through Envoy alone, Envoy with an echo-only
// ext_proc and Envoy with the filter, and prints the ratios.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

type settings struct {
	workload    string
	duration    time.Duration
	rounds      int
	connections int
	filterOnly  bool
	stack       stack.Options
}

func main() {
	var s settings
	flag.StringVar(&s.workload, "workload", "", "run only chat, history or stream")
	flag.DurationVar(&s.duration, "duration", 15*time.Second, "measured time for each workload, shared among rounds and targets")
	flag.IntVar(&s.rounds, "rounds", 5, "turns that each target gets; figures are their medians")
	flag.IntVar(&s.connections, "connections", 8, "requests in flight")
	flag.BoolVar(&s.filterOnly, "filter-only", false, "load only the filter, as for a profile")
	flag.StringVar((*string)(&s.stack.Mode), "mode", string(stack.Duplex), "body mode: duplex, buffered, streamed or observability")
	flag.IntVar(&s.stack.Concurrency, "workers", 1, "Envoy's worker threads")
	flag.StringVar(&s.stack.FilterBinary, "filter", "", "`path` of a filter binary to measure in place of a fresh build")
	flag.Func("filter-flag", "an argument for the filter, such as --policy=FILE (repeatable)", func(argument string) error {
		s.stack.FilterFlags = append(s.stack.FilterFlags, argument)
		return nil
	})
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, out io.Writer) error {
	if s.duration <= 0 || s.rounds < 1 || s.connections < 1 {
		return errors.New("duration, rounds and connections must be positive")
	}
	workloads := newWorkloads()
	upstream := httptest.NewServer(standIn(workloads))
	defer upstream.Close()
	s.stack.Upstream = upstream.URL
	if s.workload != "" {
		i := slices.IndexFunc(workloads, func(w *workload) bool { return w.name == s.workload })
		if i < 0 {
			return fmt.Errorf("unknown workload %q: choose chat, history or stream", s.workload)
		}
		workloads = workloads[i : i+1]
	}

	fmt.Fprintf(out, "%s/%s, %d CPUs shared by the load, the upstream, Envoy and the processor.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Fprintf(out, "Mode %s, %d connections. Medians of %d interleaved rounds; CPU time is per request.\n", s.stack.Mode, s.connections, s.rounds)
	for _, w := range workloads {
		if err := runWorkload(ctx, w, s, out); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

// runWorkload starts fresh targets, so that no workload inherits another's
// cache or memory.
func runWorkload(ctx context.Context, w *workload, s settings, out io.Writer) (err error) {
	targets, err := startTargets(ctx, s)
	defer func() {
		for _, t := range targets {
			err = errors.Join(err, t.stop())
		}
	}()
	if err != nil {
		return err
	}
	filter := targets[len(targets)-1]
	if err := filter.proveInspection(ctx, w); err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s: %s\n", w.name, w.description)
	if s.filterOnly {
		fmt.Fprintf(out, "The filter is process %d, with its admin port at %s\n", filter.stack.Filter.PID(), filter.stack.FilterAdminURL)
	}
	results, err := compare(ctx, targets, w, s)
	if err != nil {
		return err
	}
	return report(out, results)
}

// compare gives the targets short turns in rotating order, so that a machine
// whose speed drifts treats them alike. A first, shorter round warms them up.
func compare(ctx context.Context, targets []*target, w *workload, s settings) ([]result, error) {
	turn := s.duration / time.Duration(s.rounds*len(targets))
	results := make([]result, len(targets))
	for i, t := range targets {
		results[i].target = t.name
		if _, err := t.measure(ctx, w, s.connections, min(turn/2, time.Second)); err != nil {
			return nil, err
		}
	}
	for round := range s.rounds {
		for offset := range targets {
			i := (round + offset) % len(targets)
			sample, err := targets[i].measure(ctx, w, s.connections, turn)
			if err != nil {
				return nil, err
			}
			results[i].rounds = append(results[i].rounds, sample)
		}
	}
	return results, nil
}
