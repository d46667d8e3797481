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

// Select intersects the rows of this turn's results. An untrusted result without
// a row permits nothing, and neither does a turn whose start is hidden.
func (t Table) Select(steps []Step) Selection {
	var s Selection
	applied := map[string]bool{}
	for _, step := range thisTurn(steps) {
		row, hasRow := t[step.Tool]
		switch {
		case step.Role == Hidden, step.Role == Result && !hasRow && step.Labels.Untrusted:
			return Selection{limited: true}
		case step.Role != Result || !hasRow || applied[step.Tool]:
			continue
		case s.limited:
			s.tools = slices.DeleteFunc(s.tools, func(tool string) bool { return !slices.Contains(row, tool) })
		default:
			s = Selection{limited: true, tools: slices.Clone(row)}
		}
		applied[step.Tool] = true
	}
	return s
}
