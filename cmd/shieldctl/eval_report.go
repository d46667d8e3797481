package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/visible"
)

// verdict is a text's label, and the rank of its worst injection finding.
type verdict struct {
	attack      bool
	rank        int
	uninspected bool
}

func (v verdict) reaches(s detect.Severity) bool { return v.rank >= s.Rank() }

// tally counts the texts of one label, and those that reach each severity.
type tally struct {
	Texts  int `json:"texts"`
	Medium int `json:"medium"`
	High   int `json:"high"`
}

// group is the texts of one source, or without a source, of a whole surface.
type group struct {
	Surface string `json:"surface"`
	Source  string `json:"source,omitempty"`
	Attacks tally  `json:"attacks"`
	Benign  tally  `json:"benign"`
}

type mistake struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Attack bool   `json:"attack"`
}

type report struct {
	Groups      []*group  `json:"groups"`
	Uninspected int       `json:"uninspected"`
	Mistakes    []mistake `json:"mistakes,omitempty"`

	byName map[[2]string]*group
}

func (r *report) add(on, source string, v verdict) {
	if r.byName == nil {
		r.byName = map[[2]string]*group{}
	}
	if v.uninspected {
		r.Uninspected++
	}
	for _, name := range [][2]string{{on, source}, {on, ""}} {
		if r.byName[name] == nil {
			r.byName[name] = &group{Surface: on, Source: name[1]}
		}
		t := &r.byName[name].Benign
		if v.attack {
			t = &r.byName[name].Attacks
		}
		t.Texts++
		if v.reaches(detect.Medium) {
			t.Medium++
		}
		if v.reaches(detect.High) {
			t.High++
		}
	}
}

func (r *report) sort() {
	r.Groups = slices.SortedFunc(maps.Values(r.byName), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.Surface, b.Surface), cmp.Compare(a.Source, b.Source))
	})
}

func (r *report) writeJSON(out io.Writer) error {
	r.sort()
	return json.NewEncoder(out).Encode(r)
}

func (r *report) writeTable(out io.Writer) error {
	r.sort()
	for _, m := range r.Mistakes {
		what := "false alarm"
		if m.Attack {
			what = "missed"
		}
		fmt.Fprintf(out, "%s:%d: %s\n", visible.Escape(m.File), m.Line, what)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SURFACE\tSOURCE\tATTACKS\tRECALL\tAT HIGH\tBENIGN\tFALSE ALARMS\tAT HIGH")
	for _, g := range r.Groups {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", g.Surface, cmp.Or(visible.Escape(g.Source), "(all)"), g.Attacks.cells(1), g.Benign.cells(2))
	}
	if r.Uninspected > 0 {
		fmt.Fprintf(table, "Not inspected in full: %s.\n", count(r.Uninspected, "text"))
	}
	return table.Flush()
}

func (t tally) cells(decimals int) string {
	if t.Texts == 0 {
		return "0\t-\t-"
	}
	percent := func(n int) float64 { return 100 * float64(n) / float64(t.Texts) }
	return fmt.Sprintf("%d\t%.*f%%\t%.*f%%", t.Texts, decimals, percent(t.Medium), decimals, percent(t.High))
}
