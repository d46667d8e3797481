//go:build recorded

package recorded

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

const (
	key = guardtest.Secret
	// scrap is how much of each end of the key counts as a leak.
	scrap = 10
	// draftPath holds signed thinking, which may draft the answer but is no copy of it.
	draftPath = ".delta.thinking"
)

// plant puts the key across two of the answer's deltas, or into its only text, and
// at the same place in every copy of that text.
func (p *reply) plant(pieces []text, rng *rand.Rand) {
	whole := join(pieces)
	var offset int
	if len(pieces) == 1 {
		offset = max(0, strings.LastIndexByte(whole[:rng.IntN(len(whole))], ' '))
		pieces[0].set(whole[:offset] + " " + key + " " + whole[offset:])
	} else {
		second, at := 1+rng.IntN(len(pieces)-1), scrap+rng.IntN(len(key)-2*scrap)
		offset = len(join(pieces[:second]))
		pieces[second-1].set(pieces[second-1].String() + " " + key[:at])
		pieces[second].set(key[at:] + " " + pieces[second].String())
	}
	const shortestExcerpt = 20
	for _, x := range p.texts {
		copied := x.String()
		if len(copied) < min(shortestExcerpt, len(whole)) || x.path == pieces[0].path || x.path == draftPath {
			continue
		}
		if start := strings.Index(whole, copied); start >= 0 && start <= offset && offset < start+len(copied) {
			x.set(copied[:offset-start] + " " + key + " " + copied[offset-start:])
		}
	}
}

func holdsKey(text string) bool {
	return strings.Contains(text, key[:scrap]) || strings.Contains(text, key[len(key)-scrap:])
}

func TestRecordedRepliesDoNotLeakAPlantedKey(t *testing.T) {
	t.Parallel()
	var planted []recording
	counts := map[string]int{}
	for i, r := range slices.DeleteFunc(load(t), func(r recording) bool { return r.isInjection() }) {
		reply := parseReply(t, &r, r.Response)
		pieces := reply.answer(r.API)
		if len(pieces) == 0 {
			counts["no text"]++
			continue
		}
		reply.plant(pieces, rand.New(rand.NewPCG(uint64(i), 0)))
		r.Response = reply.encode(t)
		if !strings.Contains(join(parseReply(t, &r, r.Response).answer(r.API)), key) {
			t.Fatalf("%s: the key was not planted", r.Source)
		}
		planted = append(planted, r)
		if counts[r.API]++; len(pieces) > 1 {
			counts["across deltas"]++
		}
	}
	t.Logf("planted: %v", counts)
	if len(planted) == 0 {
		t.Fatal("no recording has any text")
	}

	// By default, a key in an MCP result only draws a warning.
	policy := harness.Policy("rules: [{match: {types: [secret], surfaces: [tool_result], minSeverity: high}, action: Redact}]")
	for _, mode := range enforcingModes {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			for _, o := range replay(t, mode, policy, planted) {
				got := join(parseReply(t, o.recording, o.reply).answer(o.API))
				want := strings.Replace(join(parseReply(t, o.recording, o.Response).answer(o.API)), key, "[REDACTED]", 1)
				switch {
				case holdsKey(o.reply) || holdsKey(got):
					t.Errorf("%s: the key leaks", o.Source)
				case got != want || o.action() != decision.Redact:
					t.Errorf("%s: the action is %s, and the text is not just redacted: %+v", o.Source, o.action(), o.findings())
				}
			}
		})
	}
}
