package secret

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// longBlob is the length of URL-safe base64 after which a short prefix is chance.
const longBlob = 64

// stream scans one text. An attempt reads as far into a delta as it can at the
// moment it starts, so the bytes between attempts cost one table look-up each.
type stream struct {
	trigger *trigger
	state   uint16
	written int // the offset of the delta being read
	settled int
	// The text from blobStart to blobSeen ends in URL-safe base64.
	blobStart, blobSeen int
	context             assignment
	// signingAt is where the value of the latest of signingFields starts, or 0.
	signingAt int
	// attempts holds those undecided, and those decided further on in this delta.
	attempts []attempt
	// pending holds matches until their start is settled.
	pending []match
	// kept is the end of the text before this delta, from settled or earlier.
	kept []byte
}

// Write implements [detect.Stream].
func (s *stream) Write(delta string) ([]detect.Finding, int) {
	s.read(delta, false)
	s.inBlob(delta)
	s.written += len(delta)
	settled := s.written - int(s.trigger.held[s.state])
	if len(s.attempts) > 0 {
		s.attempts = slices.DeleteFunc(s.attempts, func(a attempt) bool { return a.stop != unknown })
		for i := range s.attempts {
			settled = min(settled, s.attempts[i].start)
		}
	}
	s.keep(delta, s.written-settled)
	if settled == s.settled {
		return nil, settled
	}
	s.settled = settled
	return s.release(settled), settled
}

// Close implements [detect.Stream].
func (s *stream) Close() []detect.Finding {
	s.read("", true)
	s.attempts, s.kept = nil, nil
	return s.release(s.written)
}

// keep saves the last n bytes of the text, which ends with delta.
func (s *stream) keep(delta string, n int) {
	const idleCapacity = 1 << 10
	if n <= len(delta) {
		if cap(s.kept) > idleCapacity {
			s.kept = nil
		}
		s.kept = append(s.kept[:0], delta[len(delta)-n:]...)
		return
	}
	if s.kept = append(s.kept, delta...); len(s.kept) > 2*n {
		s.kept = append(s.kept[:0], s.kept[len(s.kept)-n:]...)
	}
}

// read scans delta. If last is set, the text ends with it.
func (s *stream) read(delta string, last bool) {
	for i := range s.attempts {
		s.pursue(&s.attempts[i], delta, 0, last)
	}
	var ahead *lookahead
	if len(delta) >= minLookahead {
		ahead = &lookahead{trigger: s.trigger, text: delta}
	}
	for i := 0; i < len(delta); {
		end := len(delta)
		if s.context.phase != idle {
			if l := s.context.step(delta[i], s.written+i); l != 0 {
				s.tryValue(l, delta, i, last)
			}
			end = i + 1
		}
		if ahead != nil {
			s.state, i = ahead.seek(s.state, i, end)
		} else {
			s.state, i = s.trigger.seek(s.state, delta[:end], i)
		}
		if s.state < hitFlag {
			continue
		}
		s.state -= hitFlag
		for _, h := range s.trigger.hits[s.state] {
			switch {
			case h.typ == hitSigning:
				s.signingAt, s.context.phase = s.written+i, idle
			case h.typ >= hitName:
				s.context.note(h, s.written+i)
			default:
				s.tryOpening(h, delta, i, last)
			}
		}
	}
}

// tryOpening attempts the shape whose opening ends before delta[i].
func (s *stream) tryOpening(h *hit, delta string, i int, last bool) {
	at := s.written + i
	shape := h.shapes[0]
	if shape.from == 0 && shape.prefix <= shortPrefix && s.inBlob(delta[:i]) || s.busy(shape, at-1) {
		return
	}
	a := attempt{shape: shape, run: h.matched, start: unknown, body: at}
	if h.typ == hitGlued {
		a.start = at
	} else if shape.from == 0 {
		a.start = at - shape.prefix
	}
	if shape.rule.signs && s.signingAt > 0 && a.start == s.signingAt {
		return
	}
	s.launch(&a, delta, i, last)
}

// inBlob reports whether head, the start of the delta, ends in a long run of
// URL-safe base64. It looks at no byte twice.
func (s *stream) inBlob(head string) bool {
	end := s.written + len(head)
	for at := end; at > max(s.blobSeen, end-longBlob); at-- {
		if !urlSafeBytes[head[at-1-s.written]] {
			s.blobStart = at
			break
		}
	}
	s.blobSeen = end
	return end-s.blobStart >= longBlob
}

// tryValue attempts, from delta[i], the shapes of the names just assigned to.
func (s *stream) tryValue(l layout, delta string, i int, last bool) {
	for _, name := range &s.context.names {
		if name.hit == nil {
			return
		}
		for _, shape := range name.hit.shapes {
			needs := shape.rule.needs
			if shape.rank == byPrefix {
				needs &^= cued
			}
			if l&needs == needs && s.context.word-name.end <= shape.rule.reach &&
				shape.runs[0].set[delta[i]] && !s.busy(shape, s.written+i) {
				s.launch(&attempt{shape: shape, start: unknown}, delta, i, last)
			}
		}
	}
}

// busy reports whether an attempt at shape reads past the given offset. Attempts
// at one shape never overlap, which keeps the work linear.
func (s *stream) busy(shape *shape, at int) bool {
	for i := 0; i < len(s.attempts); {
		switch a := &s.attempts[i]; {
		case a.stop <= at:
			*a = s.attempts[len(s.attempts)-1]
			s.attempts = s.attempts[:len(s.attempts)-1]
		case a.shape == shape:
			return true
		default:
			i++
		}
	}
	return false
}

func (s *stream) launch(a *attempt, delta string, i int, last bool) {
	a.stop = unknown
	s.pursue(a, delta, i, last)
	s.attempts = append(s.attempts, *a)
}

// pursue advances a from delta[i] until it is decided or delta ends.
func (s *stream) pursue(a *attempt, delta string, i int, last bool) {
	for {
		at := s.written + i
		room := min(a.start, at) + detect.MaxHold - at
		piece := delta[i:min(len(delta), i+room)]
		n, result := a.advance(piece, at, last && len(piece) < room)
		if i += n; result != undecided {
			a.stop = at + n
			s.conclude(a, result, delta)
			return
		}
		if len(piece) < room {
			return
		}
		if at+n-a.start == detect.MaxHold {
			s.pending = append(s.pending, match{a.shape, a.start, a.end})
			a.start, a.overlong = a.end, true
		}
	}
}

// conclude records a decided attempt if it found a secret.
func (s *stream) conclude(a *attempt, result outcome, delta string) {
	rule := a.shape.rule
	switch {
	case a.overlong:
		if a.end <= a.start {
			return
		}
	case result == failed:
		return
	case !rule.pem:
		body := s.text(a.body, a.end, delta)
		for len(body) > a.shape.shortest-a.shape.prefix && a.shape.to == len(a.shape.runs) &&
			rule.trims(body[len(body)-1]) {
			body = body[:len(body)-1]
		}
		if !rule.accept(body) {
			return
		}
		a.end = a.body + len(body)
	}
	s.pending = append(s.pending, match{a.shape, a.start, a.end})
}

// text returns unsettled text between two offsets.
func (s *stream) text(from, to int, delta string) string {
	from, to = from-s.written, to-s.written
	if from >= 0 {
		return delta[from:to]
	}
	return string(s.kept[len(s.kept)+from:len(s.kept)+min(to, 0)]) + delta[:max(to, 0)]
}
