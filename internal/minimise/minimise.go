// Package minimise shortens tool results. What it returns depends only on the rule
// and the text. It knows no protocol.
package minimise

import (
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

const (
	// Stub stands in for a result that has served its purpose.
	Stub = "[ShieldMesh removed this earlier result. Call the tool again if it is needed.]"
	// NoFields stands in for text from which fields were to be kept.
	NoFields = "[ShieldMesh removed this result, as it is not a JSON object or array.]"
	// cutMark ends a text that was cut.
	cutMark = "…[cut]"
)

// Rule is a compiled [v1alpha1.Minimization]. It is safe for concurrent use.
type Rule struct {
	spec v1alpha1.Minimization
	keep fields
}

// fields maps the names to keep to what is kept of their values. Nil keeps all.
type fields map[string]fields

// New compiles spec.
func New(spec *v1alpha1.Minimization) *Rule {
	r := &Rule{spec: *spec}
	if len(spec.KeepFields) > 0 {
		r.keep = fields{}
	}
	for _, path := range spec.KeepFields {
		r.keep.add(path)
	}
	return r
}

func (f fields) add(path string) {
	name, rest, deeper := strings.Cut(path, ".")
	switch inner, listed := f[name]; {
	case !deeper:
		f[name] = nil
	case !listed:
		f[name] = fields{}
		f[name].add(rest)
	case inner != nil:
		inner.add(rest)
	}
}

// Age is what has happened since a result.
type Age struct {
	// Used says that the model has answered it.
	Used bool
	// Turns counts the user's messages.
	Turns int
}

// Stubs reports whether a result of that age becomes [Stub]. One that the model has
// yet to read never does.
func (r *Rule) Stubs(age Age) bool {
	return age.Used && (r.spec.StubOnceUsed || r.spec.StubAfterTurns > 0 && age.Turns >= int(r.spec.StubAfterTurns))
}

// KeepsFields reports whether all but listed fields go, and so any attachment.
func (r *Rule) KeepsFields() bool { return r.keep != nil }

// Trim returns what is left of a result's texts, a line each.
func (r *Rule) Trim(texts []string) string {
	trimmed := make([]string, len(texts))
	for i, text := range texts {
		trimmed[i] = r.trim(text)
	}
	return cut(strings.Join(trimmed, "\n"), r.spec.MaxLength)
}

func (r *Rule) trim(text string) string {
	if r.keep == nil && r.spec.MaxStringLength == 0 {
		return text
	}
	doc, err := jsondoc.Parse([]byte(text), jsondoc.Options{AllowDuplicates: true})
	switch {
	case err == nil && isContainer(doc.Root()):
	case r.keep != nil:
		return NoFields
	default:
		return cut(text, r.spec.MaxStringLength)
	}
	var ed jsondoc.Editor
	if r.edit(&ed, doc.Root(), r.keep); !ed.Changed() {
		return text
	}
	return string(ed.Bytes())
}

func (r *Rule) edit(ed *jsondoc.Editor, v jsondoc.Value, keep fields) {
	if keep != nil && v.Exists() && !isContainer(v) {
		ed.Remove(v) // It has none of the fields.
		return
	}
	if v.Kind() == jsondoc.String && r.spec.MaxStringLength > 0 {
		text := v.Text()
		if end := offsetOf(text, r.spec.MaxStringLength); end < len(text) {
			ed.Splice(v, []jsondoc.Splice{{Start: end, End: len(text), Text: cutMark}})
		}
	}
	for _, element := range v.Elements() {
		r.edit(ed, element, keep)
	}
	for name, value := range v.Members() {
		inner, listed := keep[string(name.Bytes())]
		switch {
		case keep == nil:
			r.edit(ed, name, nil)
		case !listed:
			ed.Remove(value)
			continue
		}
		r.edit(ed, value, inner)
	}
}

func isContainer(v jsondoc.Value) bool {
	return v.Kind() == jsondoc.Object || v.Kind() == jsondoc.Array
}

// cut keeps limit characters. Zero keeps all.
func cut(text string, limit int32) string {
	if end := offsetOf(text, limit); limit > 0 && end < len(text) {
		return text[:end] + cutMark
	}
	return text
}

// offsetOf returns the offset after the first n characters.
func offsetOf(text string, n int32) int {
	for offset := range text {
		if n == 0 {
			return offset
		}
		n--
	}
	return len(text)
}
