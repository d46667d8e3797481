package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const ms = float64(time.Millisecond)

func throughput(s sample) float64    { return s.perSecond }
func processorTime(s sample) float64 { return float64(s.processorCPU) / ms }

// totalTime bounds throughput on a saturated machine, and other work disturbs it less.
func totalTime(s sample) float64 { return float64(s.loadCPU+s.envoyCPU+s.processorCPU) / ms }

// report prints one comparison. Its ratios are to the first contender.
func report(out io.Writer, contenders []*contender) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "\trequests/s\tof the first\tp50\tp99\tEnvoy CPU\tprocessor CPU\tprocessor RSS\t")
	for _, c := range contenders {
		fmt.Fprintf(table, "%s\t%s\t%.2f\t%s\t%s\t%s\t%s\t%s\t\n", c.name,
			c.cell("%.0f", throughput), median(c.ratiosTo(contenders[0], throughput)),
			c.cell("%.1f ms", func(s sample) float64 { return float64(s.p50) / ms }),
			c.cell("%.1f ms", func(s sample) float64 { return float64(s.p99) / ms }),
			c.cell("%.2f ms", func(s sample) float64 { return float64(s.envoyCPU) / ms }), c.cpu(),
			c.cell("%.0f MiB", func(s sample) float64 { return float64(s.processorResident) / mib }))
	}
	return table.Flush()
}

func (c *contender) cpu() string { return c.cell("%.2f ms", processorTime) }

// cell formats the median of a figure, or a dash if it was not measured.
func (c *contender) cell(format string, figure func(sample) float64) string {
	if value := median(c.figures(figure)); value != 0 {
		return fmt.Sprintf(format, value)
	}
	return "-"
}

func (c *contender) figures(figure func(sample) float64) []float64 {
	values := make([]float64, len(c.rounds))
	for i, s := range c.rounds {
		values[i] = figure(s)
	}
	return values
}

// ratiosTo divides a figure by the baseline's in the same round, which cancels drift.
func (c *contender) ratiosTo(baseline *contender, figure func(sample) float64) []float64 {
	ratios := c.figures(figure)
	for round, divisor := range baseline.figures(figure) {
		ratios[round] /= divisor
	}
	return ratios
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// goal is a bound on a figure.
type goal struct {
	bound   float64
	isFloor bool
}

func atLeast(bound float64) goal { return goal{bound, true} }
func atMost(bound float64) goal  { return goal{bound, false} }

func (g goal) String() string {
	if g.isFloor {
		return fmt.Sprint("at least ", g.bound)
	}
	return fmt.Sprint("at most ", g.bound)
}

// row is a line of the summary. The median of its values counts.
type row struct {
	work, format, note string
	values             []float64
	goal               goal
}

func summarise(out io.Writer, rows []row) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWork\tMeasured\tRange\tGoal\t\t")
	for _, r := range rows {
		measured, spread, verdict := r.judge()
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.work, measured, spread, r.goal, verdict, r.note)
	}
	return table.Flush()
}

func (r *row) judge() (measured, spread, verdict string) {
	// A time that the system did not report, or that was under its resolution, gives no ratio.
	if len(r.values) == 0 || slices.ContainsFunc(r.values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
		return "-", "", "not measured"
	}
	if number, _, _ := strings.Cut(r.format, " "); len(r.values) > 1 {
		spread = fmt.Sprintf(number+"-"+number, slices.Min(r.values), slices.Max(r.values))
	}
	value := median(r.values)
	if verdict = "met"; r.goal.isFloor && value < r.goal.bound || !r.goal.isFloor && value > r.goal.bound {
		verdict = "MISSED"
	}
	return fmt.Sprintf(r.format, value), spread, verdict
}
