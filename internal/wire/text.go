package wire

import (
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Text is a part as detectors read it, with the way back to its bytes. JSON is
// flattened, with escapes decoded, to lines such as
//
//	"name": "value"
//
// so that a name gives context to its value, and a redaction leaves valid JSON.
type Text struct {
	part *Part
	read bool
	text string
	// leaves are the names and scalars within text, in order, if it is JSON.
	leaves []leaf
	// nested says that they are in a document of their own, inside a string.
	nested bool
}

type leaf struct {
	start, end int
	value      jsondoc.Value
}

func (p *Part) isLiteral() bool { return p.Encoded || p.Value.Kind() == jsondoc.Missing }

// NewText returns the text of p. It is decoded when first needed.
func NewText(p *Part) Text { return Text{part: p} }

// Source returns bytes that, with form, determine the text.
func (t *Text) Source() (source []byte, form byte) {
	if t.part.Nested {
		form = 1
	}
	if t.part.isLiteral() {
		return []byte(t.part.Literal), form | 2
	}
	return t.part.Value.Raw(), form
}

// String returns the text.
func (t *Text) String() string {
	if t.read {
		return t.text
	}
	t.read = true
	switch value := t.part.Value; {
	case t.part.isLiteral():
		t.readString([]byte(t.part.Literal))
	case value.Kind() == jsondoc.String:
		t.readString(value.Bytes())
	default:
		t.flatten(value)
	}
	return t.text
}

func (t *Text) readString(text []byte) {
	if start := jsondoc.TrimStart(text); t.part.Nested && len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		if doc, err := jsondoc.Parse(text, jsondoc.Options{AllowDuplicates: true}); err == nil {
			t.nested = true
			t.flatten(doc.Root())
			return
		}
	}
	t.text = string(text)
}

func (t *Text) flatten(root jsondoc.Value) {
	var b strings.Builder
	b.Grow(len(root.Raw()) + len(root.Raw())/4)
	t.leaves = []leaf{}
	write := func(v jsondoc.Value, before string, text []byte, after string) {
		b.WriteString(before)
		t.leaves = append(t.leaves, leaf{b.Len(), b.Len() + len(text), v})
		b.Write(text)
		b.WriteString(after)
	}
	for v := range root.Walk() {
		switch {
		case v.IsName():
			write(v, `"`, v.Bytes(), `": `)
		case v.Kind() == jsondoc.String:
			write(v, `"`, v.Bytes(), "\"\n")
		case v.Kind() == jsondoc.Number:
			write(v, "", v.Raw(), "\n")
		case v != root && v.Name().Kind() != jsondoc.Missing:
			b.WriteByte('\n')
		}
	}
	t.text = b.String()
}

// Joined returns the string values of JSON alone, one to a line, which shows a
// sentence that was spread over several. locate maps an offset in it to one in
// String. It returns "" unless there are at least two.
func (t *Text) Joined() (joined string, locate func(int) int) {
	text := t.String()
	var b strings.Builder
	var starts, origins []int
	for _, l := range t.leaves {
		if l.value.Kind() == jsondoc.String && !l.value.IsName() {
			starts, origins = append(starts, b.Len()), append(origins, l.start)
			b.WriteString(text[l.start:l.end])
			b.WriteByte('\n')
		}
	}
	if len(starts) < 2 {
		return "", nil
	}
	return b.String(), func(offset int) int {
		i := sort.SearchInts(starts, offset+1) - 1
		return origins[i] + offset - starts[i]
	}
}

// Origins maps offsets in the text to offsets in the string that it came from.
func (t *Text) Origins(offsets []int) map[int]int {
	_ = t.String()
	origins := make(map[int]int, len(offsets))
	leaves := t.leaves
	var cursor jsondoc.Cursor
	var current jsondoc.Value
	for _, offset := range slices.Sorted(slices.Values(offsets)) {
		if !t.nested || len(leaves) == 0 {
			origins[offset] = offset
			continue
		}
		for len(leaves) > 1 && leaves[0].end < offset {
			leaves = leaves[1:]
		}
		if leaves[0].value != current {
			current, cursor = leaves[0].value, leaves[0].value.Cursor()
		}
		origins[offset] = cursor.Seek(offset - leaves[0].start)
	}
	return origins
}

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
	if _ = t.String(); !t.nested {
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
		var local []jsondoc.Splice
		for _, s := range splices {
			if s.Start >= l.end || l.start == l.end {
				break
			}
			local = append(local, jsondoc.Splice{Start: max(s.Start, l.start) - l.start, End: min(s.End, l.end) - l.start, Text: s.Text})
		}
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
	case p.Value.Kind() == jsondoc.Object && p.Nested:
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
	if p.Nested && p.Surface != surface.ToolResult {
		return noticeObject(notice)
	}
	return notice
}

// noticeObject returns a JSON object that says only notice.
func noticeObject(notice string) string { return `{"notice":` + jsondoc.Quote(notice) + `}` }
