package anthropic

import (
	"fmt"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func (codec) Omit(held []wire.Held, o *wire.Omission) {
	h := &held[0]
	note := `{"type":"text","text":` + jsondoc.Quote(o.Note) + "}"
	kept := wire.OmitBlocks(h.Editor, h.Root.Get("content"), note, func(block jsondoc.Value) (isCall, goes bool) {
		return isClientCall(block), isClientCall(block) && takes(o, block)
	})
	MendStopReason(h.Editor, h.Root.Get("stop_reason"), kept)
}

func (s *stream) Omit(held []wire.Held, o *wire.Omission) {
	OmitEvents(held, o, func(_ *wire.Frame, name, data string) []byte { return s.Event(name, data) })
}

// OmitEvents is [wire.Omitter.Omit] for the API's events in any framing. frame
// writes a new event, which goes before next.
func OmitEvents(held []wire.Held, o *wire.Omission, frame func(next *wire.Frame, name, data string) []byte) {
	var blocks wire.Renumbering
	for i := range held {
		h := &held[i]
		index, block := h.Root.Get("index"), h.Root.Get("content_block")
		if isClientCall(block) && blocks.Open(index.Int(0), takes(o, block)) {
			for _, event := range [][2]string{
				{"content_block_start", `,"content_block":{"type":"text","text":""}`},
				{"content_block_delta", `,"delta":{"type":"text_delta","text":` + jsondoc.Quote(o.Note) + "}"},
				{"content_block_stop", ""},
			} {
				data := fmt.Sprintf(`{"type":%q,"index":%d%s}`, event[0], index.Int(0), event[1])
				h.Before = append(h.Before, frame(h.Frame, event[0], data)...)
			}
		}
		blocks.Move(h, index)
		MendStopReason(h.Editor, h.Root.Get("delta").Get("stop_reason"), blocks.Kept)
	}
}

func takes(o *wire.Omission, call jsondoc.Value) bool {
	return o.Takes(call.Get("id").Text(), call.Get("name").Text())
}

// MendStopReason ends the turn of a reply that has lost its calls. Bedrock's Converse
// uses the same words.
func MendStopReason(ed *jsondoc.Editor, reason jsondoc.Value, callsLeft bool) {
	if !callsLeft && reason.Is("tool_use") {
		ed.Replace(reason, `"end_turn"`)
	}
}
