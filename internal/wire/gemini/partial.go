package gemini

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

var partialArgFields = spellings("jsonPath", "stringValue", "nullValue")

// partialCall is a call that Vertex streams as values at JSON paths. Each string
// is a channel of its own, and one more channel holds the call's other events.
type partialCall struct {
	wire.Call
	channel   wire.Channel
	arguments argument
}

func (d *decoder) newChannel(group int) wire.Channel {
	d.channelCount++
	return wire.Channel{Group: group, Field: "arguments", Index: d.channelCount}
}

func (d *decoder) decodeCall(ev *wire.Event, state *candidateState, base wire.Part, piece jsondoc.Value) {
	id, name := piece.Get("id").Text(), piece.Get("name").Text()
	continues := willContinue(piece)
	if state.call != nil && startsAnotherCall(&state.call.Call, id, name) {
		state.closeCall()
	}
	if state.call == nil {
		if !continues && partialArgs(piece).IsEmpty() {
			if !piece.IsEmpty() {
				readCall(&ev.Message, base, name, piece)
			}
			return
		}
		state.call, state.hasCalls = &partialCall{Call: wire.Call{ID: id, Name: name}, channel: d.newChannel(base.Group)}, true
	}

	call := state.call
	place := argumentsOf(base, call.Name)
	ev.AddDelta(wire.Delta{Channel: call.channel, Surface: surface.ToolCall, Call: &call.Call})
	ev.AddValue(place, piece.Get("args"))
	for key, value := range piece.Get("args").Members() {
		call.arguments.member(key.Text()).setJSON(value.Raw())
	}
	for arg := range partialArgs(piece).Each() {
		d.decodeArgument(ev, call, place, arg)
	}
	ev.AddOthers(place, piece, callFields...)
	if !continues {
		state.closeCall()
	}
}

func willContinue(piece jsondoc.Value) bool {
	return piece.Get("willContinue", "will_continue").Kind() == jsondoc.True
}

// startsAnotherCall reports whether a piece is no part of the open call. A piece
// that goes on with it has no name, or repeats both its name and its ID.
func startsAnotherCall(open *wire.Call, id, name string) bool {
	return name != "" && (name != open.Name || id == "" || id != open.ID)
}

func (d *decoder) decodeArgument(ev *wire.Event, call *partialCall, place wire.Part, arg jsondoc.Value) {
	path := arg.Get("jsonPath", "json_path")
	target := call.arguments.at(path.Text())
	// A redaction would leave no valid path, and no number.
	fixed := place
	fixed.Nested, fixed.Locked = false, true
	if target.isUnset() {
		ev.AddValue(fixed, path)
	}

	text, number := arg.Get("stringValue", "string_value"), arg.Get("numberValue", "number_value")
	switch truth := arg.Get("boolValue", "bool_value"); {
	case number.Exists():
		target.setJSON(number.Raw())
		fixed.Literal = string(number.Raw())
		ev.Add(fixed)
	case truth.Exists():
		target.setJSON(truth.Raw())
	case arg.Get("nullValue", "null_value").Kind() != jsondoc.Missing:
		target.setJSON([]byte("null"))
	default:
		target.appendText(text.Bytes())
	}
	if text.Kind() == jsondoc.String {
		if target.channel.Index == 0 {
			target.channel = d.newChannel(place.Group)
		}
		ev.AddDelta(wire.Delta{Channel: target.channel, Surface: surface.ToolCall, Value: text, Call: &call.Call, Label: target.name})
	} else {
		ev.AddValue(place, text)
	}
	ev.AddOthers(place, arg, partialArgFields...)
}

// closeCall gives the open call, if there is one, the arguments that a client would build.
func (c *candidateState) closeCall() {
	if c.call == nil {
		return
	}
	c.call.Arguments = []byte("{}")
	if !c.call.arguments.isUnset() {
		c.call.Arguments = c.call.arguments.appendJSON(nil)
	}
	c.call = nil
}
