package jsondoc

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Splice replaces the bytes from Start to End with Text.
type Splice struct {
	Start, End int
	Text       string
}

// Apply returns src with the splices made. They are in order and do not overlap.
func Apply[T string | []byte](src T, splices []Splice) []byte {
	out := make([]byte, 0, len(src)+64)
	at := 0
	for _, s := range splices {
		out = append(append(out, src[at:s.Start]...), s.Text...)
		at = s.End
	}
	return append(out, src[at:]...)
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	// Invalid UTF-8, the only error, comes out as U+FFFD.
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted)
}

// Editor collects edits to one [Doc]. An edit inside a value that is replaced or
// removed has no effect, nor has an edit to a missing value. The zero Editor is
// ready to use.
type Editor struct {
	doc     *Doc
	splices []Splice
	wraps   []wrap
	removed map[Value]bool
}

type wrap struct {
	value         Value
	before, after string
}

// Changed reports whether any edit was made.
func (e *Editor) Changed() bool { return e.doc != nil }

// Replace puts raw, which is JSON, in the place of v.
func (e *Editor) Replace(v Value, raw string) {
	if v.doc != nil {
		e.add(v, v.node().start, v.node().end, raw)
	}
}

// Wrap puts raw JSON text before and after v, which it may do once.
func (e *Editor) Wrap(v Value, before, after string) {
	if v.doc != nil {
		e.doc, e.wraps = v.doc, append(e.wraps, wrap{v, before, after})
	}
}

// Surround adds text to both ends of the string v.
func (e *Editor) Surround(v Value, before, after string) {
	if v.Kind() == String {
		e.add(v, v.node().start+1, v.node().start+1, escape(before))
		e.add(v, v.node().end-1, v.node().end-1, escape(after))
	}
}

// Splice edits the string v. The splices count bytes of its decoded text, are in
// order, and do not overlap. The rest of the string keeps its spelling.
func (e *Editor) Splice(v Value, splices []Splice) {
	if v.Kind() != String {
		return
	}
	cursor := v.Cursor()
	for _, s := range splices {
		from := cursor.Seek(s.Start)
		e.add(v, int32(from), int32(cursor.Seek(s.End)), escape(s.Text))
	}
}

// Remove takes v out of its array, or out of its object along with its name.
func (e *Editor) Remove(v Value) {
	if v.Parent().doc == nil {
		return
	}
	if e.removed == nil {
		e.removed = map[Value]bool{}
	}
	e.doc, e.removed[v] = v.doc, true
}

// Removed reports whether Remove was called on v.
func (e *Editor) Removed(v Value) bool { return e.removed[v] }

// Emptied reports whether v is an array whose elements were all removed.
func (e *Editor) Emptied(v Value) bool {
	for _, element := range v.Elements() {
		if !e.removed[element] {
			return false
		}
	}
	return v.Kind() == Array && !v.IsEmpty()
}

// Splices returns the edits as splices of the document's source.
func (e *Editor) Splices() []Splice {
	var all []Splice
	done := map[Value]bool{}
	for v := range e.removed {
		if parent := v.Parent(); !done[parent] {
			done[parent] = true
			all = e.appendRemovals(all, parent)
		}
	}
	all = append(all, e.splices...)
	for _, w := range e.wraps {
		if start, end := int(w.value.node().start), int(w.value.node().end); !e.removed[w.value] {
			all = append(all, Splice{start, start, w.before}, Splice{end, end, w.after})
		}
	}
	// At one place, insertions come first, and then the outermost edit, or else the removal.
	slices.SortStableFunc(all, func(a, b Splice) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(min(a.End-a.Start, 1), min(b.End-b.Start, 1)), cmp.Compare(b.End, a.End))
	})
	kept, end := all[:0], 0
	for _, s := range all {
		if s.Start >= end {
			kept, end = append(kept, s), s.End
		}
	}
	return kept
}

// Bytes returns the edited document. It requires that Changed is true.
func (e *Editor) Bytes() []byte { return Apply(e.doc.src, e.Splices()) }

// Render returns the edited bytes of v, which must hold every edit.
func (e *Editor) Render(v Value) []byte {
	return Apply(v.doc.src[:v.node().end], e.Splices())[v.node().start:]
}

func (e *Editor) add(v Value, start, end int32, text string) {
	if start < end || text != "" {
		e.doc, e.splices = v.doc, append(e.splices, Splice{int(start), int(end), text})
	}
}

// appendRemovals cuts the removed children out of parent, each with one comma:
// the one before it once a sibling has been kept, else the one after it.
func (e *Editor) appendRemovals(splices []Splice, parent Value) []Splice {
	nodes := e.doc.nodes
	previousEnd := int32(-1)
	for at, end := parent.at+1, parent.node().next; at < end; {
		start := nodes[at].start
		if nodes[at].isName {
			at++
		}
		child := Value{e.doc, at}
		at = child.node().next
		switch {
		case !e.removed[child]:
			previousEnd = child.node().end
		case previousEnd >= 0:
			splices = append(splices, Splice{Start: int(previousEnd), End: int(child.node().end)})
			previousEnd = child.node().end
		case at < end:
			splices = append(splices, Splice{Start: int(start), End: int(nodes[at].start)})
		default:
			splices = append(splices, Splice{Start: int(start), End: int(child.node().end)})
		}
	}
	return splices
}

func escape(text string) string {
	quoted := Quote(text)
	return quoted[1 : len(quoted)-1]
}
