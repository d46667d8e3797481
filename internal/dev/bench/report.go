package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// result is one target's samples, by round.
type result struct {
	target string
	rounds []sample
}

func report(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\trequests/s\tof Envoy alone\tof echo (range)\tp50\tp99\tEnvoy CPU\tprocessor CPU\tprocessor RSS\t")
	for _, r := range results {
		ofAlone, ofEcho := "-", "-"
		if ratios := r.ratiosTo(results, aloneTarget); ratios != nil {
			ofAlone = fmt.Sprintf("%.2f", median(ratios))
		}
		if ratios := r.ratiosTo(results, echoTarget); ratios != nil && r.target == filterTarget {
			ofEcho = fmt.Sprintf("%.2f (%.2f-%.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
		const ms, µs, mib = float64(time.Millisecond), float64(time.Microsecond), 1 << 20
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n", r.target,
			r.cell("%.0f", func(s sample) float64 { return s.perSecond }), ofAlone, ofEcho,
			r.cell("%.1f ms", func(s sample) float64 { return float64(s.p50) / ms }),
			r.cell("%.1f ms", func(s sample) float64 { return float64(s.p99) / ms }),
			r.cell("%.0f µs", func(s sample) float64 { return float64(s.envoyCPU) / µs }),
			r.cell("%.0f µs", func(s sample) float64 { return float64(s.processorCPU) / µs }),
			r.cell("%.0f MiB", func(s sample) float64 { return float64(s.processorResident) / mib }))
	}
	return table.Flush()
}

// cell formats the median of a figure, or a dash if it was not measured.
func (r result) cell(format string, figure func(sample) float64) string {
	values := make([]float64, len(r.rounds))
	for i, s := range r.rounds {
		values[i] = figure(s)
	}
	if value := median(values); value != 0 {
		return fmt.Sprintf(format, value)
	}
	return "-"
}

// ratiosTo divides r's throughput by the baseline's in the same round, which
// cancels drift. It returns nil if the baseline did not run.
func (r result) ratiosTo(results []result, baseline string) []float64 {
	i := slices.IndexFunc(results, func(other result) bool { return other.target == baseline })
	if i < 0 {
		return nil
	}
	ratios := make([]float64, len(r.rounds))
	for round, s := range r.rounds {
		ratios[round] = s.perSecond / results[i].rounds[round].perSecond
	}
	return ratios
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
