package jsondoc

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// reparse adjusts the index to src if that differs from the last source only
// within string values, as one event of a stream mostly does from the one before.
// After false, the index is spoilt.
func (d *Doc) reparse(src []byte) bool {
	// old[:compared] has been matched with src[:compared+shift].
	old, compared, shift := d.src, 0, 0
	for i := range d.nodes {
		n := &d.nodes[i]
		start, end := int(n.start), int(n.end)
		n.start, n.end = int32(start+shift), int32(end+shift)
		if n.kind != String || n.isName {
			continue
		}
		rest := src[compared+shift:]
		if bytes.HasPrefix(rest, old[compared:end]) {
			compared = end
			continue
		}
		if !bytes.HasPrefix(rest, old[compared:start+1]) {
			return false
		}
		length := stringLength(src[start+shift:])
		if length == 0 {
			return false
		}
		growth := length - (end - start)
		for at := int32(i); at >= 0; at = d.nodes[at].parent {
			d.nodes[at].end += int32(growth)
		}
		compared, shift = end, shift+growth
	}
	return bytes.Equal(src[compared+shift:], old[compared:])
}

// stringLength returns the length of the JSON string that opens src, or 0 if it is not valid.
func stringLength(src []byte) int {
	escaped := false
	for i := 1; i < len(src); i++ {
		switch c := src[i]; {
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			return 0
		case c != '"':
		case escaped && !jsontext.Value(src[:i+1]).IsValid(strict):
			return 0
		default:
			return i + 1
		}
	}
	return 0
}
