package wire

import (
	"slices"
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Omitter is a [Codec] or a [Stream] that can take single tool calls out of a
// reply, and leave one that the model might have given.
type Omitter interface {
	// Omit edits a whole reply, or a stream's events from its first call on. It puts
	// o.Note before the calls that stay, and mends the stop reason if none does. A
	// hosted call cannot be omitted.
	Omit(held []Held, o *Omission)
}

// Held is a reply, or an event of one, that has not left yet.
type Held struct {
	// Frame is nil for a whole reply.
	Frame  *Frame
	Root   jsondoc.Value
	Editor *jsondoc.Editor
	// Before is new frames to send ahead of the event, and Dropped leaves it out.
	Before  []byte
	Dropped bool
}

// Omission says which calls go, and checks that they all did.
type Omission struct {
	// Note tells the agent why.
	Note string
	// waiting holds, for each call that has not been met, whether it goes.
	waiting map[callKey][]bool
}

// callKey is a call's ID or, if it has none, its name.
type callKey struct{ id, name string }

func keyOf(id, name string) callKey {
	if id != "" {
		return callKey{id: id}
	}
	return callKey{name: name}
}

// Add lists the next call of the reply.
func (o *Omission) Add(id, name string, goes bool) {
	if o.waiting == nil {
		o.waiting = map[callKey][]bool{}
	}
	key := keyOf(id, name)
	o.waiting[key] = append(o.waiting[key], goes)
}

// Takes reports whether a call goes. Ask once for each, in the reply's order.
func (o *Omission) Takes(id, name string) bool {
	key := keyOf(id, name)
	waiting := o.waiting[key]
	if len(waiting) == 0 {
		return false
	}
	o.waiting[key] = waiting[1:]
	return waiting[0]
}

// IsAmbiguous reports whether only their order tells a call that goes from one that stays.
func (o *Omission) IsAmbiguous() bool {
	for _, waiting := range o.waiting {
		if slices.Contains(waiting, true) && slices.Contains(waiting, false) {
			return true
		}
	}
	return false
}

// Done reports whether every call that goes was met. If not, the reply must not leave.
func (o *Omission) Done() bool {
	for _, waiting := range o.waiting {
		if slices.Contains(waiting, true) {
			return false
		}
	}
	return true
}

// Renumbering keeps the blocks of a stream counted without gaps, when a note is put
// before the first call and some calls go.
type Renumbering struct {
	// Kept says that a call of the client's stays.
	Kept bool
	// first is the index of the note, once there is one.
	first   int
	started bool
	gone    []int
}

// Open meets the call at index, and reports whether the note belongs before it.
func (r *Renumbering) Open(index int, goes bool) (isFirst bool) {
	if isFirst = !r.started; isFirst {
		r.first, r.started = index, true
	}
	if r.Kept = r.Kept || !goes; goes {
		at, _ := slices.BinarySearch(r.gone, index)
		r.gone = slices.Insert(r.gone, at, index)
	}
	return isFirst
}

// Move gives an event the new index of its block, or drops it with the block.
func (r *Renumbering) Move(h *Held, index jsondoc.Value) {
	if index.Kind() != jsondoc.Number || !r.started || index.Int(0) < r.first {
		return
	}
	if goneBefore, goes := slices.BinarySearch(r.gone, index.Int(0)); goes {
		h.Dropped = true
	} else {
		h.Editor.Replace(index, strconv.Itoa(index.Int(0)+1-goneBefore))
	}
}

// OmitBlocks takes calls out of a list of blocks, and puts note, which is JSON, before
// the first call. goes also tells the client's calls from other blocks. It reports
// whether a call is left.
func OmitBlocks(ed *jsondoc.Editor, blocks jsondoc.Value, note string, goes func(block jsondoc.Value) (isCall, goes bool)) (kept bool) {
	noted := false
	for _, block := range blocks.Elements() {
		isCall, gone := goes(block)
		switch {
		case !isCall:
			continue
		case gone && noted:
			ed.Remove(block)
		case gone:
			ed.Replace(block, note)
		case !noted:
			ed.Wrap(block, note+",", "")
		}
		noted, kept = true, kept || !gone
	}
	return kept
}

// NoteBesideCalls adds note to text, a member of the given name that may be missing,
// and removes calls, its sibling, unless that is a list with a call left in it.
func NoteBesideCalls(ed *jsondoc.Editor, text jsondoc.Value, name string, calls jsondoc.Value, note string) {
	quoted, noneLeft := jsondoc.Quote(note), calls.Kind() != jsondoc.Array || ed.Emptied(calls)
	switch {
	case text.Kind() == jsondoc.Missing && noneLeft:
		ed.Replace(calls.Name(), jsondoc.Quote(name))
		ed.Replace(calls, quoted)
		return
	case text.Kind() == jsondoc.Missing:
		ed.Wrap(calls, "", ","+jsondoc.Quote(name)+":"+quoted)
	case text.Kind() == jsondoc.String:
		ed.Surround(text, "", note)
	case text.Kind() == jsondoc.Array && !text.IsEmpty():
		var last jsondoc.Value
		for element := range text.Each() {
			last = element
		}
		ed.Wrap(last, "", `,{"type":"text","text":`+quoted+"}")
	default:
		ed.Replace(text, quoted)
	}
	if noneLeft {
		ed.Remove(calls)
	}
}
