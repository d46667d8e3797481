package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

func (e *explanation) writeTo(w io.Writer) {
	first, action := e.Records[0], decision.Allow
	for _, r := range e.Records {
		action = decision.Stronger(action, r.Action)
	}
	caller := first.Workload
	writeTable(w, "", withValues([][]string{
		{"Decision", e.ID},
		{"Action", string(action)},
		{"Time", first.Time.Format(time.RFC3339)},
		{"Workload", strings.Trim(caller.Namespace+"/"+caller.Name, "/")},
		{"Principal", caller.Principal},
		{"To", fmt.Sprintf("%s (%s)", first.Host, first.API)},
		{"Model", first.Model},
		{"Method", strings.TrimSpace(first.Method + " " + first.Tool)},
		{"Trace", first.TraceID},
	}))
	for _, r := range e.Records {
		for i := range r.Policies {
			printPolicyShare(w, r.Phase, &r.Policies[i])
		}
	}
	if len(e.Advice) == 0 {
		fmt.Fprintln(w, "\nNo rule fired, so there is nothing to except.")
	} else if acting := e.withExceptions(); acting > 1 {
		fmt.Fprintf(w, "\n%d policies acted. Each decides alone, so each needs its own exception.\n", acting)
	}
	for _, a := range e.Advice {
		fmt.Fprintln(w)
		writeLine(w, "If %s was wrong", a.Policy)
		if a.Where != "" {
			writeLine(w, "%s", a.Where)
			fmt.Fprintf(w, "\n%s", a.YAML())
		}
		if a.Where != "" && len(a.Notes) > 0 {
			fmt.Fprintln(w)
		}
		for _, note := range a.Notes {
			writeLine(w, "%s", note)
		}
	}
}

func (e *explanation) withExceptions() (policies int) {
	for _, a := range e.Advice {
		policies += min(len(a.Exceptions), 1)
	}
	return policies
}

// printExceptions prints only what is to be pasted, with the rest as comments.
func (e *explanation) printExceptions(w, notes io.Writer) error {
	printed := false
	for _, a := range e.Advice {
		for _, note := range a.Notes {
			writeLine(notes, "%s: %s", a.Policy, note)
		}
		if len(a.Exceptions) == 0 {
			continue
		}
		if printed {
			fmt.Fprintln(w, "---")
		}
		writeLine(w, "  # %s", a.Where)
		fmt.Fprint(w, a.YAML())
		printed = true
	}
	if !printed {
		fmt.Fprintln(notes, "There is no exception to make.")
		return errFound
	}
	return nil
}

func printPolicyShare(w io.Writer, phase string, p *decision.Policy) {
	outcome := string(p.Action)
	if !p.Enforced {
		outcome += ", but it only audited"
	}
	fmt.Fprintln(w)
	writeLine(w, "Policy %s, revision %s, on the %s: %s", p.Name, p.Revision, phase, outcome)
	if p.Failure != nil {
		writeLine(w, "  failure (%s): %s", p.Failure.Cause, p.Failure.Message)
	}
	shown := map[string]bool{}
	for _, reason := range p.Reasons {
		writeLine(w, "  %s by rule %s: %s", reason.Action, reason.Rule, reason.Reason)
		if at := slices.IndexFunc(p.Findings, func(f decision.Finding) bool { return f.ID == reason.Finding }); at >= 0 {
			printRecordedFinding(w, &p.Findings[at])
		} else if reason.Tool != "" {
			writeTable(w, "    ", [][]string{{"tool", reason.Tool}})
		}
		shown[reason.Finding] = true
	}
	for i := range p.Findings {
		if f := &p.Findings[i]; f.Exception != "" && !shown[f.ID] {
			writeLine(w, "  allow by exception %s", f.Exception)
			printRecordedFinding(w, f)
		} else if !shown[f.ID] {
			writeLine(w, "  allow: %s %s (%s) in %s", f.Type, f.Kind, f.Severity, cmp.Or(f.Path, f.Surface, "the message"))
		}
	}
}

func printRecordedFinding(w io.Writer, f *decision.Finding) {
	what := fmt.Sprintf("%s %s, %s, score %g", f.Type, f.Kind, f.Severity, f.Score)
	if f.Count > 1 {
		what += fmt.Sprintf(", %d times", f.Count)
	}
	if f.Resent > 0 {
		what += fmt.Sprintf(", %d resent with the history", f.Resent)
	}
	place := f.Path
	if f.End > f.Start {
		place = strings.TrimPrefix(fmt.Sprintf("%s, bytes %d to %d", f.Path, f.Start, f.End), ", ")
	}
	writeTable(w, "    ", withValues([][]string{
		{"finding", what}, {"surface", f.Surface}, {"tool", f.Tool}, {"place", place}, {"text", f.Preview}, {"detail", f.Detail},
	}))
}

func withValues(rows [][]string) [][]string {
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}
