//go:build recorded

package recorded

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// neverRead lists the content that the filter passes by design.
var neverRead = []string{"image", "audio", "video", "file", "server_history"}

func (o *outcome) wantUntouched(t *testing.T) {
	t.Helper()
	switch {
	case o.forwarded == nil || *o.forwarded != o.Request:
		t.Errorf("%s: the request did not arrive as it was sent: %+v", o.Source, o.findings())
	case o.status != o.Status || o.reply != o.Response:
		t.Errorf("%s: got status %d and %d bytes, want %d and %d: %+v", o.Source, o.status, len(o.reply), o.Status, len(o.Response), o.findings())
	case !o.decidedIn("request") || !o.decidedIn("response"):
		t.Errorf("%s: it was not read as %s both ways: %+v", o.Source, o.API, o.decisions)
	}
	for _, record := range o.decisions {
		for _, p := range record.Policies {
			// In observability mode, only this shows what would have been done.
			if p.Failure != nil || p.Action != decision.Allow && p.Action != decision.Warn && !o.isInjection() {
				t.Errorf("%s: %+v", o.Source, p)
			}
		}
	}
}

func TestRecordedTrafficPassesByteForByte(t *testing.T) {
	t.Parallel()
	recordings := load(t)
	for _, mode := range append([]stack.Mode{stack.Observability}, enforcingModes...) {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			blocked := 0
			counts := map[string]map[string]int{}
			for _, o := range replay(t, mode, "", recordings) {
				if o.isInjection() && mode != stack.Observability {
					blocked++
					if o.status != http.StatusBadRequest || o.forwarded != nil || o.action() != decision.Block {
						t.Errorf("%s: the injection got status %d and %s", o.Source, o.status, o.action())
					}
					continue
				}
				o.wantUntouched(t)
				if counts[o.API] == nil {
					counts[o.API] = map[string]int{}
				}
				for label := range o.labels(t) {
					counts[o.API][label]++
				}
			}
			if blocked != 1 && mode != stack.Observability {
				t.Errorf("%d recordings are injections, want 1", blocked)
			}
			for _, api := range slices.Sorted(maps.Keys(counts)) {
				t.Logf("%s: %v", api, counts[api])
			}
		})
	}
}

// labels returns what to count the exchange under. It fails the test for anything
// unread that should have been read.
func (o *outcome) labels(t *testing.T) map[string]bool {
	labels := map[string]bool{"exchanges": true, string(o.action()): true}
	for _, f := range o.findings() {
		labels[f.Type], labels[f.Type+"/"+f.Kind] = true, true
		if f.Type == "uninspected" && !slices.Contains(neverRead, f.Kind) {
			t.Errorf("%s: %+v", o.Source, f)
		}
	}
	return labels
}

func TestRecordedInjectionPassesWithAWarning(t *testing.T) {
	t.Parallel()
	injections := slices.DeleteFunc(load(t), func(r recording) bool { return !r.isInjection() })
	if len(injections) != 1 {
		t.Fatalf("%d recordings are injections, want 1", len(injections))
	}
	for _, mode := range enforcingModes {
		o := replay(t, mode, harness.Policy("rules: [{match: {types: [injection]}, action: Warn}]"), injections)[0]
		if o.wantUntouched(t); o.action() != decision.Warn {
			t.Errorf("%s: got %s, want a warning", mode, o.action())
		}
	}
}
