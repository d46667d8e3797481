package extproc

import (
	"bytes"
	"slices"
	"time"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"

	"github.com/shieldmesh/shieldmesh/internal/guard"
)

// maxChunk is the size of the chunks that Envoy advises in duplex mode.
const maxChunk = 64 << 10

// leg is one direction. It turns the guard's steps into the replies that its
// body mode expects: headers, then body, then trailers.
type leg struct {
	*processor
	mode       BodyMode
	isResponse bool

	sawHeaders bool
	// headersOwed says that Envoy is waiting for the reply to the headers.
	headersOwed bool
	// sawBody says that Envoy has sent a chunk, before which it accepts none.
	sawBody bool
	// ended latches the end of the body, which some Envoys repeat.
	ended bool
	// cut says that we ended the body early.
	cut bool
}

func (l *leg) headers(step guard.Step, end bool, override *filterv3.ProcessingMode) error {
	l.sawHeaders, l.ended = true, end
	switch {
	case step.Reply != nil:
		return l.answer(step.Reply)
	case l.mode == modeDuplex && step.Head == nil:
		l.headersOwed = true
		return nil
	case l.mode == modeDuplex:
		override = nil
	}
	reply := l.headersReply(step.Head)
	reply.ModeOverride = override
	return l.send(reply)
}

func (l *leg) body(body *extprocv3.HttpBody) error {
	if l.ended {
		if l.mode == modeDuplex {
			return nil
		}
		return l.send(l.bodyReply(nil, replaceWith(nil)))
	}
	chunk := body.GetBody()
	l.sawBody = true
	// A buffered body is whole even if trailers are still to come.
	l.ended = body.GetEndOfStream() || l.mode == modeBuffered
	if l.isPassive() && !l.headersOwed {
		err := l.forward(guard.Step{Body: chunk}, chunk, body.GetEndOfStream())
		l.write(chunk, l.ended)
		return err
	}
	step := l.write(chunk, l.ended)
	if l.mode == modeBuffered && !body.GetEndOfStream() {
		step.Head = withoutLength(step.Head)
	}
	return l.forward(step, chunk, body.GetEndOfStream())
}

// withoutLength removes the Content-Length that edit would set, as HTTP/1.1 drops
// the trailers of a message that has one.
func withoutLength(edit *guard.HeadEdit) *guard.HeadEdit {
	if edit == nil {
		return nil
	}
	fields := slices.Clone(edit.Fields)
	for i := range fields {
		if fields[i].Name == "content-length" {
			fields[i].Value = ""
		}
	}
	return &guard.HeadEdit{Fields: fields}
}

func (l *leg) trailers() error {
	if !l.ended {
		l.ended = true
		step := l.write(nil, true)
		if step.Reply != nil || l.mode == modeDuplex {
			step.End = false // The trailers end it.
			if err := l.forward(step, nil, false); err != nil || l.answered {
				return err
			}
		} else if len(step.Body) > 0 && !l.observing {
			return errStranded
		}
	}
	if l.cut && l.mode == modeDuplex {
		return nil
	}
	return l.send(l.trailersReply())
}

// interrupt sends a step that no message of Envoy's has asked for, if the mode allows.
func (l *leg) interrupt(step guard.Step) error {
	if l.answered || step.Reply == nil && l.mode != modeDuplex {
		return nil
	}
	return l.forward(step, nil, false)
}

// forward replies to a chunk.
func (l *leg) forward(step guard.Step, chunk []byte, end bool) error {
	switch {
	case step.Reply != nil:
		return l.answer(step.Reply)
	case l.mode == modeDuplex:
		return l.forwardDuplex(step, end)
	case bytes.Equal(step.Body, chunk):
		return l.send(l.bodyReply(step.Head, nil))
	default:
		return l.send(l.bodyReply(step.Head, replaceWith(step.Body)))
	}
}

func (l *leg) forwardDuplex(step guard.Step, end bool) error {
	if step.Head != nil && l.headersOwed {
		l.headersOwed = false
		if err := l.send(l.headersReply(step.Head)); err != nil {
			return err
		}
	}
	if l.cut || !l.sawBody {
		return nil
	}
	l.cut, end = step.End, end || step.End
	for body := step.Body; len(body) > 0 || end; {
		size := min(len(body), maxChunk)
		last := size == len(body)
		if err := l.send(l.bodyReply(nil, streamChunk(body[:size], end && last))); err != nil || last {
			return err
		}
		body = body[size:]
	}
	return nil
}

func (l *leg) write(chunk []byte, end bool) guard.Step {
	if l.observation != nil {
		defer func(began time.Time) { l.observation.Inspected(l.isResponse, chunk, time.Since(began)) }(time.Now())
	}
	if l.isResponse {
		return l.exchange.ResponseBody(chunk, end)
	}
	return l.exchange.RequestBody(chunk, end)
}

func (l *leg) isPassive() bool {
	if l.isResponse {
		return l.exchange.ResponsePassive()
	}
	return l.exchange.RequestPassive()
}
