package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
)

// errMalformed is any fault of syntax. [diagnose] names it.
var errMalformed = errors.New("JSON is invalid")

// index fills in the nodes of the source, which is valid UTF-8.
func (d *Doc) index(opts Options) error {
	src := d.src
	if d.nodes = d.nodes[:0]; d.nodes == nil {
		d.nodes = make([]node, 0, 32+min(len(src)/512, 1<<12))
	}
	// open is the innermost object or array, and at is where its next value or member begins.
	at, open, depth := len(src)-len(TrimStart(src)), int32(-1), 0
	for {
		if len(d.nodes)+2 > cap(d.nodes) {
			d.grow(at)
		}
		if open >= 0 && d.nodes[open].kind == Object {
			if at = d.indexName(at, open); at < 0 {
				return errMalformed
			}
		}
		kind, end, plain := token(src, at)
		count := int32(len(d.nodes))
		if end < 0 {
			return errMalformed
		} else if count >= MaxValues {
			return ErrTooManyValues
		}
		d.nodes = append(d.nodes, node{start: int32(at), end: int32(end), next: count + 1, parent: open, kind: kind, plain: plain})
		at = skipSpace(src, end)
		if kind == Object || kind == Array {
			if open, depth = count, depth+1; depth > opts.MaxDepth {
				return fmt.Errorf("%w: the limit is %d levels", ErrTooDeep, opts.MaxDepth)
			}
			if !d.closes(open, at) {
				continue
			}
		}
		for ; open >= 0 && d.closes(open, at); depth-- {
			closed := &d.nodes[open]
			end = at + 1
			closed.end, closed.next = int32(end), int32(len(d.nodes))
			if closed.mayRepeat && !opts.AllowDuplicates && (Value{d, open}).repeatsName() {
				return errMalformed
			}
			at, open = skipSpace(src, end), closed.parent
		}
		switch {
		case open < 0 && at == len(src):
			return nil
		case open < 0:
			return fmt.Errorf("JSON goes on after its end at byte %d", end)
		case at == len(src) || src[at] != ',':
			return errMalformed
		}
		at = skipSpace(src, at+1)
	}
}

// grow makes room for the nodes from at on, if they are as dense as those before.
func (d *Doc) grow(at int) {
	n := len(d.nodes)
	expected := int(int64(n) * int64(len(d.src)-at) / int64(max(at, 1)))
	d.nodes = slices.Grow(d.nodes, 2+min(expected+expected/8, 16*n, MaxValues-n))
}

// indexName adds the name that starts at at. It returns the start of its value, or -1.
func (d *Doc) indexName(at int, object int32) int {
	if at == len(d.src) || d.src[at] != '"' {
		return -1
	}
	end, plain := stringEnd(d.src, at)
	if end < 0 {
		return -1
	}
	name := node{start: int32(at), end: int32(end), next: int32(len(d.nodes)) + 1, parent: object, kind: String, isName: true, tags: anyTag}
	if text := d.src[at+1 : end-1]; plain && isASCII(text) {
		name.plain, name.tags = true, tagOf(text)
	}
	holder := &d.nodes[object]
	holder.tags, holder.mayRepeat = holder.tags|name.tags, holder.mayRepeat || holder.tags&name.tags != 0
	d.nodes = append(d.nodes, name)
	if at = skipSpace(d.src, end); at == len(d.src) || d.src[at] != ':' {
		return -1
	}
	return skipSpace(d.src, at+1)
}

// closes reports whether the byte at at ends the object or array open.
func (d *Doc) closes(open int32, at int) bool {
	const toClosingBracket = '}' - '{' // That of arrays is as far.
	return at < len(d.src) && d.src[at] == byte(d.nodes[open].kind)+toClosingBracket
}

// repeatsName reports whether the object v has two members of one name.
func (v Value) repeatsName() bool {
	var few [16][]byte
	var many map[string]bool
	count := 0
	for name := range v.Members() {
		text := name.Bytes()
		for _, earlier := range few[:count] {
			if bytes.Equal(earlier, text) {
				return true
			}
		}
		switch {
		case count < len(few):
			few[count], count = text, count+1
		case many == nil:
			many = map[string]bool{string(text): true}
		case many[string(text)]:
			return true
		default:
			many[string(text)] = true
		}
	}
	return false
}

// anyTag is that of a name with escapes or other than ASCII, which may spell any other.
const anyTag = math.MaxUint32

// tagOf returns one bit, which is the same for ASCII names that differ only in case.
func tagOf[T string | []byte](name T) uint32 {
	if len(name) == 0 {
		return 1
	}
	return 1 << ((uint(name[0]) + 3*uint(name[len(name)-1]) + 5*uint(len(name))) % 32)
}
