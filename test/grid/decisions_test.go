package grid

import (
	"bytes"
	"encoding/json"
	"sync"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// decisionLog takes one filter's standard output, and hands each record to its
// exchange. Searching the whole log for each of thousands would be quadratic.
type decisionLog struct {
	mu   sync.Mutex
	text []byte
	// read is the length of the lines that have been handed on.
	read int
}

// records maps a host and a phase to their first record.
var records sync.Map

type pendingRecord struct {
	once    sync.Once
	written chan struct{}
	record  decision.Record
}

func recordOf(host, phase string) *pendingRecord {
	pending, _ := records.LoadOrStore([2]string{host, phase}, &pendingRecord{written: make(chan struct{})})
	return pending.(*pendingRecord)
}

func (l *decisionLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	for line := range bytes.Lines(l.text[l.read : bytes.LastIndexByte(l.text, '\n')+1]) {
		l.read += len(line)
		var record decision.Record
		if err := json.Unmarshal(line, &record); err != nil {
			return 0, err
		}
		pending := recordOf(record.Host, record.Phase)
		pending.once.Do(func() {
			pending.record = record
			close(pending.written)
		})
	}
	return len(p), nil
}

func (l *decisionLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}

// decision waits for the exchange's record of a phase.
func (x *exchange) decision(phase string) decision.Record {
	x.t.Helper()
	pending := recordOf(x.host, phase)
	select {
	case <-pending.written:
	case <-time.After(patience):
		x.t.Fatalf("the %s has no record; the SDK returned %v\n%s", phase, x.err, x.stack.Logs())
	}
	return pending.record
}
