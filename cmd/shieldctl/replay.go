package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/drive"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/internal/replay"
)

// maxReplayFaults is how many unreadable exchanges are named.
const maxReplayFaults = 10

type replayOptions struct {
	offlineOptions
	format    outputFormat
	against   []string
	workload  policy.Workload
	unmatched string
	limit     int
}

func newReplayCommand() *cobra.Command {
	var o replayOptions
	cmd := &cobra.Command{
		Use:   "replay RECORDING...",
		Short: "Show what policies do to recorded traffic, or what a change would alter",
		Long: `Replay takes recorded exchanges through the filter's own code. A recording is what
extproc --capture writes, or a HAR file, plain or in gzip; "-" is standard input.

It exits with 1 if an exchange is blocked, redacted or refused for a failure; with
--against, if any exchange changes; and with 2 on an error.`,
		Example: `  shieldctl replay --policy support.yaml traffic.har
  shieldctl replay --policy new.yaml --against old.yaml capture.jsonl.gz
  shieldctl replay --policy support.yaml --enforce --against support.yaml capture.jsonl`,
		Args: cobra.MinimumNArgs(1),
		RunE: o.run,
	}
	o.addOfflineFlags(cmd, "`file` or directory of manifests; may be repeated (default: the default policy)")
	o.format.addOutputFlag(cmd)
	f := cmd.Flags()
	f.StringArrayVar(&o.against, "against", nil, "`file` or directory of the manifests to compare with, which --enforce leaves alone; may be repeated")
	f.StringVar(&o.workload.Namespace, "namespace", "", "`name` of the caller's namespace, where a recording names no caller")
	f.StringVar(&o.workload.Name, "workload", "", "`name` of that caller")
	f.StringToStringVar(&o.workload.Labels, "label", nil, "`key=value` label of that caller")
	f.StringVar(&o.unmatched, "unmatched", "default", "what an exchange that no policy selects gets: the `default` policy, or pass, as in a sidecar")
	f.IntVar(&o.limit, "limit", 50, "`number` of exchanges to list; all are counted")
	completeWith(cmd, "unmatched", "default", "pass")
	return cmd
}

func (o *replayOptions) run(cmd *cobra.Command, files []string) error {
	r, err := o.newReplay()
	if err != nil {
		return err
	}
	var faults []error
	unnamed := 0
	for _, file := range files {
		err := replayFile(cmd, r, file, func(fault error) {
			if len(faults) < maxReplayFaults {
				faults = append(faults, fault)
			} else {
				unnamed++
			}
		})
		if err != nil {
			return err
		}
	}
	if unnamed > 0 {
		faults = append(faults, fmt.Errorf("and %d more", unnamed))
	}
	s := r.Summary()
	switch {
	case s.Exchanges == 0:
	case o.format.name == formatJSON:
		faults = append(faults, writeJSON(cmd.OutOrStdout(), s))
	default:
		printReplay(cmd.OutOrStdout(), &s)
	}
	if err = errors.Join(faults...); err == nil && *cmp.Or(s.Changed, &s.Affected) > 0 {
		return errFound
	}
	return err
}

func (o *replayOptions) newReplay() (*replay.Replay, error) {
	if o.unmatched != "default" && o.unmatched != "pass" {
		return nil, errors.New("--unmatched must be default or pass")
	}
	config, err := o.guardConfig()
	if err != nil {
		return nil, err
	}
	config.Workload, config.PassUnmatched = o.workload, o.unmatched == "pass"
	var before *drive.Rig
	after, err := loadRig(config, o.policies, o.enforce)
	if err == nil && len(o.against) > 0 {
		before, err = loadRig(config, o.against, false)
	}
	return replay.New(before, after, o.limit), err
}

func loadRig(config guard.Config, paths []string, enforce bool) (*drive.Rig, error) {
	set, err := manifest.Load(paths...)
	if err != nil {
		return nil, err
	}
	if enforce {
		drive.Enforce(set)
	}
	return drive.NewRig(config, set)
}

func replayFile(cmd *cobra.Command, r *replay.Replay, path string, report func(fault error)) error {
	name, file, err := openInput(cmd, path)
	if err != nil {
		return err
	}
	defer file.Close()
	isEmpty := true
	for entry, fault := range recording.Read(name, file) {
		if isEmpty = false; fault != nil {
			report(fault)
		} else if err := r.Add(cmd.Context(), entry); err != nil {
			return err
		}
	}
	if isEmpty {
		report(fmt.Errorf("%s has no exchange", name))
	}
	return nil
}

func printReplay(w io.Writer, s *replay.Summary) {
	if len(s.Items) > 0 {
		writeTable(w, "", replayRows(s))
		if s.Unlisted > 0 {
			writeLine(w, "and %d more; see --limit", s.Unlisted)
		}
		fmt.Fprintln(w)
	}
	printTallies(w, "ACTION", s.Actions, s.Changed != nil)
	printTallies(w, "RULE", s.Rules, s.Changed != nil)
	if s.Truncated > 0 {
		writeLine(w, "Not all of %s was recorded, and what is missing was not judged.", count(s.Truncated, "exchange"))
	}
	if s.Changed != nil {
		writeLine(w, "%s: %d would change", count(s.Exchanges, "exchange"), *s.Changed)
	} else {
		writeLine(w, "%s: %d blocked, redacted or failed", count(s.Exchanges, "exchange"), s.Affected)
	}
}

func replayRows(s *replay.Summary) [][]string {
	rows := [][]string{{"PLACE", "API", "HOST", "ACTION", "RULES", "FINDINGS"}}
	for _, item := range s.Items {
		action, rules, findings := item.String(), strings.Join(item.Rules, ", "), item.Findings
		if old := item.Before; old != nil {
			oldRules := strings.Join(old.Rules, ", ")
			if old.String() == action && oldRules == rules {
				action += ", with other edits"
			}
			if action, rules = fromTo(old.String(), action), fromTo(oldRules, rules); len(findings) == 0 {
				findings = old.Findings
			}
		}
		if item.Failure != "" {
			rules = strings.TrimSpace(rules + " failed: " + item.Failure)
		}
		rows = append(rows, []string{item.Place, item.API, item.Host, action, rules, strings.Join(abridge(findings), ", ")})
	}
	return rows
}

func fromTo(before, after string) string {
	if before == after {
		return after
	}
	return cmp.Or(before, "none") + " -> " + cmp.Or(after, "none")
}

func printTallies(w io.Writer, title string, tallies []replay.Tally, compared bool) {
	if len(tallies) == 0 {
		return
	}
	rows := [][]string{{title, "EXCHANGES"}}
	if compared {
		rows[0] = []string{title, "BEFORE", "AFTER"}
	}
	for _, t := range tallies {
		row := []string{t.Name}
		if compared {
			row = append(row, strconv.Itoa(t.Before))
		}
		rows = append(rows, append(row, strconv.Itoa(t.Count)))
	}
	writeTable(w, "", rows)
	fmt.Fprintln(w)
}
