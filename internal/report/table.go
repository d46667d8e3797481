package report

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

const (
	// MaxRows bounds each table. Further names are folded into [Other].
	MaxRows = 10_000

	maxNameBytes = 512
	maxNames     = 4
	maxExamples  = 3
)

// hit is what one message adds to one row.
type hit struct {
	isNew        bool
	kinds, tools []string
}

func hitAt(hits map[Key]*hit, key Key) *hit {
	for _, name := range key.names() {
		*name = bounded(*name)
	}
	if hits[key] == nil {
		hits[key] = new(hit)
	}
	return hits[key]
}

func (k *Key) names() []*string { return []*string{&k.Policy, &k.Rule, &k.Cause, &k.Host, &k.Workload} }

// bounded leaves a long name out, since a cut could leave part of a secret that no mask would know.
func bounded(name string) string {
	if len(name) > maxNameBytes {
		return "(too long)"
	}
	return name
}

// note takes a finding, or nil for a rule that needs none.
func (h *hit) note(f *decision.Finding, tool string) {
	h.isNew = h.isNew || f == nil || f.Resent == 0 || f.Fresh() > 0
	if f != nil {
		h.kinds, tool = withNames(h.kinds, f.Kind), cmp.Or(f.Tool, tool)
	}
	h.tools = withNames(h.tools, tool)
}

func withNames(names []string, more ...string) []string {
	for _, name := range more {
		if name = bounded(name); name != "" && len(names) < maxNames && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

type example struct {
	id    string
	at    time.Time
	isNew bool
}

type entry struct {
	Row
	examples []example
}

type table struct {
	entries    map[Key]*entry
	overflowed bool
}

// decisionID keeps anything else out of the commands that a report offers to copy.
var decisionID = regexp.MustCompile(`^[0-9a-f]{24}$`)

func (t *table) add(r *decision.Record, hits map[Key]*hit) {
	if t.entries == nil {
		t.entries = map[Key]*entry{}
	}
	for key, h := range hits {
		if t.entries[key] == nil && len(t.entries) >= MaxRows {
			key, t.overflowed = Key{Action: key.Action, Rule: Other, Cause: Other, Workload: Other}, true
		}
		e := t.entries[key]
		if e == nil {
			e = &entry{Row: Row{Key: key}}
			t.entries[key] = e
		}
		e.add(!h.isNew)
		e.Kinds, e.Tools = withNames(e.Kinds, h.kinds...), withNames(e.Tools, h.tools...)
		if decisionID.MatchString(r.ID) && !slices.ContainsFunc(e.examples, func(x example) bool { return x.id == r.ID }) {
			e.examples = append(e.examples, example{r.ID, r.Time, h.isNew})
			slices.SortFunc(e.examples, compareExamples)
			e.examples = e.examples[:min(len(e.examples), maxExamples)]
		}
	}
}

func compareExamples(a, b example) int {
	switch {
	case a.isNew == b.isNew:
		return cmp.Or(b.at.Compare(a.at), strings.Compare(a.id, b.id))
	case a.isNew:
		return -1
	default:
		return 1
	}
}

var actionOrder = []string{string(decision.Block), string(decision.Redact), string(decision.Warn), passed, refused}

func (t *table) sorted(mask func(string) string) []Row {
	rows := make([]Row, 0, len(t.entries))
	for e := range maps.Values(t.entries) {
		row := e.Row
		for _, name := range row.names() {
			*name = mask(*name)
		}
		row.Kinds, row.Tools, row.Examples = maskAll(row.Kinds, mask), maskAll(row.Tools, mask), []string{}
		slices.Sort(row.Kinds)
		slices.Sort(row.Tools)
		for _, x := range e.examples {
			row.Examples = append(row.Examples, x.id)
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(
			slices.Index(actionOrder, a.Action)-slices.Index(actionOrder, b.Action), b.New-a.New, b.Resent-a.Resent,
			slices.CompareFunc(a.names(), b.names(), func(x, y *string) int { return strings.Compare(*x, *y) }),
		)
	})
	return rows
}

func maskAll(names []string, mask func(string) string) (masked []string) {
	for _, name := range names {
		masked = append(masked, mask(name))
	}
	return masked
}
