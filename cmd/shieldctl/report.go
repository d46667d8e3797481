package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/drive"
	"github.com/shieldmesh/shieldmesh/internal/report"
	"github.com/shieldmesh/shieldmesh/internal/scan"
)

const formatHTML = "html"

type reportOptions struct {
	clusterLogOptions
	format outputFormat
	top    int
}

func newReportCommand() *cobra.Command {
	var o reportOptions
	cmd := &cobra.Command{
		Use:   "report [LOG]...",
		Short: "Sum up what policies would have blocked, what they did, and what went uninspected",
		Long: `Report reads decision logs: files, plain or in gzip, - for standard input or, with none,
the logs of the cluster's filters. If one cannot be read, it reports on the others and
exits with 2.`,
		Example: `  shieldctl report -n agents --since 24h
  shieldctl report decisions.jsonl.gz -o html > report.html`,
		RunE: o.run,
	}
	o.addClusterLogFlags(cmd, "leave out decisions older than this `duration`")
	o.format.addOutputFlag(cmd, formatHTML)
	cmd.Flags().IntVar(&o.top, "top", 50, "most `rows` in each table, or 0 for all; JSON always has all")
	return cmd
}

func (o *reportOptions) run(cmd *cobra.Command, paths []string) error {
	records, err := o.source(cmd, paths)
	if err != nil {
		return err
	}
	var tally report.Tally
	oldest, leftOut := time.Now().Add(-o.since), 0
	for r, err := range records {
		if err != nil || (o.since <= 0 || !r.Time.Before(oldest)) && (o.allNamespaces || o.namespace == "" || o.namespace == r.Workload.Namespace) {
			tally.Add(r, err)
		} else {
			leftOut++
		}
	}
	library, err := sharedLibrary()
	if err != nil {
		return err
	}
	// The filter masks names too, but a log may have come from anywhere.
	scanner := library.PrivacyScanner()
	r := tally.Report(func(name string) string { return maskName(scanner, name) })
	if r.Records == 0 && len(r.Unread) > 0 {
		return errors.New(oneLine(strings.Join(r.Unread, "; ")))
	}
	if r.Records == 0 && r.Damaged > 0 {
		return errors.New(oneLine(r.FirstDamage))
	}
	if r.Records == 0 && leftOut > 0 {
		writeLine(cmd.ErrOrStderr(), "--namespace or --since left out %s.", count(leftOut, "decision"))
	}
	switch out := cmd.OutOrStdout(); o.format.name {
	case formatJSON:
		err = writeJSON(out, r)
	case formatHTML:
		err = r.WriteHTML(out, o.top)
	default:
		o.writeTo(out, r)
	}
	if err == nil && len(r.Unread) > 0 {
		return errors.New("the report is incomplete: " + oneLine(r.Unread[0]))
	}
	return err
}

// maskName keeps a host that is an address, which would count as personal data.
func maskName(scanner *scan.Scanner, name string) string {
	if _, err := netip.ParseAddr(name); err == nil && !strings.Contains(name, "%") {
		return name
	}
	return drive.Masked(scanner, name)
}

func (o *reportOptions) source(cmd *cobra.Command, paths []string) (iter.Seq2[*decision.Record, error], error) {
	if len(paths) > 0 {
		return recordsOfLogs(cmd, paths), nil
	}
	cluster, err := o.clusterLogs(cmd)
	if err != nil {
		return nil, fmt.Errorf("%w; without a cluster, give a file, or - for standard input", err)
	}
	return cluster.Records(cmd.Context()), nil
}

func (o *reportOptions) writeTo(w io.Writer, r *report.Report) {
	if r.Records == 0 {
		writeLine(w, "No decisions were found. A filter logs only those that do more than allow; shieldctl doctor shows whether it sees traffic.")
		return
	}
	writeLine(w, "%s, from %s to %s", count(r.Records, "decision"), r.From.Format(report.TimeLayout), r.To.Format(report.TimeLayout))
	o.printSection(w, "Audit mode would have blocked %s, changed %s and warned of %s", &r.Audited)
	o.printSection(w, "Enforcing policies blocked %s, changed %s and warned of %s", &r.Enforced)
	if len(r.Uninspected) > 0 {
		fmt.Fprintln(w, "\nUninspected")
		o.printRows(w, r.Uninspected, []string{"OUTCOME", "CAUSE", "HOST"}, func(row *report.Row) (string, string) { return row.Cause, row.Host })
	}
	fmt.Fprintln(w)
	for _, note := range append(r.Notes(), "To see what fired in an example: shieldctl explain ID") {
		writeLine(w, "%s", note)
	}
}

func (o *reportOptions) printSection(w io.Writer, headline string, s *report.Section) {
	if len(s.Rules) == 0 {
		return
	}
	figure := func(c report.Count) string {
		if c.Resent == 0 {
			return strconv.Itoa(c.New)
		}
		return fmt.Sprintf("%d (+%d resent)", c.New, c.Resent)
	}
	fmt.Fprintln(w)
	writeLine(w, headline, figure(s.Block), figure(s.Redact), figure(s.Warn))
	o.printRows(w, s.Rules, []string{"ACTION", "RULE", "POLICY"}, func(row *report.Row) (string, string) { return row.Rule, row.Policy })
}

func (o *reportOptions) printRows(w io.Writer, rows []report.Row, heads []string, names func(*report.Row) (string, string)) {
	shown, more := report.Top(rows, o.top)
	table := [][]string{append(heads, "WORKLOAD", "NEW", "RESENT", "EXAMPLE", "TOOLS")}
	for i := range shown {
		row := &shown[i]
		first, second := names(row)
		table = append(table, []string{
			row.Action, first, second, row.Workload, strconv.Itoa(row.New), strconv.Itoa(row.Resent),
			strings.Join(row.Examples[:min(1, len(row.Examples))], ""), strings.Join(row.Tools, ", "),
		})
	}
	if writeTable(w, "  ", table); more > 0 {
		writeLine(w, "  and %d more, which --top 0 shows", more)
	}
}
