//go:build stress

// Package stress puts the filter under load behind real Envoy, on loopback. In every
// scenario, clean bodies arrive whole, forbidden text never escapes, every exchange
// ends, and memory and goroutines return to where they were. Times are only reported.
package stress

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"text/tabwriter"
)

var (
	filterBinary = flag.String("filter", "", "`path` of the filter, such as a build with the race detector")
	// table is printed at the end. Scenarios run one at a time.
	table = [][]any{{"scenario", "exchanges", "peak RSS MiB", "heap MiB before → after", "goroutines before → after", "notes"}}
)

func TestMain(m *testing.M) {
	code := m.Run()
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range table {
		for _, cell := range row {
			fmt.Fprint(out, cell, "\t")
		}
		fmt.Fprintln(out)
	}
	_ = out.Flush()
	os.Exit(code)
}

// scaled returns full, or short under -short.
func scaled[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}
