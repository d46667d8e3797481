package responses

import (
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func (codec) Omit(held []wire.Held, o *wire.Omission) {
	h := &held[0]
	wire.OmitBlocks(h.Editor, h.Root.Get("output"), newNote(o.Note).item(), func(item jsondoc.Value) (isCall, goes bool) {
		call, isCall := clientCallOf(item)
		return isCall, isCall && o.Takes(call.ID, call.Name)
	})
}

func (s *stream) Omit(held []wire.Held, o *wire.Omission) {
	var items wire.Renumbering
	note := newNote(o.Note)
	// gone says of each call so far whether it goes. Later events repeat them.
	gone := map[string]bool{}
	goes := func(call wire.Call) (goes, isNew bool) {
		goes, seen := gone[call.ID]
		if !seen {
			goes = o.Takes(call.ID, call.Name)
			gone[call.ID] = goes
		}
		return goes, !seen
	}
	sequence := held[0].Root.Get("sequence_number").Int(0)
	for i := range held {
		h := &held[i]
		index := h.Root.Get("output_index")
		if call, isCall := clientCallOf(h.Root.Get("item")); isCall {
			goes, isNew := goes(call)
			if h.Dropped = goes; isNew && items.Open(index.Int(0), goes) {
				for _, event := range note.events() {
					data := fmt.Sprintf(`{"type":%q,"sequence_number":%d,"output_index":%d,%s}`, event[0], sequence, index.Int(0), event[1])
					h.Before, sequence = append(h.Before, s.Event(event[0], data)...), sequence+1
				}
			}
		}
		wire.OmitBlocks(h.Editor, h.Root.Get("response").Get("output"), note.item(), func(item jsondoc.Value) (isCall, gone bool) {
			call, isCall := clientCallOf(item)
			if isCall {
				gone, _ = goes(call)
			}
			return isCall, gone
		})
		if items.Move(h, index); !h.Dropped {
			h.Editor.Replace(h.Root.Get("sequence_number"), strconv.Itoa(sequence))
			sequence++
		}
	}
}

func clientCallOf(item jsondoc.Value) (wire.Call, bool) {
	kind, ok := callKindOf(item.Get("type").Bytes())
	if !ok || kind.hosted {
		return wire.Call{}, false
	}
	return wire.Call{ID: idOfCall(item), Name: kind.name(item)}, true
}

// note is a message item of our own. Both fields are JSON strings.
type note struct{ id, text string }

// newNote derives the item's ID from text, which names the decision.
func newNote(text string) note {
	digest := sha256.Sum256([]byte(text))
	return note{id: fmt.Sprintf(`"msg_%x"`, digest[:24]), text: jsondoc.Quote(text)}
}

func (n note) item() string { return n.itemWith("completed", textPart(n.text)) }

func (n note) itemWith(status, content string) string {
	return `{"id":` + n.id + `,"type":"message","status":"` + status + `","role":"assistant","content":[` + content + "]}"
}

func textPart(text string) string {
	return `{"type":"output_text","text":` + text + `,"annotations":[],"logprobs":[]}`
}

// events returns the type and the own members of each event that streams the item.
func (n note) events() [][2]string {
	place := `"item_id":` + n.id + `,"content_index":0,`
	return [][2]string{
		{"response.output_item.added", `"item":` + n.itemWith("in_progress", "")},
		{"response.content_part.added", place + `"part":` + textPart(`""`)},
		{"response.output_text.delta", place + `"delta":` + n.text + `,"logprobs":[]`},
		{"response.output_text.done", place + `"text":` + n.text + `,"logprobs":[]`},
		{"response.content_part.done", place + `"part":` + textPart(n.text)},
		{"response.output_item.done", `"item":` + n.item()},
	}
}
