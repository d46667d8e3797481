package guard

import (
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

var errCutShort = errors.New("the upstream's reply ended early, and its unfinished text was withheld")

// stream guards a streamed reply. An event is held, whole, until all of its text
// is settled. So a clean stream leaves byte for byte as it came.
type stream struct {
	x     *Exchange
	codec wire.Stream
	trial *trial
	// rest is the bytes that are not yet part of a queued event.
	rest     []byte
	queue    queue
	channels channels

	// recognised says that the stream is known to be this protocol's.
	recognised bool
	// whole says that nothing leaves before the end, so one round is enough.
	whole bool
	// decided says that the last round has been run and nothing has come since.
	decided bool
	// stopping says that no more will be read, and unread that the rest passes.
	stopping, unread bool
	// ended says that the stream was ended with refusal.
	ended   bool
	refusal *wire.Refusal
	// unrecorded says that there is a decision to record when the stream closes.
	unrecorded bool
}

func newStream(x *Exchange, codec wire.Stream) *stream {
	s := &stream{x: x, codec: codec, trial: x.newTrial(policy.PhaseResponse), recognised: !x.isTentative()}
	s.queue = queue{x: x, trial: s.trial, codec: codec}
	s.channels = channels{trial: s.trial}
	return s
}

func (s *stream) write(plain []byte, end bool) {
	if s.unrecorded = true; s.unread {
		s.queue.emit(plain)
		return
	}
	if len(s.rest) == 0 {
		s.rest = slices.Clip(plain)
	} else {
		s.rest = append(s.rest, plain...)
	}
	defer s.queue.forgetBurst(len(plain))
	limits := &s.x.engine.config.Limits
	for len(s.rest) > 0 && !s.ended && !s.unread {
		e := s.queue.next()
		whole, err := s.codec.Next(s.rest, end, &e.frame)
		switch {
		case err != nil:
			s.giveUp(&wire.Gap{Kind: wire.GapMalformed, Detail: err.Error()})
		case whole && len(e.frame.Raw) > limits.Event || !whole && len(s.rest) > limits.Event:
			s.giveUp(tooLarge("an event", "--max-event", limits.Event))
		case max(s.queue.footprint(), s.channels.size) > limits.Held:
			s.giveUp(tooLarge("the held part of the stream", "--max-held", limits.Held))
		case s.queue.count%1024 == 1023 && !s.x.account():
			s.fail(decision.CauseOverload, errOverload)
		case !whole:
			s.queue.keepAlive()
			return
		default:
			s.read(e)
			s.rest = s.rest[len(e.frame.Raw):]
			last := e.event.Final
			s.queue.push(e)
			if last || !s.whole {
				s.settle(last)
			}
		}
	}
	s.rest = nil
	if s.ended || s.unread {
		return
	}
	if end {
		s.finish()
	}
	s.queue.keepAlive()
}

// read decodes a frame and shows the trial what it holds.
func (s *stream) read(e *event) {
	if e.frame.KeepAlive {
		return
	}
	gap := s.decode(e)
	if e.event.Tentative {
		return
	}
	s.recognised = true
	if gap == nil && len(e.frame.Stray) > 0 {
		e.event.Parts = append(e.event.Parts, s.x.plainText(e.frame.Stray).Parts...)
	}
	if gap != nil {
		e.event.Reset()
		s.trial.observeGap(gap)
		return
	}
	s.decided = s.decided && len(e.event.Deltas)+len(e.event.Parts)+len(e.event.Calls) == 0
	if len(e.event.RPCs) > 0 {
		e.dropped = s.x.inspectMessages(&s.x.response, e.root, e.event.RPCs, &e.editor) != nil
	}
	e.flagged = s.trial.examine(&e.event.Message)
	s.gateCalls(e)
	for i := range e.event.Deltas {
		e.pieces = append(e.pieces, s.channels.write(&e.event.Deltas[i]))
	}
	switch {
	case e.event.Failed:
		s.abandon(0)
	case e.event.Final:
		s.channels.endAll()
	default:
		for _, end := range e.event.Ends {
			s.channels.end(end)
		}
	}
}

func (s *stream) decode(e *event) *wire.Gap {
	var err error
	if startsJSON(e.frame.Data) {
		if err = e.doc.Parse(e.frame.Data, jsondoc.Options{MaxDepth: s.x.engine.config.Limits.Depth}); err == nil {
			e.root = e.doc.Root()
		}
	} else if !utf8.Valid(e.frame.Data) || !utf8.Valid(e.frame.Stray) {
		err = errors.New("an event is not valid UTF-8")
	}
	s.codec.Decode(&e.frame, e.root, &e.event)
	if err == nil && e.root.Exists() {
		err = e.doc.Err()
	}
	if err != nil {
		return parseGap(err)
	}
	return nil
}

// settle runs a round, and then ends the stream or releases what it can.
func (s *stream) settle(last bool) {
	// Each MCP message has had a trial of its own.
	complete := last && !s.decided && !s.x.isMCP()
	s.trial.decide(complete)
	s.decided = s.decided || complete
	if s.queue.gate == nil || last || s.stopping {
		s.openGate()
	}
	if refusal := s.trial.refusal(); refusal != nil {
		s.refuse(*refusal)
		return
	}
	s.channels.applyVerdict()
	if s.queue.gate == nil || s.trial.omissions() == nil {
		s.queue.release()
	}
}

// finish handles the end of the upstream's body.
func (s *stream) finish() {
	// Some upstreams just stop. So few bytes are the end of a word, not most of a secret.
	const harmlessBytes = 8
	dropped := s.abandon(harmlessBytes)
	if s.settle(true); dropped && !s.ended {
		s.refuse(*s.x.unavailable(errCutShort.Error()))
	}
}

// abandon drops the text and the calls that the upstream left unfinished, since
// they may be the start of a secret. It reports whether there were any.
func (s *stream) abandon(spared int) bool {
	dropped := s.channels.abandon(spared)
	if dropped {
		s.trial.interrupt(errCutShort)
	}
	return dropped
}

// giveUp stops reading because of gap. If no policy blocks, the rest passes.
func (s *stream) giveUp(gap *wire.Gap) {
	if s.recognised {
		s.trial.observeGap(gap)
	}
	s.stop()
}

// cutOff ends a stream whose bytes can no longer be decoded, whatever the policies say.
func (s *stream) cutOff(gap *wire.Gap) {
	s.trial.observeGap(gap)
	s.channels.abandon(0)
	if s.settle(false); !s.ended {
		s.trial.interrupt(errors.New(gap.Detail))
		s.refuse(*s.x.unavailable(gap.Detail))
	}
}

func (s *stream) fail(cause decision.Cause, err error) {
	s.trial.failAll(cause, err)
	if refusal := s.trial.refusal(); refusal != nil {
		s.refuse(*refusal)
	} else {
		s.stop()
	}
}

// stop releases what is held, with the redactions known so far, and the rest unread.
func (s *stream) stop() {
	s.channels.endAll()
	s.stopping = true
	if s.settle(false); !s.ended {
		s.queue.emit(s.rest)
		s.rest, s.unread = nil, true
	}
}

func (s *stream) refuse(r wire.Refusal) {
	s.queue.discard()
	s.queue.emit(s.codec.Refuse(r, s.queue.started))
	s.rest, s.ended, s.refusal = nil, true, &r
}

// take returns the bytes released since the last call.
func (s *stream) take() []byte { return s.queue.out.take() }

func (s *stream) held() int {
	return len(s.rest) + s.queue.footprint() + s.channels.size + s.trial.callBytes
}

func (s *stream) close() {
	if s.unrecorded && !s.x.isMCP() || s.trial.hasNews() {
		s.trial.record()
	}
	s.unrecorded, s.trial.cases = false, nil
}
