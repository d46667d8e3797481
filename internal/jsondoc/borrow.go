package jsondoc

import "sync"

// maxSpareNodes keeps the index of one huge document from living on in small ones.
const maxSpareNodes = 1 << 16

var spareIndexes = sync.Pool{New: func() any { return new([]node) }}

// Borrow is [Parse] for a short-lived document, whose index is recycled. After release,
// reading one of its values panics. release is never nil, and may be called once at most.
func Borrow(src []byte, opts Options) (d *Doc, release func(), err error) {
	index, _ := spareIndexes.Get().(*[]node)
	d = &Doc{nodes: *index}
	return d, func() {
		if *index, d.nodes = d.nodes, nil; cap(*index) <= maxSpareNodes {
			spareIndexes.Put(index)
		}
	}, d.Parse(src, opts)
}
