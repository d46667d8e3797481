package gemini

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// omittingCandidate follows the calls of one candidate through a reply.
type omittingCandidate struct {
	noted bool
	// last is the latest call. open says that its arguments are still arriving.
	last       wire.Call
	open, goes bool
	// signature is that of a call that went. The API signs only the first of
	// parallel calls, and refuses a history whose first call has none.
	signature []byte
}

func (codec) Omit(held []wire.Held, o *wire.Omission) {
	states := map[int]*omittingCandidate{}
	for _, h := range held {
		for base, candidate := range candidates(h.Root) {
			if states[base.Group] == nil {
				states[base.Group] = new(omittingCandidate)
			}
			state := states[base.Group]
			first := true
			for part := range candidate.Get("content").Get("parts").Each() {
				state.omit(h.Editor, part, first, o)
				first = false
			}
		}
	}
}

func (c *omittingCandidate) omit(ed *jsondoc.Editor, part jsondoc.Value, firstOfChunk bool, o *wire.Omission) {
	call, signature := functionCall(part), part.Get("thoughtSignature", "thought_signature")
	if !call.Exists() {
		return
	}
	id, name := call.Get("id").Text(), call.Get("name").Text()
	if c.open && startsAnotherCall(&c.last, id, name) || !c.open && !call.IsEmpty() {
		c.last, c.goes = wire.Call{ID: id, Name: name}, o.Takes(id, name)
	}
	c.open = willContinue(call)
	if !c.goes {
		if c.signature != nil && signature.Kind() == jsondoc.Missing {
			ed.Wrap(call, "", `,"thoughtSignature":`+string(c.signature))
		}
		c.signature = nil
		return
	}
	if signature.Kind() == jsondoc.String {
		c.signature = signature.Raw()
	}
	switch {
	case !c.noted:
		c.noted = true
		ed.Replace(part, `{"text":`+jsondoc.Quote(o.Note)+"}")
	case firstOfChunk: // SDKs leave a turn out of the history if one of its chunks has no parts.
		ed.Replace(part, `{"text":" "}`)
	default:
		ed.Remove(part)
	}
}

func (*decoder) Omit(held []wire.Held, o *wire.Omission) { codec{}.Omit(held, o) }
