package bundle

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestSightingIsRepeatedAfterAWhile(t *testing.T) {
	o, start := newOutbox(), time.Now()
	for _, c := range []struct {
		after  time.Duration
		queued bool
	}{{0, true}, {repeatAfter / 2, false}, {2 * repeatAfter, true}} {
		if o.add(subject{}, Sighting{Definition: []byte("1")}, start.Add(c.after)); (o.take() != nil) != c.queued {
			t.Errorf("after %v, queued is not %v", c.after, c.queued)
		}
	}
}

func TestWhatFindsNoRoomGoesWithTheNextListing(t *testing.T) {
	for _, c := range []struct{ definitions, bytes, subjects int }{{2500, 1, 1}, {30, 100 << 10, 1}, {20, 1 << 20, 20}} {
		o, sent := newOutbox(), 0
		definition := []byte(strings.Repeat("1", c.bytes))
		for range 2 {
			for i := range c.definitions {
				o.add(subject{namespace: strconv.Itoa(i % c.subjects)}, Sighting{Name: strconv.Itoa(i), Definition: definition}, time.Now())
			}
			if o.size > maxOutboxBytes {
				t.Errorf("%d bytes wait", o.size)
			}
			for r := o.take(); r != nil; r = o.take() {
				if sent += len(r.definitions); len(r.definitions) > MaxSightings || r.size > maxReportBytes {
					t.Errorf("a report has %d definitions and %d bytes", len(r.definitions), r.size)
				}
			}
		}
		if sent != c.definitions || o.dropped == 0 || o.size != 0 {
			t.Errorf("%+v: sent %d, dropped %d, and %d bytes are left", c, sent, o.dropped, o.size)
		}
	}
}
