package main

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/exception"
	"github.com/shieldmesh/shieldmesh/internal/explain"
	"github.com/shieldmesh/shieldmesh/internal/lookup"
)

// The further formats of explain: the exceptions alone, and a regression case.
const (
	formatExceptions = "yaml"
	formatCase       = "case"
)

type explainOptions struct {
	clusterLogOptions
	format                  outputFormat
	logs                    []string
	filter, reason, expires string
}

type explanation struct {
	ID      string             `json:"id"`
	Records []*decision.Record `json:"records"`
	Advice  []explain.Advice   `json:"advice"`
}

func newExplainCommand() *cobra.Command {
	var o explainOptions
	cmd := &cobra.Command{
		Use:   "explain ID_OR_MESSAGE",
		Short: "Show why a decision was made, and the exception that would change it",
		Long: `Explain shows what fired in a decision, where, and under which rule and policy, with the
narrowest exception that covers it. It takes the ID, or a whole error message that holds it.

It looks in --log, at --filter, or else in the logs of the cluster's filters. It exits
with 1 if the decision is not there, and with 2 on an error.`,
		Example: `  shieldctl explain -n agents 3f9a1c0b7e2d4a6c8b5e0f17
  shieldctl explain --log decisions.jsonl 'Blocked by ShieldMesh: … (decision 3f9a1c0b7e2d4a6c8b5e0f17)'
  shieldctl explain --filter 127.0.0.1:9003 3f9a1c0b7e2d4a6c8b5e0f17 -o yaml --reason 'a quoted sample'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, words []string) error { return o.run(cmd, strings.Join(words, " ")) },
	}
	o.addClusterLogFlags(cmd, "how far back to read a cluster's logs, as a `duration` (default: all)")
	o.format.addOutputFlag(cmd, formatExceptions, formatCase)
	f := cmd.Flags()
	f.StringArrayVar(&o.logs, "log", nil, "`file` of decisions, plain or in gzip, or - for standard input; may be repeated")
	f.StringVar(&o.filter, "filter", "", "--admin `address` of a filter on this machine")
	f.StringVar(&o.reason, "reason", "", "`text` of the exception's reason")
	f.StringVar(&o.expires, "expires", "30d", "`end` of the exception: days or hours from now, as 7d or 12h, a date, or a time in RFC 3339")
	cmd.MarkFlagsMutuallyExclusive("log", "filter")
	return cmd
}

func (o *explainOptions) run(cmd *cobra.Command, text string) error {
	id, err := explain.FindID(text)
	if err != nil {
		return err
	}
	expires, err := expiryFrom(o.expires, time.Now().UTC())
	if err != nil {
		return err
	}
	records, err := o.find(cmd, id)
	if err != nil {
		return err
	}
	e := explanation{id, records, explain.Advise(records, explain.Terms{Reason: strings.TrimSpace(o.reason), Expires: expires})}
	switch out := cmd.OutOrStdout(); o.format.name {
	case formatJSON:
		return writeJSON(out, e)
	case formatExceptions:
		return e.printExceptions(out, cmd.ErrOrStderr())
	case formatCase:
		file := explain.Case(records)
		if file == "" {
			return errors.New("no rule fired on a text; write a case with request and response, or with recording and id")
		}
		fmt.Fprint(out, file)
	default:
		e.writeTo(out)
	}
	return nil
}

// expiryFrom turns --expires into an exception's field.
func expiryFrom(flag string, now time.Time) (string, error) {
	number, inDays := strings.CutSuffix(flag, "d")
	if days, err := strconv.ParseUint(number, 10, 16); err == nil && inDays {
		flag = now.AddDate(0, 0, int(days)).Format(time.DateOnly)
	} else if wait, err := time.ParseDuration(flag); err == nil {
		flag = now.Add(wait).Format(time.RFC3339)
	}
	if at, err := exception.ParseExpiry(flag); err != nil || !at.After(now) {
		return "", errors.New("--expires must be in the future, as 30d, 12h, a date or a time in RFC 3339")
	}
	return flag, nil
}

func (o *explainOptions) find(cmd *cobra.Command, id string) ([]*decision.Record, error) {
	source, where, err := o.source(cmd, id)
	if err != nil {
		return nil, err
	}
	if records, err := lookup.Find(source, id); len(records) > 0 || err != nil {
		return records, err
	}
	writeLine(cmd.ErrOrStderr(), "Decision %s is not in %s.", id, where)
	return nil, errFound
}

func (o *explainOptions) source(cmd *cobra.Command, id string) (records iter.Seq2[*decision.Record, error], where string, err error) {
	switch {
	case len(o.logs) > 0:
		return recordsOfLogs(cmd, o.logs), "the log, which holds allowed exchanges only with --log-allowed", nil
	case o.filter != "":
		return lookup.AtFilter(cmd.Context(), o.filter, id), "the filter, which keeps only recent ones; try its output with --log", nil
	}
	cluster, err := o.clusterLogs(cmd)
	if err != nil {
		return nil, "", fmt.Errorf("%w; without a cluster, give --log FILE, --log - or --filter ADDRESS", err)
	}
	where = fmt.Sprintf("the logs for the namespace %s; try -n or -A, or stored logs with --log", cluster.Namespace)
	if o.allNamespaces {
		where = "the logs that the cluster still holds; try stored logs with --log"
	}
	return cluster.Records(cmd.Context()), where, nil
}
