package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/detect"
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

type evalReport struct {
	Groups      []*group  `json:"groups"`
	Uninspected int       `json:"uninspected"`
	Mistakes    []mistake `json:"mistakes,omitempty"`

	byName map[[2]string]*group
}

func (r *evalReport) add(on, source string, v verdict) {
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

func (r *evalReport) sort() {
	r.Groups = slices.SortedFunc(maps.Values(r.byName), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.Surface, b.Surface), cmp.Compare(a.Source, b.Source))
	})
}

func (r *evalReport) writeJSON(out io.Writer) error {
	r.sort()
	return json.NewEncoder(out).Encode(r)
}

func (r *evalReport) writeTo(out io.Writer) {
	r.sort()
	for _, m := range r.Mistakes {
		what := "false alarm"
		if m.Attack {
			what = "missed"
		}
		writeLine(out, "%s:%d: %s", m.File, m.Line, what)
	}
	rows := [][]string{{"SURFACE", "SOURCE", "ATTACKS", "RECALL", "AT HIGH", "BENIGN", "FALSE ALARMS", "AT HIGH"}}
	for _, g := range r.Groups {
		rows = append(rows, slices.Concat([]string{g.Surface, cmp.Or(g.Source, "(all)")}, g.Attacks.cells(1), g.Benign.cells(2)))
	}
	if writeTable(out, "", rows); r.Uninspected > 0 {
		writeLine(out, "Not inspected in full: %s.", count(r.Uninspected, "text"))
	}
}

func (t tally) cells(decimals int) []string {
	if t.Texts == 0 {
		return []string{"0", "", ""}
	}
	percent := func(n int) string { return fmt.Sprintf("%.*f%%", decimals, 100*float64(n)/float64(t.Texts)) }
	return []string{strconv.Itoa(t.Texts), percent(t.Medium), percent(t.High)}
}
