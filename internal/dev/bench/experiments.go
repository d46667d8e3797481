package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"time"
)

// experiment measures one or more rows of the summary.
type experiment struct {
	name, description string
	run               func(*bench, context.Context, *experiment) ([]row, error)
}

var experiments = []experiment{
	{"footprint", "a fresh filter, idle and with open streams", (*bench).footprint},
	{"chat", "a 2 KB chat, all new but its system prompt", againstEcho(0.75)},
	{"mcp", "an MCP call with a 1.5 KB result, all new", againstEcho(0.75)},
	{"stream", "a reply of 500 deltas, unpaced", againstEcho(0.75)},
	{"paced", "the first token of a paced reply", (*bench).firstToken},
	{"history", "a resent 400 KB history with one new message", againstEcho(0.7)},
	{"output", "100 KB of new tool output: prose, JSON and code", (*bench).scanRate},
	{"output" + tenfold, "ten times the body: 1 MB of new tool output", (*bench).growth},
	{"stream" + tenfold, "ten times the deltas: 5,000", (*bench).growth},
	{"tools" + tenfold, "ten times the tools: 1,000, resent", (*bench).growth},
	{"findings" + tenfold, "ten times the findings: 1,000 new secrets", (*bench).growth},
	{"policies", "a chat with many policies loaded, 3 of them selected", (*bench).manyPolicies},
}

// enter returns a contender for each of the named targets.
func (b *bench) enter(ctx context.Context, workload string, targets ...string) (contenders []*contender, err error) {
	for _, name := range targets {
		c := &contender{name: name, workload: b.workloads[workload]}
		if c.target, err = b.start(ctx, name); err != nil {
			return nil, err
		}
		contenders = append(contenders, c)
	}
	return contenders, nil
}

// againstEcho compares throughput with the echo's, of which the filter should reach the given share.
func againstEcho(share float64) func(*bench, context.Context, *experiment) ([]row, error) {
	return func(b *bench, ctx context.Context, e *experiment) ([]row, error) {
		targets := []string{aloneTarget, echoTarget, filterTarget}
		if b.filterOnly {
			targets = targets[2:]
		}
		contenders, err := b.enter(ctx, e.name, targets...)
		if err == nil {
			err = b.compare(ctx, contenders...)
		}
		if err != nil || b.filterOnly {
			return nil, err
		}
		echo, filter := contenders[1], contenders[2]
		return []row{{
			work: e.description, format: "%.2f of echo", goal: atLeast(share), values: filter.ratiosTo(echo, throughput),
			note: fmt.Sprintf("CPU %s, echo %s; %.2f by all CPU", filter.cpu(), echo.cpu(), median(echo.ratiosTo(filter, totalTime))),
		}}, nil
	}
}

func (b *bench) scanRate(ctx context.Context, e *experiment) ([]row, error) {
	contenders, err := b.enter(ctx, e.name, filterTarget)
	if err == nil {
		err = b.compare(ctx, contenders...)
	}
	if err != nil {
		return nil, err
	}
	filter := contenders[0]
	rates := filter.figures(func(s sample) float64 { return outputBytes / 1e6 / s.processorCPU.Seconds() })
	return []row{{work: e.description, format: "%.1f MB/s per core", goal: atLeast(20), values: rates, note: "CPU " + filter.cpu()}}, nil
}

// growth compares the filter's CPU time for a workload with that for a tenth of it.
func (b *bench) growth(ctx context.Context, e *experiment) ([]row, error) {
	t, err := b.start(ctx, filterTarget)
	if err != nil {
		return nil, err
	}
	small := &contender{name: "once", target: t, workload: b.workloads[e.name[:len(e.name)-len(tenfold)]]}
	large := &contender{name: "ten times", target: t, workload: b.workloads[e.name]}
	if err := b.compare(ctx, small, large); err != nil {
		return nil, err
	}
	return []row{{
		work: e.description, format: "%.1f times the CPU", goal: atMost(12), values: large.ratiosTo(small, processorTime),
		note: fmt.Sprintf("CPU %s, a tenth %s", large.cpu(), small.cpu()),
	}}, nil
}

// firstToken compares the time from a request to its first delta with the echo's median.
func (b *bench) firstToken(ctx context.Context, e *experiment) ([]row, error) {
	contenders, err := b.enter(ctx, e.name, echoTarget, filterTarget)
	if err != nil {
		return nil, err
	}
	w := b.workloads[e.name]
	if err := contenders[1].target.proveInspection(ctx, w); err != nil {
		return nil, err
	}
	var waits [2][]time.Duration
	for range b.rounds {
		for i, c := range contenders {
			more, err := keepBusy(ctx, b.connections, b.turn()/2, func(ctx context.Context, _ *bytes.Buffer) (time.Duration, error) {
				return c.target.timeFirstToken(ctx, w)
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			waits[i] = append(waits[i], more...)
		}
	}
	var typical [2]time.Duration
	for i, c := range contenders {
		slices.Sort(waits[i])
		typical[i] = waits[i][len(waits[i])/2]
		fmt.Fprintf(b.out, "%s: p50 %.1f ms, of %d replies with a delta every %v\n", c.name, float64(typical[i])/ms, len(waits[i]), w.pace)
	}
	// A token leaves only when a delta comes, so a delay is a whole number of them.
	late, prompt := make([]float64, len(waits[1])), 0
	for i, wait := range waits[1] {
		if late[i] = math.Round(float64(max(wait-typical[0], 0)) / float64(w.pace)); late[i] <= 1 {
			prompt++
		}
	}
	return []row{{
		work: e.description, format: "%.0f deltas after echo", goal: atMost(1), values: late,
		note: fmt.Sprintf("%d%% of replies within one", 100*prompt/len(late)),
	}}, nil
}

func (t *target) timeFirstToken(ctx context.Context, w *workload) (time.Duration, error) {
	const opening = 2 // The role, and then a token.
	serial := lastSerial.Add(1)
	events, sent := w.reply(serial, ""), time.Now()
	body, err := t.open(ctx, w, serial)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	if err := expect(body, serial, events[:opening]); err != nil {
		return 0, err
	}
	waited := time.Since(sent)
	return waited, expect(body, serial, events[opening:])
}
