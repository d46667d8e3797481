package jsondoc

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a value.
type Kind byte

// The kinds. Missing is that of the zero Value.
const (
	Missing Kind = 0
	Null    Kind = 'n'
	False   Kind = 'f'
	True    Kind = 't'
	Number  Kind = '0'
	String  Kind = '"'
	Object  Kind = '{'
	Array   Kind = '['
)

// Value is a value, or a member's name, within a [Doc]. The zero Value is
// missing, and every method accepts it, so lookups can be chained.
type Value struct {
	doc *Doc
	at  int32
}

func (v Value) node() *node { return &v.doc.nodes[v.at] }

// Kind returns the type of v.
func (v Value) Kind() Kind {
	if v.doc == nil {
		return Missing
	}
	return v.node().kind
}

// Exists reports whether v is present and not null.
func (v Value) Exists() bool { return v.Kind() != Missing && v.Kind() != Null }

// IsName reports whether v is the name of a member.
func (v Value) IsName() bool { return v.doc != nil && v.node().isName }

// IsEmpty reports whether v is missing, null, or an empty string, object or array.
func (v Value) IsEmpty() bool {
	switch v.Kind() {
	case Missing, Null:
		return true
	case String:
		return len(v.Raw()) == 2
	case Object, Array:
		return v.node().next == v.at+1
	default:
		return false
	}
}

// Raw returns v's bytes in the source.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	n := v.node()
	return v.doc.src[n.start:n.end:n.end]
}

// Bytes returns a string's decoded text, or nil for any other kind. The result
// may share memory with the source. A lone surrogate decodes as U+FFFD.
func (v Value) Bytes() []byte {
	if v.doc == nil || v.node().kind != String {
		return nil
	}
	n := v.node()
	inner := v.doc.src[n.start+1 : n.end-1 : n.end-1]
	if n.plain {
		return inner
	}
	return unescape(inner)
}

// Text is like Bytes, but returns a copy.
func (v Value) Text() string { return string(v.Bytes()) }

// Is reports whether v is the string s.
func (v Value) Is(s string) bool { return v.Kind() == String && string(v.Bytes()) == s }

// Int returns a number's whole part, or fallback for any other kind.
func (v Value) Int(fallback int) int {
	if v.Kind() != Number {
		return fallback
	}
	if raw := v.Raw(); len(raw) == 1 {
		return int(raw[0] - '0')
	}
	f, err := strconv.ParseFloat(string(v.Raw()), 64)
	if err != nil || f > 1<<53 || f < -1<<53 {
		return fallback
	}
	return int(f)
}

// Get returns the member of an object that has one of the names, which are
// ASCII spellings of one field. Parsers disagree about a member that differs from
// a name only in case, and about two spellings at once, so both set [Doc.Err].
// Use it on a protocol's own objects, not on free-form data.
func (v Value) Get(names ...string) Value {
	if v.Kind() != Object {
		return Value{}
	}
	var tags uint32
	for _, name := range names {
		tags |= tagOf(name)
	}
	nodes := v.doc.nodes
	if nodes[v.at].tags&tags == 0 {
		return Value{}
	}
	var found Value
	for at, end := v.at+1, nodes[v.at].next; at < end; at = nodes[at+1].next {
		if nodes[at].tags&tags == 0 {
			continue
		}
		value := Value{v.doc, at + 1}
		for _, name := range names {
			if text := (Value{v.doc, at}).Bytes(); string(text) == name && found.doc == nil {
				found = value
			} else if found != value && bytes.EqualFold(text, []byte(name)) {
				v.doc.err = fmt.Errorf("JSON has an ambiguous spelling of the key %q", strings.Clone(name))
			}
		}
	}
	return found
}

// HasOnly reports whether v is an object with no member but these, spelt just so.
func (v Value) HasOnly(names ...string) bool {
	if v.Kind() != Object {
		return false
	}
	nodes := v.doc.nodes
	for at, end := v.at+1, nodes[v.at].next; at < end; at = nodes[at+1].next {
		if !slices.Contains(names, string(v.doc.src[nodes[at].start+1:nodes[at].end-1])) {
			return false
		}
	}
	return true
}

// Len returns the number of an array's elements, or 0 for any other kind.
func (v Value) Len() (n int) {
	for range v.Elements() {
		n++
	}
	return n
}

// Size returns the number of names and values that [Value.Walk] yields.
func (v Value) Size() int {
	if v.doc == nil {
		return 0
	}
	return int(v.node().next - v.at)
}

// Members yields the names and values of an object, and nothing for any other kind.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if v.Kind() != Object {
			return
		}
		for at, end := v.at+1, v.node().next; at < end; at = v.doc.nodes[at+1].next {
			if !yield(Value{v.doc, at}, Value{v.doc, at + 1}) {
				return
			}
		}
	}
}

// Elements yields the indexes and values of an array, and nothing for any other kind.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != Array {
			return
		}
		for i, at, end := 0, v.at+1, v.node().next; at < end; i, at = i+1, v.doc.nodes[at].next {
			if !yield(i, Value{v.doc, at}) {
				return
			}
		}
	}
}

// Each yields the elements of an array, or else v itself if it exists.
func (v Value) Each() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind() != Array {
			_ = v.Exists() && yield(v)
			return
		}
		for _, element := range v.Elements() {
			if !yield(element) {
				return
			}
		}
	}
}

// Walk yields v and every name and value within it, in source order.
func (v Value) Walk() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.doc == nil {
			return
		}
		for at, end := v.at, v.node().next; at < end; at++ {
			if !yield(Value{v.doc, at}) {
				return
			}
		}
	}
}

// Parent returns the object or array that holds v.
func (v Value) Parent() Value {
	if v.doc == nil || v.node().parent < 0 {
		return Value{}
	}
	return Value{v.doc, v.node().parent}
}

// Name returns the name under which v stands in an object.
func (v Value) Name() Value {
	if v.IsName() || v.Parent().Kind() != Object {
		return Value{}
	}
	return Value{v.doc, v.at - 1}
}

var fieldName = regexp.MustCompile(`^[a-z_][A-Za-z_]{0,31}$`)

// maxPathIndex bounds the work of one path, since a message may need thousands.
const maxPathIndex = 1 << 15

// Path names v's place, as "messages[2].content". It is fit for logs: a name
// that does not look like a protocol's field could be data, and shows as "*".
func (v Value) Path() string {
	var steps []string
	for ; v.Parent().doc != nil; v = v.Parent() {
		if name := v.Name().Bytes(); fieldName.Match(name) {
			steps = append(steps, "."+string(name))
		} else if v.Parent().Kind() == Object {
			steps = append(steps, ".*")
		}
		for i, element := range v.Parent().Elements() {
			if element == v {
				steps = append(steps, "["+strconv.Itoa(i)+"]")
				break
			}
			if i == maxPathIndex {
				steps = append(steps, "[*]")
				break
			}
		}
	}
	slices.Reverse(steps)
	return strings.TrimPrefix(strings.Join(steps, ""), ".")
}
