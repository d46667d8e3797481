package responses

import (
	"crypto/sha256"
	"fmt"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxItems bounds the items of one stream, of which each leaves a little state.
const maxItems = 1 << 14

// progress is how far the stream has got with one output item.
type progress struct {
	// group is its own, since some hosts give several items one index or one ID.
	group int
	id    string
	// call is set while its events are held as those of a call.
	call *wire.Call
	// tool is the name of the tool that it calls.
	tool string
	// hosted and locked are what the event that added it said.
	hosted, locked bool
	// streamed says that its text has been counted, reported that its call needs no more
	// reporting, and done that it has been read whole.
	streamed, reported, done bool
	// unfinished says that the upstream failed before it was done.
	unfinished bool
}

// items follows the output items of a stream.
type items struct {
	all     []*progress
	byIndex map[int]*progress
	byID    map[string]*progress
	// calls holds the digests of the calls that have been reported.
	calls map[[sha256.Size]byte]bool
	// failed is how many items there were at the last failure.
	failed int
}

// find returns the item that an event names, which it may have to add.
func (is *items) find(ev *wire.Event, index int, id jsondoc.Value) *progress {
	name, p := id.Bytes(), is.byIndex[index]
	if p != nil && p.id == string(name) {
		return p
	}
	if named := is.byID[string(name)]; named != nil {
		return named
	}
	if p != nil {
		return p
	}
	return is.add(ev, index, id)
}

func (is *items) add(ev *wire.Event, index int, id jsondoc.Value) *progress {
	p := &progress{group: len(is.all), id: id.Text()}
	if len(is.all) == maxItems {
		ev.Gaps = append(ev.Gaps, wire.Gap{
			Kind: wire.GapMalformed, Surface: surface.Output, Detail: fmt.Sprintf("the stream has more than %d items", maxItems),
		})
		return p
	}
	if is.all == nil {
		is.byIndex, is.byID = map[int]*progress{}, map[string]*progress{}
	}
	is.all, is.byIndex[index] = append(is.all, p), p
	if p.id != "" {
		is.byID[p.id] = p
	}
	return p
}

// fail notes the upstream's error, at which the guard drops what is still open.
func (is *items) fail() {
	for _, p := range is.all[is.failed:] {
		p.unfinished, p.call = !p.done, nil
	}
	is.failed = len(is.all)
}

// isNew remembers a call, and reports whether no other copy of it has been seen.
// A hosted call's ID is left out, as some hosts change it from copy to copy.
func (is *items) isNew(call wire.Call, callID jsondoc.Value) bool {
	digest := sha256.Sum256(append(fmt.Appendf(nil, "%q %q ", callID.Bytes(), call.Name), call.Arguments...))
	if is.calls[digest] {
		return false
	}
	if is.calls == nil {
		is.calls = map[[sha256.Size]byte]bool{}
	}
	if len(is.calls) < maxItems {
		is.calls[digest] = true
	}
	return true
}

// hold keeps the event back with the item's call, if that is open.
func (p *progress) hold(ev *wire.Event) {
	if p.call != nil {
		p.callPiece(ev, wire.Channel{Group: p.group, Field: fieldArguments}, jsondoc.Value{})
	}
}

// callPiece adds to the item's call, which it opens if the stream was resumed after
// its start. The guard scans a call's deltas at their end, after the first whole
// copy, so they are the repeat.
func (p *progress) callPiece(ev *wire.Event, channel wire.Channel, text jsondoc.Value) {
	if p.call == nil {
		p.call = &wire.Call{Name: p.tool, Hosted: p.hosted}
	}
	ev.AddDelta(wire.Delta{Channel: channel, Surface: surface.ToolCall, Value: text, Repeat: true, Call: p.call})
}

// piece adds the next text of one of the item's channels.
func (p *progress) piece(ev *wire.Event, on surface.Surface, field string, index int, text jsondoc.Value) {
	channel := wire.Channel{Group: p.group, Field: field, Index: index}
	if on == surface.ToolCall && text.Kind() == jsondoc.String {
		p.callPiece(ev, channel, text)
		return
	}
	p.streamed = p.streamed || !text.IsEmpty()
	ev.AddPiece(p.part(on), channel, text)
}

// part returns the place of the item's text on a surface.
func (p *progress) part(on surface.Surface) wire.Part {
	part := wire.Part{Surface: on, Group: p.group, Locked: p.locked}
	if on == surface.ToolCall {
		part.Tool, part.Nested = p.tool, true
	}
	return part
}

// end completes the item's texts, and with them its call.
func (p *progress) end(ev *wire.Event) {
	ev.Ends = append(ev.Ends, wire.End{Group: p.group})
	p.reported, p.call = p.reported || p.call != nil, nil
}
