package wire

import (
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Redact makes splices of the text, which are in order and do not overlap, in
// the part's document.
func (t *Text) Redact(ed *jsondoc.Editor, splices []jsondoc.Splice) {
	switch text := t.String(); {
	case t.part.Encoded:
		ed.Replace(t.part.Value, t.part.encode(jsondoc.Apply(text, splices)))
	case t.leaves != nil && !t.nested:
		t.redactLeaves(ed, splices)
	default:
		ed.Splice(t.part.Value, t.Locate(splices))
	}
}

// Locate turns splices of the text into splices of the string that it came from.
func (t *Text) Locate(splices []jsondoc.Splice) []jsondoc.Splice {
	if _ = t.String(); t.part.Label != "" {
		return t.share(t.leaves[0], splices)
	}
	if !t.nested {
		return splices
	}
	var inner jsondoc.Editor
	t.redactLeaves(&inner, splices)
	return inner.Splices()
}

// redactLeaves gives each leaf its share of the splices. A number becomes a string.
func (t *Text) redactLeaves(ed *jsondoc.Editor, splices []jsondoc.Splice) {
	names := nameSets{}
	for _, l := range t.leaves {
		for len(splices) > 0 && splices[0].End <= l.start {
			splices = splices[1:]
		}
		local := t.share(l, splices)
		if local == nil {
			continue
		}
		if l.value.Kind() == jsondoc.String && !l.value.IsName() {
			ed.Splice(l.value, local)
			continue
		}
		redacted := string(jsondoc.Apply(t.text[l.start:l.end], local))
		if l.value.IsName() {
			redacted = names.unique(l.value.Parent(), redacted)
		}
		ed.Replace(l.value, jsondoc.Quote(redacted))
	}
}

// share returns the parts of splices that lie in l, counted from its start.
func (t *Text) share(l leaf, splices []jsondoc.Splice) []jsondoc.Splice {
	var local []jsondoc.Splice
	for _, s := range splices {
		if s.Start >= l.end {
			break
		}
		if s.Start < l.start && len(t.part.More) > 0 {
			s.Text = "" // The string before has it.
		}
		if start, end := max(s.Start, l.start), min(s.End, l.end); start < end {
			local = append(local, jsondoc.Splice{Start: start - l.start, End: end - l.start, Text: s.Text})
		}
	}
	return local
}

// nameSets holds, for each object with a redacted name, the names in use, and
// the last suffix that each was given.
type nameSets map[jsondoc.Value]map[string]int

// unique returns name, with "_2", "_3" and so on added if object already has it.
func (s nameSets) unique(object jsondoc.Value, name string) string {
	used := s[object]
	if used == nil {
		used = map[string]int{}
		for member := range object.Members() {
			used[member.Text()] = 1
		}
		s[object] = used
	}
	candidate := name
	for used[candidate] > 0 {
		used[name]++
		candidate = name + "_" + strconv.Itoa(used[name])
	}
	used[candidate] = 1
	return candidate
}

// Withhold replaces the part with notice. In JSON whose shape the protocol may
// prescribe, that means each name or value that one of the spans touches. The
// spans are in order and do not overlap.
func (t *Text) Withhold(ed *jsondoc.Editor, spans []jsondoc.Splice, notice string) {
	switch p := t.part; {
	case p.Encoded:
		ed.Replace(p.Value, p.encode([]byte(notice)))
	case p.Value.Kind() == jsondoc.String:
		ed.Replace(p.Value, jsondoc.Quote(p.NoticeText(notice)))
		for _, more := range p.More {
			ed.Replace(more, `""`)
		}
	case p.Value.Kind() == jsondoc.Object && p.Nested, len(spans) == 0:
		ed.Replace(p.Value, noticeObject(notice))
	default:
		_ = t.String()
		var whole []jsondoc.Splice
		for _, l := range t.leaves {
			for len(spans) > 0 && spans[0].End <= l.start {
				spans = spans[1:]
			}
			if len(spans) > 0 && spans[0].Start < l.end {
				whole = append(whole, jsondoc.Splice{Start: l.start, End: l.end, Text: notice})
			}
		}
		t.redactLeaves(ed, whole)
	}
}

// NoticeText returns the string that stands in for the part. Arguments stay JSON.
func (p *Part) NoticeText(notice string) string {
	if p.Nested && p.Label == "" && p.Surface != surface.ToolResult {
		return noticeObject(notice)
	}
	return notice
}

// noticeObject returns a JSON object that says only notice.
func noticeObject(notice string) string { return `{"notice":` + jsondoc.Quote(notice) + `}` }
