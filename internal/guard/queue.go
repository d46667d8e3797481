package guard

import (
	"time"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// overtakeAfter is how long a stream must have been held up before the
	// upstream's keep-alives may pass the queue, and ownKeepAliveAfter how long
	// before we add our own. Both alter the bytes of a clean stream, if not its meaning.
	overtakeAfter     = time.Second
	ownKeepAliveAfter = 15 * time.Second
	// eventOverhead is roughly what a held event costs beside its bytes.
	eventOverhead = 1 << 10
	// maxSpare events are kept for reuse, each of which refers to at most maxSpareBytes.
	maxSpare, maxSpareBytes = 4, 4 << 10
)

// event is a frame on its way through.
type event struct {
	frame   wire.Frame
	doc     jsondoc.Doc
	root    jsondoc.Value
	event   wire.Event
	flagged []flaggedPart
	pieces  []piece
	editor  jsondoc.Editor
	dropped bool
	// before is events of our own that go ahead of it.
	before []byte
	next   *event
}

// queue releases events in order, each once its text is settled.
type queue struct {
	x     *Exchange
	trial *trial
	codec wire.Stream

	first, last *event
	// gate, if it is set, is the first event that must wait for the end.
	gate *event
	// spare holds events for reuse.
	spare       []*event
	size, count int

	out     outbox
	started bool
	// quietSince is when something last left, if events are waiting.
	quietSince time.Time
}

// next returns the empty event that push will take.
func (q *queue) next() *event {
	if len(q.spare) == 0 {
		q.spare = append(q.spare, new(event))
	}
	return q.spare[len(q.spare)-1]
}

func (q *queue) push(e *event) {
	q.spare = q.spare[:len(q.spare)-1]
	if e.frame.KeepAlive && q.quietFor(overtakeAfter) {
		q.out.add(e.frame.Raw)
		q.recycle(e)
		return
	}
	if q.first == nil {
		q.first = e
	} else {
		q.last.next = e
	}
	q.last, q.size, q.count = e, q.size+len(e.frame.Raw), q.count+1
}

func (q *queue) release() {
	for e := q.first; e != nil && e != q.gate && e.isSettled(); e = q.first {
		q.emit(e.before)
		q.emit(q.render(e))
		q.first, q.size, q.count = e.next, q.size-len(e.frame.Raw), q.count-1
		q.recycle(e)
	}
}

func (e *event) isSettled() bool {
	for _, p := range e.pieces {
		if !p.isSettled() {
			return false
		}
	}
	return true
}

// render returns the event's bytes, with its edits.
func (q *queue) render(e *event) []byte {
	q.trial.edit(&e.event.Message, e.flagged, &e.editor)
	for _, p := range e.pieces {
		splices, dropped := p.edits()
		if len(splices) > 0 || dropped {
			q.x.markEdited(p.channel.id.Group)
			e.editor.Splice(p.value, splices)
			e.dropped = e.dropped || dropped
		}
	}
	switch {
	case e.dropped && e.event.Failed:
		return q.codec.Refuse(*q.x.unavailable(errCutShort.Error()), q.started)
	case q.x.dropDependents(&e.event.Message, &e.editor) || e.dropped:
		return q.codec.Rewrite(&e.frame, nil)
	case e.editor.Changed():
		return q.codec.Rewrite(&e.frame, e.editor.Bytes())
	default:
		return e.frame.Raw
	}
}

func (q *queue) recycle(e *event) {
	// A large event would keep its memory.
	if len(q.spare) < maxSpare && len(e.frame.Raw) <= maxSpareBytes {
		e.event.Reset()
		*e = event{doc: e.doc, event: e.event, pieces: e.pieces[:0]}
		q.spare = append(q.spare, e)
	}
}

// forgetBurst drops the spare events after a large piece, all of which they would keep alive.
func (q *queue) forgetBurst(size int) {
	if size > maxSpareBytes {
		q.spare = nil
	}
}

func (q *queue) emit(raw []byte) {
	q.out.add(raw)
	q.started = q.started || len(raw) > 0
	q.quietSince = time.Time{}
}

// keepAlive keeps the client's connection from going idle during a long hold.
func (q *queue) keepAlive() {
	if q.quietFor(ownKeepAliveAfter) {
		q.out.add(q.codec.KeepAlive())
		q.quietSince = time.Now().Add(-overtakeAfter)
	} else if q.first != nil && q.quietSince.IsZero() {
		q.quietSince = time.Now()
	}
}

func (q *queue) quietFor(d time.Duration) bool {
	return q.first != nil && !q.quietSince.IsZero() && time.Since(q.quietSince) >= d
}

func (q *queue) discard() { q.first, q.last, q.gate, q.size, q.count = nil, nil, nil, 0, 0 }

func (q *queue) footprint() int { return q.size + q.count*eventOverhead }
