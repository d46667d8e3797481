package flow

import "slices"

// Table maps a tool to those that may follow its result.
type Table map[string][]string

// Selection is what a [Table] permits at one point of a conversation. The zero
// Selection permits everything.
type Selection struct {
	limited bool
	tools   []string
}

// Permits reports whether a tool may be called.
func (s Selection) Permits(tool string) bool { return !s.limited || slices.Contains(s.tools, tool) }

// Select returns what is permitted after this turn's steps.
func (t Table) Select(steps []Step) (s Selection) {
	applied := map[string]bool{}
	for _, step := range thisTurn(steps) {
		if step.Role == Hidden || step.Role == Result && !applied[step.Tool] {
			s, applied[step.Tool] = t.Narrow(s, step), true
		}
	}
	return s
}

// Narrow intersects s with the row of one more result. An untrusted result without
// a row permits nothing, and neither does hidden history.
func (t Table) Narrow(s Selection, step Step) Selection {
	row, hasRow := t[step.Tool]
	switch {
	case step.Role == Hidden, !hasRow && step.Labels.Untrusted:
		return Selection{limited: true}
	case !hasRow:
		return s
	default:
		return Selection{limited: true, tools: slices.DeleteFunc(slices.Clone(row), func(tool string) bool { return !s.Permits(tool) })}
	}
}
