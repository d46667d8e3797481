// Operatorbench measures the operator's binary on a real API server, with a fleet of
// simulated filters and one real filter behind Envoy. All of it runs on loopback.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/release"
)

const maxFilters = 10_000

type settings struct {
	policies, filters, namespaces int
	replicas, rounds              int
	istio                         bool
	rest, timeout                 time.Duration
}

func main() {
	var s settings
	flag.IntVar(&s.policies, "policies", 1000, "ShieldPolicies, each with its own selector; one in ten has Rego")
	flag.IntVar(&s.filters, "filters", 2000, "simulated filters, each with its own pod, token and connection")
	flag.IntVar(&s.namespaces, "namespaces", 100, "namespaces that share them")
	flag.IntVar(&s.replicas, "replicas", 1, "processes of the operator, which share the filters")
	flag.IntVar(&s.rounds, "rounds", 15, "changes of the real filter's policy")
	flag.BoolVar(&s.istio, "istio", true, "install Istio's CRDs, so that each policy also gets an EnvoyFilter")
	flag.DurationVar(&s.rest, "rest", 30*time.Second, "how long to count writes at rest")
	flag.DurationVar(&s.timeout, "timeout", 10*time.Minute, "when to give up")
	flag.Parse()

	// Simulated filters would log each snapshot.
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "operatorbench:", err)
		os.Exit(1)
	}
}

// bench is one run.
type bench struct {
	settings
	*release.Release
	out   io.Writer
	fleet fleet
	// peak is the most memory that any process of the operator has had resident.
	peak int
}

func run(ctx context.Context, s settings, out io.Writer) (err error) {
	if min(s.policies, s.namespaces, s.replicas, s.rounds) < 1 || s.filters < s.policies || s.filters > maxFilters || s.replicas > 5 {
		return fmt.Errorf("counts must be positive, with a filter for each policy, at most %d filters and at most 5 replicas", maxFilters)
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	fmt.Fprintf(out, "%d policies, %d simulated filters, %d namespaces, replicas: %d, EnvoyFilters: %t.\n", s.policies, s.filters, s.namespaces, s.replicas, s.istio)
	fmt.Fprintf(out, "The operator, kube-apiserver, etcd and the filters share %d cores.\n", runtime.NumCPU())

	b := &bench{settings: s, out: out}
	if b.Release, err = release.Install(ctx, release.Options{Istio: s.istio, Values: []string{fmt.Sprint("operator.replicas=", s.replicas)}}); err != nil {
		return err
	}
	defer func() {
		b.fleet.stop()
		err = errors.Join(err, b.Stop())
	}()
	for _, step := range []func(context.Context) error{
		b.createPods, b.createPolicies, b.createBaseline, b.changeOnePolicy, b.countWritesAtRest, b.coldStart, b.notePeak,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "\nPeak resident memory of a replica, over the whole run: %d MiB\n", b.peak>>20)
	return nil
}
