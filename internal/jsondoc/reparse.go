package jsondoc

import "bytes"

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
		length, plain := stringEnd(src[start+shift:], 0)
		if n.plain = plain; length < 0 {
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
