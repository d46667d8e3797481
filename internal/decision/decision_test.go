package decision_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

func TestStronger(t *testing.T) {
	rising := []decision.Action{decision.Allow, decision.Warn, decision.Redact, decision.Fail, decision.Block}
	for i, a := range rising {
		for j, b := range rising {
			if got := decision.Stronger(a, b); got != rising[max(i, j)] {
				t.Errorf("of %s and %s: %s", a, b, got)
			}
		}
	}
}

func TestNotable(t *testing.T) {
	for _, c := range []struct {
		policy decision.Policy
		want   bool
	}{
		{decision.Policy{Action: decision.Allow, Findings: []decision.Finding{{Kind: "image"}}}, false},
		{decision.Policy{Action: decision.Block, Enforced: false}, true},
		{decision.Policy{Action: decision.Allow, Failure: &decision.Failure{}}, true},
	} {
		if r := (decision.Record{Action: decision.Allow, Policies: []decision.Policy{c.policy}}); r.Notable() != c.want {
			t.Errorf("%+v: want %t", c.policy, c.want)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestLogWritesOrCountsEveryRecord(t *testing.T) {
	const total, model = 5000, "a\n{\"b\x1b\u2028"
	for _, writer := range []string{"slow", "failing once"} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			fail := writer == "failing once"
			log := decision.NewLog(writerFunc(func(p []byte) (int, error) {
				if time.Sleep(time.Second); fail {
					fail = false
					return 0, io.ErrClosedPipe
				}
				return out.Write(p)
			}))
			start := time.Now()
			for range total {
				log.Write(&decision.Record{Model: model})
			}
			if time.Since(start) > 0 {
				t.Error("traffic waited for the log")
			}
			log.Close(t.Context())
			written := uint64(0)
			for line := range bytes.Lines(out.Bytes()) {
				var r decision.Record
				if written++; json.Unmarshal(line, &r) != nil || r.Model != model {
					t.Fatalf("line %q", line)
				}
			}
			if written < 4000 || log.Dropped() == 0 || written+log.Dropped() != total {
				t.Errorf("%s: %d written, %d dropped", writer, written, log.Dropped())
			}
		})
	}
}

func TestCloseGivesUpOnAStuckWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer r.Close()
		log := decision.NewLog(w)
		log.Write(&decision.Record{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if log.Close(ctx); ctx.Err() == nil {
			t.Error("Close did not wait for the record")
		}
	})
}
