package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/shieldmesh/shieldmesh/internal/visible"
)

//go:embed page.html
var pageSource string

// maxBars bounds a chart of rules or workloads.
const maxBars = 8

// WriteHTML writes one page that needs no script and no other resource. Each table has
// at most top rows, unless that is 0.
func (r *Report) WriteHTML(w io.Writer, top int) error {
	numbers := message.NewPrinter(language.English)
	page, err := template.New("page").Funcs(template.FuncMap{
		"text":   visible.Escape,
		"join":   func(names []string) string { return visible.Escape(strings.Join(names, ", ")) },
		"number": func(n int) string { return numbers.Sprint(n) },
		"time":   func(t time.Time) string { return t.Format(TimeLayout) },
		"share":  func(f float64) string { return fmt.Sprintf("%.2f%%", 100*f) },
		"top":    func(rows []Row) []Row { shown, _ := Top(rows, top); return shown },
		"more":   func(rows []Row) int { _, more := Top(rows, top); return more },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	return page.Execute(w, map[string]any{"Report": r, "Sections": []sectionView{
		r.view(&r.Audited, "audit", "What Audit mode would have done", "Would block", "Would change", "Would warn"),
		r.view(&r.Enforced, "enforced", "What was enforced", "Blocked", "Changed", "Warned"),
	}})
}

// Top returns the first n rows, or all for 0, and the number of the rest.
func Top(rows []Row, n int) (shown []Row, more int) {
	if n <= 0 || n > len(rows) {
		return rows, 0
	}
	return rows[:n], len(rows) - n
}

type sectionView struct {
	*Section
	ID, Title string
	Cards     []card
	Columns   []stack
	Peak      int
	Interval  string
	Rankings  []ranking
}

type card struct {
	Count
	Action, Label string
}

type ranking struct {
	Title string
	Bars  []stack
}

// stack is a bar or a column. Places and sizes are shares of the chart.
type stack struct {
	Label     string
	Total     int
	At, Width float64
	Segments  []segment
	counts    [3]int
}

type segment struct {
	Action string
	Count  int
	// From is measured from the axis, and Top from the other side.
	From, Top, Size float64
}

func (r *Report) view(s *Section, id, title string, labels ...string) sectionView {
	v := sectionView{Section: s, ID: id, Title: title, Interval: spell(r.IntervalSeconds)}
	for i, action := range actions {
		v.Cards = append(v.Cards, card{*s.count(action), string(action), labels[i]})
	}
	const gap = 0.2
	for i, interval := range s.Timeline {
		width := 1 / float64(len(s.Timeline))
		v.Columns = append(v.Columns, stack{
			Label: interval.Start.Format(TimeLayout), At: (float64(i) + gap/2) * width, Width: (1 - gap) * width,
			counts: [3]int{interval.Block, interval.Redact, interval.Warn},
		})
	}
	v.Peak = layOut(v.Columns)
	v.Rankings = []ranking{
		{"By rule", rank(s.Rules, func(row *Row) string { return row.Rule })},
		{"By workload", rank(s.Rules, func(row *Row) string { return row.Workload })},
	}
	return v
}

func rank(rows []Row, label func(*Row) string) []stack {
	byLabel := map[string]stack{}
	for i := range rows {
		row := &rows[i]
		bar := byLabel[label(row)]
		bar.Label = label(row)
		bar.counts[slices.Index(actionOrder, row.Action)] += row.New
		byLabel[bar.Label] = bar
	}
	bars := slices.Collect(maps.Values(byLabel))
	layOut(bars)
	slices.SortFunc(bars, func(a, b stack) int { return cmp.Or(b.Total-a.Total, strings.Compare(a.Label, b.Label)) })
	return bars[:min(len(bars), maxBars)]
}

// layOut scales stacks to the largest, whose total it returns.
func layOut(stacks []stack) (peak int) {
	for i := range stacks {
		s := &stacks[i]
		s.Total = s.counts[0] + s.counts[1] + s.counts[2]
		peak = max(peak, s.Total)
	}
	for i := range stacks {
		from := 0.0
		for j, n := range stacks[i].counts {
			if n > 0 {
				size := float64(n) / float64(peak)
				stacks[i].Segments = append(stacks[i].Segments, segment{actionOrder[j], n, from, max(0, 1-from-size), size})
				from += size
			}
		}
	}
	return peak
}

func spell(seconds int64) string {
	unit, name := int64(minute), "minute"
	if seconds >= day {
		unit, name = day, "day"
	} else if seconds >= hour {
		unit, name = hour, "hour"
	}
	if seconds == unit {
		return name
	}
	return fmt.Sprintf("%d %ss", seconds/unit, name)
}
