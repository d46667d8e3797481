package report_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/report"
)

func record(n int, rule string, resent int) *decision.Record {
	return &decision.Record{ID: fmt.Sprintf("%024x", n), Time: time.Unix(int64(n)*3600, 0), Action: decision.Allow, Policies: []decision.Policy{{
		Name: "trial", Action: decision.Block, Findings: []decision.Finding{{ID: "f1", Count: 2, Resent: resent}},
		Reasons: []decision.Reason{
			{Action: decision.Block, Rule: rule, Finding: "f1"}, {Action: decision.Block, Rule: rule, Finding: "f1"}, {Action: decision.Warn, Rule: "w"},
		},
	}}}
}

func TestEachMessageCountsOnceAndResentOnesApart(t *testing.T) {
	var tally report.Tally
	for n, resent := range []int{0, 1, 2, 2} {
		tally.Add(record(n, "r", resent), nil)
	}
	tally.Add(&decision.Record{Probe: new(decision.Probe)}, nil)
	tally.Add(nil, decision.ErrDamaged)
	r := tally.Report(strings.Clone)
	want, row := report.Count{New: 2, Resent: 2}, r.Audited.Rules[0]
	if r.Records != 4 || r.Damaged != 1 || r.Audited.Block != want || r.Audited.Warn.New != 0 || len(r.Enforced.Rules) != 0 ||
		row.Count != want || row.Examples[0] != record(1, "", 0).ID {
		t.Errorf("got %+v", r)
	}
}

func TestBoundsLoseNoCount(t *testing.T) {
	const messages = report.MaxRows + 500
	var tally report.Tally
	for n := range messages {
		tally.Add(record(n*7919%messages, fmt.Sprint(n), 0), nil)
	}
	r := tally.Report(strings.Clone)
	inRows, inTime := 0, 0
	for _, row := range r.Audited.Rules {
		inRows += row.New
	}
	for _, interval := range r.Audited.Timeline {
		inTime += interval.Block
	}
	if !r.Overflowed || len(r.Audited.Rules) > report.MaxRows+1 || len(r.Audited.Timeline) > 60 || inRows != 2*messages || inTime != messages {
		t.Errorf("%d rows count %d, and %d intervals %d", len(r.Audited.Rules), inRows, len(r.Audited.Timeline), inTime)
	}
	if err := r.WriteHTML(io.Discard, 5); err != nil {
		t.Error(err)
	}
}
