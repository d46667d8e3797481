package guard

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/coding"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

type state int

const (
	unopened state = iota
	// collecting holds the body, to inspect it whole.
	collecting
	// streaming inspects a stream event by event.
	streaming
	// trailing follows a JSON body that was decided before its end was announced.
	trailing
	// passing forwards the rest unread.
	passing
	// closed forwards nothing more.
	closed
)

// direction is the request or the response, as bytes: it holds, decodes and
// releases them.
type direction struct {
	x      *Exchange
	phase  string
	access Access
	state  state
	// passive says that bytes are forwarded as they come, whatever is found in them.
	passive bool

	headEdit HeadEdit
	headSent bool
	// step is the answer to the call in progress.
	step Step

	body body
	// boundary finds the end of a JSON body, where the proxy may not announce it.
	boundary *jsondoc.Boundary
	// replaced says that the body that was sent is not the one that came.
	replaced bool
	// looks counts the tries at recognising a request, and lookedAt is its size at the last.
	looks, lookedAt int
	// sniffed says that the start of a response has shown whether it is an event stream.
	sniffed bool
	// opening is set while a body labelled as an event stream may yet turn out to be JSON.
	opening *jsondoc.Opening
	// stream reads the response, if it is one. It may be collected all the same.
	stream *stream
}

// guarded runs one step, and applies the failure policy if it panics.
func (d *direction) guarded(chunk []byte, run func()) Step {
	d.step = Step{}
	if d.x.answered {
		return d.step
	}
	if !survives(run) && !survives(func() { d.recoverFromPanic(chunk) }) {
		d.state, d.step = closed, Step{Reply: &wire.Reply{Status: 500}}
	}
	if !d.x.account() {
		d.fail(decision.CauseOverload, errOverload)
		d.x.account()
	}
	if d.passive {
		d.releaseHead()
		d.step = Step{Head: d.step.Head, Body: chunk}
	}
	d.x.answered = d.step.Reply != nil
	step := d.step
	d.step = Step{} // An idle exchange would keep the bytes.
	return step
}

func (d *direction) write(chunk []byte, end bool) Step {
	return d.guarded(chunk, func() {
		d.body.taken = false
		switch d.state {
		case collecting:
			d.collect(chunk, end)
		case streaming:
			d.flow(chunk, end)
		case trailing:
			d.trail(chunk, end)
		case passing, unopened:
			d.releaseHead()
			d.step.Body = chunk
		case closed:
		}
	})
}

// open prepares to collect a body with this header. It returns the gap if that is
// not possible.
func (d *direction) open(header wire.Header) *wire.Gap {
	d.state = collecting
	if gap := d.accessGap(); gap != nil {
		return gap
	}
	if d.access == BodyOnly {
		d.boundary = new(jsondoc.Boundary)
	}
	chain, err := coding.Parse(header.Get("content-encoding"))
	if err != nil {
		return &wire.Gap{Kind: gapUnsupportedEncoding, Detail: err.Error()}
	}
	length, _ := strconv.Atoi(header.Get("content-length")) // It is only a hint.
	d.body = body{chain: chain, expected: length, limit: d.x.engine.config.Limits.Body}
	return nil
}

// accessGap returns the gap if the proxy does not show the whole body.
func (d *direction) accessGap() *wire.Gap {
	switch d.access {
	case NoBody:
		return &wire.Gap{Kind: gapBodyMode, Detail: "Envoy's " + d.phase + "_body_mode is NONE"}
	case PartialBody:
		return &wire.Gap{Kind: gapPartialBodyMode, Detail: "Envoy's " + d.phase + "_body_mode is not FULL_DUPLEX_STREAMED, BUFFERED or STREAMED"}
	default:
		return nil
	}
}

func (d *direction) collect(chunk []byte, end bool) {
	seen := len(d.body.plain())
	switch err := d.body.add(chunk, end, d.x.account); {
	case errors.Is(err, errOverload):
		d.fail(decision.CauseOverload, err)
		return
	case errors.Is(err, errTooLarge) || len(d.body.raw) > d.body.limit:
		if d.phase == policy.PhaseRequest {
			d.x.recognise(false)
		}
		if d.state == collecting {
			d.skip(tooLarge("the body", "--max-body", d.body.limit))
		}
		return
	case err != nil:
		d.skip(&wire.Gap{Kind: wire.GapMalformed, Detail: err.Error()})
		return
	}
	if d.phase == policy.PhaseRequest {
		d.x.recognise(end)
	} else {
		d.x.sniffResponse(end)
	}
	if d.state != collecting {
		return
	}
	if !end && d.stream == nil && d.boundary != nil && startsJSON(d.body.start()) && d.boundary.Feed(d.body.plain()[seen:]) >= 0 {
		d.inspect(trailing)
	} else if end {
		d.inspect(closed)
	}
}

// inspect decides on the collected body, and goes on to next unless it is refused.
func (d *direction) inspect(next state) {
	if d.x.claim == nil {
		d.x.recognise(true)
	}
	if d.state != collecting {
		return
	}
	edited, refusal := d.x.inspectBody(d)
	if refusal == nil {
		refusal = d.x.decideUnseenResponse()
	}
	if refusal != nil {
		d.refuse(*refusal)
		return
	}
	if d.replaced = edited != nil; d.replaced {
		d.replaceBody(edited)
	} else {
		d.releaseHead()
		d.step.Body = d.body.raw
	}
	if d.state = next; next == trailing {
		d.body.forget()
	} else {
		d.finish(next)
	}
}

// trail checks that nothing but white space follows a body that has been decided.
func (d *direction) trail(chunk []byte, end bool) {
	err := d.body.add(chunk, end, nil)
	if err != nil || !jsondoc.IsBlank(d.body.plain()) {
		d.skip(&wire.Gap{Kind: wire.GapMalformed, Detail: "the body goes on after the end of its JSON"})
		return
	}
	if !d.replaced {
		d.step.Body = chunk
	}
	d.body.forget()
}

// flow feeds a stream.
func (d *direction) flow(chunk []byte, end bool) {
	if len(d.body.chain) == 0 && d.opensAsJSON(chunk) {
		// Clients that asked for no stream read it as JSON, whatever its label.
		chunk = slices.Concat(d.stream.rest, chunk)
		d.state, d.stream, d.boundary = collecting, nil, new(jsondoc.Boundary)
		d.collect(chunk, end)
		return
	}
	if err := d.body.add(chunk, end, nil); errors.Is(err, errTooLarge) {
		d.stream.cutOff(tooLarge("one decompressed piece of the stream", "--max-body", d.body.limit))
	} else if err != nil {
		d.stream.cutOff(&wire.Gap{Kind: wire.GapMalformed, Detail: err.Error()})
	} else {
		d.feedStream(end)
		return
	}
	d.drainStream(end)
}

// opensAsJSON takes the next decoded bytes, and reports whether they belie a stream's label.
func (d *direction) opensAsJSON(chunk []byte) bool {
	if d.opening == nil {
		return false
	}
	first, found := d.opening.Feed(chunk)
	if found {
		d.opening = nil
	}
	return first == '{'
}

func (d *direction) feedStream(end bool) {
	plain := d.body.plain()
	d.body.forget()
	if len(d.body.chain) > 0 && d.opensAsJSON(plain) { // Its compressed bytes are gone, so it cannot be collected after all.
		d.stream.giveUp(&wire.Gap{Kind: wire.GapMalformed, Detail: "a compressed JSON body is labelled as an event stream"})
	}
	d.stream.write(plain, end)
	d.drainStream(end)
}

func (d *direction) drainStream(end bool) {
	if d.step.End = d.stream.ended; d.step.Body == nil {
		d.step.Body = d.stream.take()
	} else {
		d.step.Body = append(d.step.Body, d.stream.take()...)
	}
	if end || d.stream.ended {
		d.finish(closed)
	}
}

// finish moves to a state that holds nothing.
func (d *direction) finish(next state) {
	d.state = next
	d.body.close()
	if d.stream != nil {
		d.stream.close()
		d.stream = nil
	}
}

func (d *direction) held() int {
	held := len(d.body.raw) + len(d.body.decoded)
	if d.stream != nil {
		held += d.stream.held()
	}
	return held
}

// startsJSON reports whether text opens an object or an array.
func startsJSON(text []byte) bool {
	text = jsondoc.TrimStart(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[' && !bytes.HasPrefix(text, []byte("[DONE]")))
}
