package guard_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

// mislabelled is JSON under a stream's label, with a secret that only a JSON parser sees.
func mislabelled(lead string) gt.Exchange {
	e := answer(gt.Secret)
	e.Response, e.ContentType = lead+strings.Replace(e.Response, "ghp", `\u0067hp`, 1), "text/event-stream"
	return e
}

func TestJSONUnderAStreamsLabelIsReadHoweverItOpens(t *testing.T) {
	for _, streaming := range []string{"", "\nstreaming: Buffer"} {
		g := newGuard(t, redactSecrets+streaming)
		for _, lead := range []string{"", " ", "\r", "\n\n ", "\ufeff", "\ufeff \n", "\ufeff\n\n\t"} {
			for _, size := range []int{1, 2, 1 << 10} {
				if got, want := g.Do(inPieces(mislabelled(lead), size)).Response, lead+answer("[REDACTED]").Response; got != want {
					t.Errorf("%q in pieces of %d: got %q, want %q", streaming, size, got, want)
				}
			}
		}
	}
}

func TestCompressedJSONUnderAStreamsLabelIsUninspected(t *testing.T) {
	e := mislabelled(" ")
	plain := e.Response
	e.Response, e.ResponseHeader = encode(t, "gzip", plain), header("content-encoding", "gzip")
	for _, size := range []int{1, 1 << 10} {
		r := newGuard(t).Do(inPieces(e, size))
		wantAction(t, r, decision.Block)
		wantText(t, r.Response, "labelled as an event stream")
		r = newGuard(t, warnUninspected).Do(inPieces(e, size))
		if wantAction(t, r, decision.Warn); r.Response != plain {
			t.Errorf("got %q", r.Response)
		}
	}
}
