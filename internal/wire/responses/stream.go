package responses

import (
	"bytes"
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/openai"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

type stream struct {
	sse.Framer
	// read writes to the event in hand.
	read  reader
	items items
	// next is the sequence number of the next event.
	next int
}

// Refuse words the error twice: the event's own fields are what the API
// documents, and the nested object is what makes the SDKs raise it.
func (s *stream) Refuse(r wire.Refusal, _ bool) []byte {
	return s.Event("error", `{"type":"error","code":"`+openai.Code(r)+`","message":`+jsondoc.Quote(r.Message)+
		`,"param":null,"sequence_number":`+strconv.Itoa(s.next)+`,"error":`+openai.Error(r)+`}`)
}

func (s *stream) Decode(f *wire.Frame, root jsondoc.Value, ev *wire.Event) {
	s.read.Message = &ev.Message
	kind := root.Get("type").Bytes()
	if kind == nil {
		kind = f.Name
	}
	kind = bytes.TrimPrefix(kind, []byte("response."))
	s.next = root.Get("sequence_number").Int(s.next) + 1
	switch string(kind) {
	case "error", "failed", "cancelled":
		ev.Failed = true
	case "completed", "incomplete", "done":
		ev.Final = true
	}
	if ev.Failed = ev.Failed || string(f.Name) == "error" || !root.Get("error").IsEmpty(); ev.Failed {
		s.items.fail()
	}

	switch response := root.Get("response"); {
	case string(f.Data) == "[DONE]":
		ev.Final = true
	case !root.Exists():
		ev.Add(wire.Part{Surface: surface.Output, Literal: string(f.Data)})
	case response.Kind() == jsondoc.Object:
		s.snapshot(ev, response)
		ev.AddOthers(wire.Part{Surface: surface.Output}, root, "type", "response")
	case bytes.IndexByte(kind, '.') >= 0:
		s.itemEvent(ev, kind, root)
	default:
		ev.AddOthers(wire.Part{Surface: surface.Output}, root, "type")
		isPing := string(kind) == "keepalive" || string(kind) == "ping"
		f.KeepAlive = isPing && !ev.Failed && len(ev.Parts)+len(f.Stray) == 0
	}
	s.read.Message, s.read.holders = nil, nil
}

// snapshot reads the whole response so far, which begins and ends a stream.
func (s *stream) snapshot(ev *wire.Event, response jsondoc.Value) {
	index := 0
	for item := range response.Get("output").Each() {
		p := s.items.find(ev, index, item.Get("id"))
		index++
		if p.unfinished || !p.done && !ev.Final {
			// This copy may stop in the middle of a secret that its deltas did not let out.
			ev.AddDependent(p.group, item, "")
			ev.AddDependent(p.group, response.Get("output_text"), `""`)
			p.hold(ev)
		}
		if ev.Final || ev.Failed {
			s.finishItem(ev, p, item, false)
		} else {
			s.copyOf(ev, p, item)
		}
	}
	start := len(ev.Parts)
	s.read.replyRest(response)
	markRepeats(ev.Parts[start:])
}

// itemEvent reads an event such as "output_text.delta": a subject and a stage.
func (s *stream) itemEvent(ev *wire.Event, kind []byte, root jsondoc.Value) {
	dot := bytes.LastIndexByte(kind, '.')
	subject, stage := kind[:dot], kind[dot+1:]
	index := root.Get("output_index").Int(-1)
	var p *progress
	switch item := root.Get("item"); {
	case string(kind) == "output_item.added":
		p = s.items.add(ev, index, item.Get("id"))
		s.startItem(ev, p, item)
		ev.AddOthers(p.part(surface.Output), root, "type", "item")
	case string(kind) == "output_item.done":
		p = s.items.find(ev, index, item.Get("id"))
		p.hold(ev)
		s.finishItem(ev, p, item, true)
		ev.AddOthers(p.part(surface.Output), root, "type", "item")
	default:
		p = s.items.find(ev, index, root.Get("item_id"))
		read := s.textEvent(ev, p, subject, stage, root)
		ev.AddOthers(p.part(surface.Output), root, "type", "item_id", "obfuscation", "logprobs", read)
		ev.AddDependent(p.group, root.Get("logprobs"), "[]")
	}
	if len(ev.Deltas) == 0 {
		p.hold(ev)
	}
	if p.unfinished {
		ev.AddDependent(p.group, root, "")
	}
}

// startItem reads an item as it is added. A client's call is held from here on.
func (s *stream) startItem(ev *wire.Event, p *progress, item jsondoc.Value) {
	p.locked = item.Get("type").Is("reasoning") && openai.IsSigned(item)
	if kind, ok := callKindOf(item.Get("type").Bytes()); ok {
		call, _ := callOf(item)
		p.tool, p.hosted = call.Name, kind.hosted
		if !kind.hosted || kind.streamed {
			p.call = &wire.Call{ID: call.ID, Name: call.Name, Hosted: kind.hosted}
		}
	}
	s.read.item(p.group, item)
	p.continueParts(ev, listedChannel)
}

// finishItem reads a whole item, and reports its call unless a copy of it has been.
func (s *stream) finishItem(ev *wire.Event, p *progress, item jsondoc.Value, ownEvent bool) {
	s.copyOf(ev, p, item)
	if call, ok := callOf(item); ok && !p.unfinished {
		isNew := s.items.isNew(call, item.Get("call_id"))
		switch {
		case p.call != nil:
			*p.call = call // Clients act on the item, not on its deltas.
		case p.reported && !p.done:
		case isNew || ownEvent && !p.done:
			ev.Calls = append(ev.Calls, call)
		}
	}
	p.done = true
	p.end(ev)
}

// copyOf reads an item, of which some or all may have been read before.
func (s *stream) copyOf(ev *wire.Event, p *progress, item jsondoc.Value) {
	start := len(ev.Parts)
	s.read.item(p.group, item)
	for i := start; i < len(ev.Parts); i++ {
		part := &ev.Parts[i]
		part.Repeat = p.done || p.streamed && (part.Surface != surface.ToolResult || p.tool == "")
	}
}

func markRepeats(parts []wire.Part) {
	for i := range parts {
		parts[i].Repeat = true
	}
}
