package wire

import (
	"crypto/sha256"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/cachekey"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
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
	nested   bool
	obscured bool
	// key and form are those of [Text.Key], once keyed is set.
	key   cachekey.Key
	form  byte
	keyed bool
}

type leaf struct {
	start, end int
	value      jsondoc.Value
}

func (p *Part) isLiteral() bool { return p.Encoded || p.Value.Kind() == jsondoc.Missing }

// NewText returns the text of p. It is decoded when first needed.
func NewText(p *Part) Text { return Text{part: p} }

// source returns bytes that, with form, determine the text.
func (t *Text) source() (source []byte, form byte) {
	if t.part.Nested {
		form = 1
	}
	if len(t.part.More) > 0 || t.part.Label != "" {
		return []byte(t.String()), 4
	}
	if t.part.isLiteral() {
		return []byte(t.part.Literal), form | 2
	}
	return t.part.Value.Raw(), form
}

// Key returns the cache key of the text's source, which is computed once.
func (t *Text) Key() (key cachekey.Key, form byte) {
	if !t.keyed {
		source, form := t.source()
		t.key.Set(source)
		t.form, t.keyed = form, true
	}
	return t.key, t.form
}

// Digest returns the hash of the text's source.
func (t *Text) Digest() (sum [sha256.Size]byte, form byte) {
	source, form := t.source()
	return sha256.Sum256(source), form
}

// String returns the text.
func (t *Text) String() string {
	if t.read {
		return t.text
	}
	t.read = true
	switch value := t.part.Value; {
	case t.part.Label != "":
		before := `"` + t.part.Label + `": "`
		t.text = before + t.part.Literal + "\"\n"
		t.leaves = []leaf{{start: len(before), end: len(before) + len(t.part.Literal)}}
	case len(t.part.More) > 0:
		t.concatenate()
	case t.part.isLiteral():
		t.readString([]byte(t.part.Literal))
	case value.Kind() == jsondoc.String:
		t.readString(value.Bytes())
	default:
		t.flatten(value)
	}
	return t.text
}

// Obscured reports whether the text is like JSON that could not be parsed, and hides
// letters or digits in escapes. A lenient parser would read more in it than detectors can.
func (t *Text) Obscured() bool {
	_ = t.String()
	return t.obscured
}

var escapedAlphanumeric = regexp.MustCompile(`\\u00(?i:3[0-9]|[46][1-9a-f]|[57][0-9a])`)

func (t *Text) readString(text []byte) {
	if start := jsondoc.TrimStart(text); t.part.Nested && len(start) > 0 && (start[0] == '{' || start[0] == '[' || start[0] == '"') {
		if doc, err := jsondoc.Parse(text, jsondoc.Options{AllowDuplicates: true}); err == nil {
			t.nested = true
			t.flatten(doc.Root())
			return
		}
		t.obscured = escapedAlphanumeric.Match(text)
	}
	t.text = string(text)
}

func (t *Text) concatenate() {
	var b strings.Builder
	for _, v := range append([]jsondoc.Value{t.part.Value}, t.part.More...) {
		start := b.Len()
		b.Write(v.Bytes())
		t.leaves = append(t.leaves, leaf{start, b.Len(), v})
	}
	t.text = b.String()
}

func (t *Text) flatten(root jsondoc.Value) {
	var b strings.Builder
	b.Grow(len(root.Raw()) + len(root.Raw())/4)
	t.leaves = make([]leaf, 0, root.Size())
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
	if len(t.leaves) < 2 || len(t.part.More) > 0 {
		return "", nil
	}
	var b strings.Builder
	b.Grow(len(text))
	starts, origins := make([]int, 0, len(t.leaves)/2), make([]int, 0, len(t.leaves)/2)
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

// Longest returns the span and the length in characters of the longest name or
// value. Text that is not JSON is one value.
func (t *Text) Longest() (start, end, length int) {
	text := t.String()
	if t.leaves == nil {
		return 0, len(text), utf8.RuneCountInString(text)
	}
	for _, l := range t.leaves {
		if l.end-l.start <= length {
			continue
		}
		if n := utf8.RuneCountInString(text[l.start:l.end]); n > length {
			start, end, length = l.start, l.end, n
		}
	}
	return start, end, length
}
