// Bench measures the filter through real Envoy, mostly against an ext_proc that only
// echoes, and prints each figure beside its goal.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http/httptest"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

type settings struct {
	workload    string
	duration    time.Duration
	rounds      int
	connections int
	policies    int
	streams     int
	filterOnly  bool
	stack       stack.Options
}

// turn is how long a contender runs at a time.
func (s *settings) turn() time.Duration { return s.duration / time.Duration(3*s.rounds) }

func main() {
	var s settings
	flag.StringVar(&s.workload, "workload", "", "run only these, with commas between them: "+experimentNames())
	flag.DurationVar(&s.duration, "duration", 15*time.Second, "measured time for a comparison of three targets, shared among their rounds")
	flag.IntVar(&s.rounds, "rounds", 5, "turns that each target gets; figures are their medians")
	flag.IntVar(&s.connections, "connections", 8, "requests in flight")
	flag.IntVar(&s.policies, "policies", 1000, "policies to load, of which 3 are selected")
	flag.IntVar(&s.streams, "streams", 2000, "streams to hold open for the memory of each")
	flag.BoolVar(&s.filterOnly, "filter-only", false, "leave the echo and Envoy alone out of comparisons of throughput, as for a profile")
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

func run(ctx context.Context, s settings, out io.Writer) (err error) {
	if s.duration <= 0 || min(s.rounds, s.connections, s.streams) < 1 || s.policies <= selectedPolicies {
		return errors.New("duration, rounds, connections and streams must be positive, and policies above 3")
	}
	chosen, err := choose(s.workload)
	if err != nil {
		return err
	}
	b := &bench{settings: s, out: out, workloads: newWorkloads(), running: map[string]*target{}}
	upstream := httptest.NewServer(standIn(b.workloads))
	defer upstream.Close()
	b.stack.Upstream = upstream.URL
	defer func() { err = errors.Join(err, b.stop(slices.Collect(maps.Keys(b.running))...)) }()

	fmt.Fprintf(out, "%s/%s, %d CPUs shared by the load, the upstream, Envoy and the processor.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Fprintf(out, "Mode %s, %d connections. Medians of %d interleaved rounds; CPU time is per request.\n", s.stack.Mode, s.connections, s.rounds)
	var summary []row
	for _, e := range chosen {
		fmt.Fprintf(out, "\n%s: %s\n", e.name, e.description)
		rows, err := e.run(b, ctx, &e)
		if err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		summary = append(summary, rows...)
	}
	fmt.Fprintf(out, "\nThe policy acted on the harmless text of %d of %d exchanges.\n", falseAlarms.Load(), lastSerial.Load())
	return summarise(out, summary)
}

// choose returns the experiments in a list of names, or all for none.
func choose(names string) (chosen []experiment, err error) {
	if names == "" {
		return experiments, nil
	}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(experiments, func(e experiment) bool { return e.name == strings.TrimSpace(name) })
		if i < 0 {
			return nil, fmt.Errorf("unknown workload %q: choose from %s", name, experimentNames())
		}
		chosen = append(chosen, experiments[i])
	}
	return chosen, nil
}

func experimentNames() string {
	names := make([]string, len(experiments))
	for i, e := range experiments {
		names[i] = e.name
	}
	return strings.Join(names, ", ")
}
