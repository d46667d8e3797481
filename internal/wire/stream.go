package wire

import (
	"fmt"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Stream reads one streamed reply.
type Stream interface {
	Framer
	// Decode describes a frame in ev, which is empty. root is the frame's data,
	// and is missing if that is not JSON.
	Decode(f *Frame, root jsondoc.Value, ev *Event)
	// Refuse returns the bytes that end the stream with the protocol's own error.
	// started says whether any frame has been sent.
	Refuse(r Refusal, started bool) []byte
}

// Framer cuts a stream into frames, and writes them again.
type Framer interface {
	// Next reads the frame at the start of buf into f, and reports whether it is
	// whole. After false, it is called again with the same bytes and more, and
	// goes on where it stopped. At the end of the stream, eof is set, and what
	// is left is a frame or an error.
	Next(buf []byte, eof bool, f *Frame) (bool, error)
	// Rewrite returns f with other data. Nil data leaves the event out.
	Rewrite(f *Frame, data []byte) []byte
	// KeepAlive returns bytes that every client ignores between frames, or nil.
	KeepAlive() []byte
}

// Frame is one unit of a stream, such as a server-sent event.
type Frame struct {
	// Raw is the frame as it came.
	Raw []byte
	// Name is the event's type, if the framing has one.
	Name []byte
	// Data is its payload.
	Data []byte
	// Stray is text outside the payload that a client might still show.
	Stray []byte
	// KeepAlive marks a frame that carries nothing, so that it may overtake held ones.
	KeepAlive bool
}

// Event is what one frame means.
type Event struct {
	// Message holds the texts and calls that are whole within the frame.
	Message
	// RPCs are the MCP messages of the frame.
	RPCs []Message
	// Deltas are its pieces of longer texts.
	Deltas []Delta
	// Ends lists the texts that are complete after those deltas.
	Ends []End
	// Final marks the protocol's last event, which completes every text.
	Final bool
	// Failed marks the upstream's error, which leaves every open text unfinished.
	Failed bool
	// Tentative says that the stream may not be this protocol's at all, so a
	// frame that cannot be read is let through.
	Tentative bool
}

// Reset empties ev and keeps its memory.
func (ev *Event) Reset() {
	*ev = Event{
		Message: Message{Parts: ev.Parts[:0], Dependents: ev.Dependents[:0]},
		Deltas:  ev.Deltas[:0], Ends: ev.Ends[:0],
	}
}

// MaxChoices bounds the choices of which a stream keeps track.
const MaxChoices = 1 << 16

// Choices holds what a codec remembers of each choice of a stream, by its index.
type Choices[S any] map[int]*S

// Get returns the state of a choice, which it may have to start. Past [MaxChoices] it
// reports a gap in ev, and forgets the others.
func (c *Choices[S]) Get(ev *Event, index int) *S {
	if state := (*c)[index]; state != nil {
		return state
	}
	if len(*c) == MaxChoices {
		ev.Gaps = append(ev.Gaps, Gap{Kind: GapTooLarge, Detail: fmt.Sprintf("the stream has more than %d choices", MaxChoices)})
		*c = nil
	}
	if *c == nil {
		*c = Choices[S]{}
	}
	(*c)[index] = new(S)
	return (*c)[index]
}

// Channel identifies one of the texts that a stream carries side by side.
type Channel struct {
	// Group is the choice, block or item. It is also the group of [Dependent]s.
	Group int
	Field string
	Index int
}

// Delta is the next piece of a channel's text.
type Delta struct {
	Channel Channel
	Surface surface.Surface
	// Value is a string. It may be missing in an event that only opens a call.
	Value jsondoc.Value
	// Locked and Repeat are as in [Part].
	Locked, Repeat bool
	// Label is as in [Part], for a call whose arguments come one by one.
	Label string
	// Cumulative says that Value is not new, but repeats all of the channel's
	// text so far.
	Cumulative bool
	// Call is set on every event of a tool call, which is held until the channel
	// ends. The codec may fill it in until then. If it leaves Arguments nil, they
	// are the channel's text.
	Call *Call
}

// AddDelta appends d if it has text or belongs to a call.
func (ev *Event) AddDelta(d Delta) {
	if d.Call != nil || d.Value.Kind() == jsondoc.String && !d.Value.IsEmpty() {
		ev.Deltas = append(ev.Deltas, d)
	}
}

// AddPiece appends text as the channel's next delta, in the place that base
// names. If it is not a string after all, it is scanned as a part.
func (ev *Event) AddPiece(base Part, channel Channel, text jsondoc.Value) {
	if text.Kind() != jsondoc.String {
		ev.AddValue(base, text)
		return
	}
	ev.AddDelta(Delta{Channel: channel, Surface: base.Surface, Value: text, Locked: base.Locked, Repeat: base.Repeat})
}

// End completes the channels of a group. A channel that goes on afterwards is
// still scanned in context, but what was sent cannot be recalled.
type End struct {
	Group int
	// Surface, if set, limits it to the channels of that surface.
	Surface surface.Surface
	// Provisional says that texts may go on all the same. They stay open until the
	// stream ends, and are complete if nothing has been added. Calls do end.
	Provisional bool
}
