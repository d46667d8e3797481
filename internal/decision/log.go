package decision

import (
	"bufio"
	"context"
	"io"
	"sync/atomic"

	json "github.com/go-json-experiment/json/v1" // It is quicker than encoding/json over a record's raw input.
)

// queueLength is how many records may wait for a slow writer.
const queueLength = 4096

// Log writes records as JSON lines without ever making traffic wait. It is safe
// for concurrent use.
type Log struct {
	queue   chan *Record
	closing chan struct{}
	closed  chan struct{}
	dropped atomic.Uint64
}

// NewLog returns a log that writes to w until it is closed.
func NewLog(w io.Writer) *Log {
	l := &Log{queue: make(chan *Record, queueLength), closing: make(chan struct{}), closed: make(chan struct{})}
	go l.drain(w)
	return l
}

// Write queues r, which must not change afterwards, or drops it if the queue is full.
func (l *Log) Write(r *Record) {
	select {
	case l.queue <- r:
	default:
		l.dropped.Add(1)
	}
}

// Dropped returns the number of records that were not written.
func (l *Log) Dropped() uint64 { return l.dropped.Load() }

// Close waits until the queued records are written, or ctx ends.
func (l *Log) Close(ctx context.Context) {
	close(l.closing)
	select {
	case <-l.closed:
	case <-ctx.Done():
	}
}

func (l *Log) drain(w io.Writer) {
	defer close(l.closed)
	buffered := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(buffered)
	for {
		select {
		case r := <-l.queue:
			batch, err := uint64(1), encoder.Encode(r)
			for ; err == nil && batch < 64 && len(l.queue) > 0; batch++ {
				err = encoder.Encode(<-l.queue)
			}
			if err != nil || buffered.Flush() != nil {
				l.dropped.Add(batch)
				buffered.Reset(w)
				encoder = json.NewEncoder(buffered)
			}
		case <-l.closing:
			if len(l.queue) == 0 {
				return
			}
		}
	}
}
