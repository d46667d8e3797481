package ollama

import (
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func (codec) Omit(held []wire.Held, o *wire.Omission) {
	note := o.Note
	for _, h := range held {
		holder, text := h.Root.Get("message"), "content"
		if !holder.Exists() {
			holder, text = h.Root, "response"
		}
		calls, changed := holder.Get("tool_calls"), false
		for _, call := range calls.Elements() {
			if o.Takes(call.Get("id").Text(), call.Get("function").Get("name").Text()) {
				h.Editor.Remove(call)
				changed = true
			}
		}
		if changed {
			wire.NoteBesideCalls(h.Editor, holder.Get(text), text, calls, note)
			note = ""
		}
	}
}

func (*stream) Omit(held []wire.Held, o *wire.Omission) { codec{}.Omit(held, o) }
