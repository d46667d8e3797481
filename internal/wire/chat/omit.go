package chat

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func (codec) Omit(held []wire.Held, o *wire.Omission) {
	ed := held[0].Editor
	for _, choice := range held[0].Root.Get("choices").Elements() {
		message, changed := choice.Get("message"), false
		calls := message.Get("tool_calls")
		for _, call := range calls.Elements() {
			if o.Takes(call.Get("id").Text(), nameOfCall(call)) {
				ed.Remove(call)
				changed = true
			}
		}
		kept := !calls.IsEmpty() && !ed.Emptied(calls)
		switch legacy := message.Get("function_call"); {
		case !legacy.Exists():
		case !o.Takes("", legacy.Get("name").Text()):
			kept = true
		case changed:
			ed.Remove(legacy)
		default:
			calls, changed = legacy, true
		}
		if changed {
			wire.NoteBesideCalls(ed, message.Get("content"), "content", calls, o.Note)
			mendFinishReason(ed, choice, kept)
		}
	}
}

func nameOfCall(call jsondoc.Value) string {
	bodies := callBodies(call)
	return cmp.Or(bodies[0].name.Text(), bodies[1].name.Text())
}

func mendFinishReason(ed *jsondoc.Editor, choice jsondoc.Value, callsLeft bool) {
	if reason := choice.Get("finish_reason"); !callsLeft && (reason.Is("tool_calls") || reason.Is("function_call")) {
		ed.Replace(reason, `"stop"`)
	}
}

// omittingChoice follows the calls of one choice through a stream.
type omittingChoice struct {
	// calls holds the last call at each index. A legacy call's is -1.
	calls map[int]*omittingCall
	// places maps the indexes of the calls that stay to new ones, without gaps.
	places      map[int]int
	noted, kept bool
}

type omittingCall struct {
	id   string
	goes bool
}

func (s *stream) Omit(held []wire.Held, o *wire.Omission) {
	if o.IsAmbiguous() && !endInOrder(held) {
		return
	}
	choices := map[int]*omittingChoice{}
	for i := range held {
		h := &held[i]
		for position, choice := range h.Root.Get("choices").Elements() {
			index := choice.Get("index").Int(position)
			if choices[index] == nil {
				choices[index] = &omittingChoice{calls: map[int]*omittingCall{}, places: map[int]int{}}
			}
			state := choices[index]
			if state.omit(h.Editor, choice.Get("delta"), o) && !state.noted {
				state.noted, h.Before = true, append(h.Before, s.Event("", noteChunk(h.Root, index, o.Note))...)
			}
			if state.noted {
				mendFinishReason(h.Editor, choice, state.kept)
				h.Editor.Remove(choice.Get("message")) // Some hosts repeat the reply so far.
			}
		}
	}
}

// endInOrder reports whether the calls end, and so are judged, in the order in which they
// start. Those of several choices need not, nor one whose arguments come whole, as an object.
func endInOrder(held []wire.Held) bool {
	for _, h := range held {
		for position, choice := range h.Root.Get("choices").Elements() {
			if choice.Get("index").Int(position) != 0 {
				return false
			}
			for call := range choice.Get("delta").Get("tool_calls").Each() {
				if call.Get("function").Get("arguments").Kind() == jsondoc.Object {
					return false
				}
			}
		}
	}
	return true
}

// omit edits one delta, and reports whether it held part of a call that goes.
func (c *omittingChoice) omit(ed *jsondoc.Editor, delta jsondoc.Value, o *wire.Omission) (changed bool) {
	calls := delta.Get("tool_calls")
	for position, call := range calls.Elements() {
		index := call.Get("index").Int(position)
		if c.goes(index, call.Get("id").Text(), nameOfCall(call), o) {
			ed.Remove(call)
			changed = true
			continue
		}
		if _, placed := c.places[index]; !placed {
			c.places[index] = len(c.places)
		}
		ed.Replace(call.Get("index"), strconv.Itoa(c.places[index]))
	}
	if ed.Emptied(calls) {
		ed.Remove(calls)
	}
	if legacy := delta.Get("function_call"); legacy.Exists() && c.goes(-1, "", legacy.Get("name").Text(), o) {
		ed.Remove(legacy)
		changed = true
	}
	return changed
}

// goes reports whether the call that a fragment belongs to is taken out.
func (c *omittingChoice) goes(index int, id, name string, o *wire.Omission) bool {
	call := c.calls[index]
	if call == nil || startsAnotherCall(call.id, id, name) {
		call = &omittingCall{id: id, goes: o.Takes(id, name)}
		c.calls[index], c.kept = call, c.kept || !call.goes
	}
	return call.goes
}

// noteChunk returns a chunk of the same completion as sibling.
func noteChunk(sibling jsondoc.Value, choice int, note string) string {
	var chunk strings.Builder
	chunk.WriteByte('{')
	for _, name := range []string{"id", "object", "created", "model"} {
		if v := sibling.Get(name); v.Kind() == jsondoc.String || v.Kind() == jsondoc.Number {
			fmt.Fprintf(&chunk, "%q:%s,", name, v.Raw())
		}
	}
	fmt.Fprintf(&chunk, `"choices":[{"index":%d,"delta":{"content":%s},"finish_reason":null}]}`, choice, jsondoc.Quote(note))
	return chunk.String()
}
