package guard

import (
	"cmp"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

const (
	defaultRedaction = "[REDACTED]"
	// notice stands in for a withheld part. It never varies, or prompt caches would miss.
	notice = "[ShieldMesh withheld this content because it breaks the security policy.]"
)

// cut is a span to redact, with its replacement.
type cut struct {
	detect.Finding
	text string
}

func (c *policyCase) cut(f detect.Finding) cut {
	r := &c.spec.Redaction
	return cut{f, cmp.Or(r.Kinds[f.Kind], r.Kinds[string(f.Type)], r.Text, defaultRedaction)}
}

// redactor turns cuts into splices, for a whole text or piece by piece, with the
// same result. Cuts that overlap or touch become one, with the first one's text.
type redactor struct {
	pending  []cut
	unsorted bool
	// splices are the merged cuts so far, of which those from next on may
	// reach past what has been taken.
	splices []jsondoc.Splice
	next    int
}

func (r *redactor) add(c cut) {
	if c.Start < c.End {
		r.pending, r.unsorted = append(r.pending, c), true
	}
}

// take returns the splices for the bytes from start to end, counted from start.
// Every cut that begins before end must have been added, and calls go forward.
func (r *redactor) take(start, end int) []jsondoc.Splice {
	r.merge(end)
	for r.next < len(r.splices) && r.splices[r.next].End <= start {
		r.next++
	}
	// A cut that touches the last splice extends it, even once that has been passed.
	return clip(r.splices[max(r.next-1, 0):], start, end)
}

// upTo returns the splices for all bytes before end.
func (r *redactor) upTo(end int) []jsondoc.Splice {
	r.merge(end)
	return clip(r.splices, 0, end)
}

func (r *redactor) merge(end int) {
	if r.unsorted {
		slices.SortStableFunc(r.pending, func(a, b cut) int { return detect.Compare(a.Finding, b.Finding) })
		r.unsorted = false
	}
	for ; len(r.pending) > 0 && r.pending[0].Start < end; r.pending = r.pending[1:] {
		c := r.pending[0]
		if last := len(r.splices) - 1; last >= 0 && c.Start <= r.splices[last].End {
			r.splices[last].End = max(r.splices[last].End, c.End)
		} else {
			r.splices = append(r.splices, jsondoc.Splice{Start: c.Start, End: c.End, Text: c.text})
		}
	}
}

// clip returns the share of splices between start and end. A replacement goes
// where its splice begins.
func clip(splices []jsondoc.Splice, start, end int) []jsondoc.Splice {
	var clipped []jsondoc.Splice
	for _, s := range splices {
		if s.Start >= end {
			break
		}
		if s.Start < start {
			s.Start, s.Text = start, ""
		}
		if s.End = min(s.End, end); s.Start < s.End {
			clipped = append(clipped, jsondoc.Splice{Start: s.Start - start, End: s.End - start, Text: s.Text})
		}
	}
	return clipped
}
