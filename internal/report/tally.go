package report

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

const (
	// Other stands for the names that there was no room for.
	Other = "(other)"

	maxErrors = 20
	passed    = "passed"
	refused   = "refused"
)

// Tally adds up records in any order, in bounded memory. The zero value is ready.
type Tally struct {
	report                         Report
	audited, enforced, uninspected table
	timeline                       timeline
}

// Add takes what [decision.Read] yields.
func (t *Tally) Add(r *decision.Record, err error) {
	switch report := &t.report; {
	case errors.Is(err, decision.ErrDamaged):
		report.Damaged++
		report.FirstDamage = cmp.Or(report.FirstDamage, err.Error())
	case err != nil && len(report.Unread) < maxErrors:
		report.Unread = append(report.Unread, err.Error())
	case err == nil && r.Probe == nil:
		t.addRecord(r)
	}
}

func (t *Tally) addRecord(r *decision.Record) {
	report := &t.report
	report.Records++
	if at := r.Time.UTC(); !at.IsZero() {
		if report.From.IsZero() || at.Before(report.From) {
			report.From = at
		}
		if at.After(report.To) {
			report.To = at
		}
		t.timeline.cover(report.From, report.To)
	}
	if slices.ContainsFunc(r.Policies, func(p decision.Policy) bool { return p.Action != decision.Allow && len(p.Input) == 0 }) {
		report.Older++
	}
	t.addSection(r, false, &report.Audited, &t.audited)
	t.addSection(r, true, &report.Enforced, &t.enforced)
	t.addUninspected(r)
}

func (t *Tally) addSection(r *decision.Record, enforced bool, s *Section, rules *table) {
	hits := map[Key]*hit{}
	for i := range r.Policies {
		if p := &r.Policies[i]; p.Enforced == enforced {
			addReasons(hits, r, p)
		}
	}
	rules.add(r, hits)
	for _, action := range actions {
		fired, isNew := false, false
		for key, h := range hits {
			if key.Action == string(action) {
				fired, isNew = true, isNew || h.isNew
			}
		}
		if fired {
			if s.count(action).add(!isNew); isNew {
				t.timeline.add(r.Time, enforced, action)
			}
			return
		}
	}
}

// actions are those of a rule, the strongest first.
var actions = []decision.Action{decision.Block, decision.Redact, decision.Warn}

func (s *Section) count(action decision.Action) *Count {
	return []*Count{&s.Block, &s.Redact, &s.Warn}[slices.Index(actions, action)]
}

func addReasons(hits map[Key]*hit, r *decision.Record, p *decision.Policy) {
	findings := make(map[string]*decision.Finding, len(p.Findings))
	for i := range p.Findings {
		findings[p.Findings[i].ID] = &p.Findings[i]
	}
	for _, reason := range p.Reasons {
		if slices.Contains(actions, reason.Action) {
			key := Key{Action: string(reason.Action), Policy: p.Name, Rule: reason.Rule, Workload: nameOf(r.Workload)}
			hitAt(hits, key).note(findings[reason.Finding], cmp.Or(reason.Tool, r.Tool))
		}
	}
}

func (t *Tally) addUninspected(r *decision.Record) {
	key := Key{Action: passed, Host: r.Host, Workload: nameOf(r.Workload)}
	if r.Action == decision.Block || r.Action == decision.Fail {
		key.Action = refused
	}
	hits := map[Key]*hit{}
	for i := range r.Policies {
		p := &r.Policies[i]
		if p.Failure != nil {
			key.Cause = "failure: " + string(p.Failure.Cause)
			hitAt(hits, key).note(nil, r.Tool)
		}
		for j := range p.Findings {
			if f := &p.Findings[j]; f.Type == string(detect.Uninspected) {
				key.Cause = f.Kind
				h := hitAt(hits, key)
				h.note(f, r.Tool)
				h.kinds = nil // The cause says it.
			}
		}
	}
	t.uninspected.add(r, hits)
}

func nameOf(w policy.Workload) string {
	name := w.Name
	if name == "" || name == "default" { // In a cluster it is the service account, which many share.
		name = cmp.Or(w.Labels["app.kubernetes.io/name"], w.Labels["app"], name)
	}
	if name == "" && w.Principal != "" {
		return w.Principal
	}
	return cmp.Or(strings.Trim(w.Namespace+"/"+name, "/"), "(unnamed)")
}

// Report returns the summary, with every name put through mask.
func (t *Tally) Report(mask func(string) string) *Report {
	r := t.report
	r.Unread, r.FirstDamage = maskAll(r.Unread, mask), mask(r.FirstDamage)
	r.Audited.Rules, r.Enforced.Rules, r.Uninspected = t.audited.sorted(mask), t.enforced.sorted(mask), t.uninspected.sorted(mask)
	r.Audited.Timeline, r.Enforced.Timeline = t.timeline.intervals(r.From, r.To, false), t.timeline.intervals(r.From, r.To, true)
	r.IntervalSeconds = t.timeline.width
	r.Overflowed = t.audited.overflowed || t.enforced.overflowed || t.uninspected.overflowed
	return &r
}
