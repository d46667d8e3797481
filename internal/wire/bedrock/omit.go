package bedrock

import (
	"fmt"

	"github.com/aws/smithy-go/eventstream"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/anthropic"
)

func (converseCodec) Omit(held []wire.Held, o *wire.Omission) {
	h := &held[0]
	blocks, note := h.Root.Get("output").Get("message").Get("content"), `{"text":`+jsondoc.Quote(o.Note)+"}"
	kept := wire.OmitBlocks(h.Editor, blocks, note, func(block jsondoc.Value) (isCall, goes bool) {
		return isClientCall(block), isClientCall(block) && takes(o, block)
	})
	anthropic.MendStopReason(h.Editor, h.Root.Get("stopReason"), kept)
}

func (*converseStream) Omit(held []wire.Held, o *wire.Omission) {
	var blocks wire.Renumbering
	for i := range held {
		h := &held[i]
		index, start := h.Root.Get("contentBlockIndex"), h.Root.Get("start")
		if isClientCall(start) && blocks.Open(index.Int(0), takes(o, start)) {
			h.Before = append(
				encodeEvent("contentBlockDelta", fmt.Sprintf(`{"contentBlockIndex":%d,"delta":{"text":%s}}`, index.Int(0), jsondoc.Quote(o.Note))),
				encodeEvent("contentBlockStop", fmt.Sprintf(`{"contentBlockIndex":%d}`, index.Int(0)))...)
		}
		blocks.Move(h, index)
		anthropic.MendStopReason(h.Editor, h.Root.Get("stopReason"), blocks.Kept)
	}
}

func (c invokeCodec) Omit(held []wire.Held, o *wire.Omission) {
	if native, ok := c.native.(wire.Omitter); ok {
		native.Omit(held, o)
	}
}

func (s *invokeStream) Omit(held []wire.Held, o *wire.Omission) {
	anthropic.OmitEvents(held, o, func(next *wire.Frame, _, data string) []byte { return s.Rewrite(next, []byte(data)) })
}

func isClientCall(block jsondoc.Value) bool {
	call := block.Get("toolUse")
	return call.Exists() && !isHosted(call)
}

func takes(o *wire.Omission, block jsondoc.Value) bool {
	call := block.Get("toolUse")
	return o.Takes(call.Get("toolUseId").Text(), call.Get("name").Text())
}

func encodeEvent(name, payload string) []byte {
	return encodeFrame(eventstream.Headers{
		{Name: eventstream.EventTypeHeader, Value: eventstream.StringValue(name)},
		{Name: eventstream.ContentTypeHeader, Value: eventstream.StringValue("application/json")},
		{Name: eventstream.MessageTypeHeader, Value: eventstream.StringValue(eventstream.EventMessageType)},
	}, []byte(payload))
}
