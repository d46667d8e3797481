package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// writeSeries matches the API server's count of one kind of request that can write.
var writeSeries = regexp.MustCompile(
	`(?m)^apiserver_request_total\{.*\bresource="([^"]+)".*\bsubresource="([^"]*)",verb="(?:POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)".*\} (\S+)$`)

// routine explains the requests that go on when nothing changes.
var routine = map[string]string{
	"leases":       "the operator's election, and the API server's own",
	"tokenreviews": "these store nothing",
}

// writes returns the API server's own count of requests that can write, from
// anyone and whatever their outcome, by resource.
func (b *bench) writes(ctx context.Context) (map[string]int, error) {
	page, err := b.Kubectl(ctx, "", "get", "--raw=/metrics")
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, series := range writeSeries.FindAllStringSubmatch(page, -1) {
		count, err := strconv.ParseFloat(series[3], 64)
		if err != nil {
			return nil, err
		}
		counts[path.Join(series[1], series[2])] += int(count)
	}
	if counts["pods"] < b.filters {
		return nil, errors.New("the API server's metrics do not count the pods that were created")
	}
	return counts, nil
}

// writesDuring returns the routine requests of the coming period, and the others.
func (b *bench) writesDuring(ctx context.Context, period time.Duration) (usual, others map[string]int, err error) {
	before, err := b.writes(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := pause(ctx, period); err != nil {
		return nil, nil, err
	}
	after, err := b.writes(ctx)
	usual, others = map[string]int{}, map[string]int{}
	for resource, count := range after {
		if count -= before[resource]; routine[resource] != "" {
			usual[resource] = count
		} else if count > 0 {
			others[resource] = count
		}
	}
	return usual, others, err
}

// awaitQuiet lets the writes of the last step end, for up to a minute.
func (b *bench) awaitQuiet(ctx context.Context) error {
	for range 30 {
		if _, others, err := b.writesDuring(ctx, 2*time.Second); err != nil || len(others) == 0 {
			return err
		}
	}
	return nil
}

func (b *bench) countWritesAtRest(ctx context.Context) error {
	if err := b.awaitQuiet(ctx); err != nil {
		return err
	}
	before := b.operatorCPU()
	usual, others, err := b.writesDuring(ctx, b.rest)
	if err != nil {
		return err
	}
	fmt.Fprintf(b.out, "\nAt rest for %s (operator's CPU: %.2f s), the API server counted\n", b.rest, (b.operatorCPU() - before).Seconds())
	for _, resource := range slices.Sorted(maps.Keys(usual)) {
		fmt.Fprintf(b.out, "  %5d %s (%s)\n", usual[resource], resource, routine[resource])
	}
	fmt.Fprintf(b.out, "  %5d other writes\n", sum(others))
	for _, resource := range slices.Sorted(maps.Keys(others)) {
		fmt.Fprintf(b.out, "        %d to %s\n", others[resource], resource)
	}
	return nil
}

// operatorCPU sums the replicas that are running.
func (b *bench) operatorCPU() (total time.Duration) {
	for _, replica := range b.Replicas {
		cpu, _, _ := replica.Usage()
		total += cpu
	}
	return total
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

func (b *bench) notePeak(context.Context) error {
	for _, replica := range b.Replicas {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", replica.PID()))
		mark := highWaterMark.FindSubmatch(status)
		if mark == nil {
			return errors.Join(errors.New("cannot read the operator's peak memory, which only Linux reports"), err)
		}
		kibibytes, err := strconv.Atoi(string(mark[1]))
		if err != nil {
			return err
		}
		b.peak = max(b.peak, kibibytes<<10)
	}
	return nil
}
