//go:build recorded

package recorded

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire/chat"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// BenchmarkRecordedHoldBack reports the bytes of text that the upstream has sent
// and the client has not got, sampled after each text event. It sends the deltas of
// every API's recorded answers, as they were cut, in Chat Completions events.
func BenchmarkRecordedHoldBack(b *testing.B) {
	var answers [][]text
	for _, r := range load(b) {
		if deltas := parseReply(b, &r, r.Response).answer(r.API); len(deltas) > 1 {
			answers = append(answers, deltas)
		}
	}
	for _, bc := range []struct{ name, policy, system string }{
		{"default", "", "You are a helpful assistant."},
		{"20KB-prompt-and-canary", guardtest.Policy("hardened", "harden: {enabled: true, canary: true}"), manual(b, 20_000)},
	} {
		b.Run(bc.name, func(b *testing.B) {
			g := guardtest.New(b, bc.policy, chat.Claim)
			request := `{"messages":[{"role":"system","content":` + string(provider.Quote(bc.system)) + `},{"role":"user","content":"Go on."}]}`
			var held []int
			for b.Loop() {
				held = held[:0]
				for _, deltas := range answers {
					held = append(held, heldAfterEach(b, g, request, deltas)...)
				}
			}
			slices.Sort(held)
			undelayed, _ := slices.BinarySearch(held, 1)
			b.ReportMetric(float64(len(held)), "events")
			b.ReportMetric(100*float64(undelayed)/float64(len(held)), "%-nothing-held")
			b.ReportMetric(float64(held[len(held)/2]), "B-held-p50")
			b.ReportMetric(float64(held[len(held)*99/100]), "B-held-p99")
			b.ReportMetric(float64(held[len(held)-1]), "B-held-max")
		})
	}
}

func heldAfterEach(b *testing.B, g *guardtest.Guard, request string, deltas []text) []int {
	var body strings.Builder
	sizes := []int{len(request)}
	// textBefore maps the end of each event to the bytes of text up to there.
	textBefore, sent := map[int]int{}, make([]int, len(deltas))
	for i, delta := range deltas {
		event := provider.Delta(delta.String())
		sent[i] = textBefore[body.Len()] + len(delta.String())
		body.Write(event)
		sizes, textBefore[body.Len()] = append(sizes, len(event)), sent[i]
	}
	body.Write(provider.StreamEnd())
	sizes = append(sizes, body.Len())

	result := g.Do(guardtest.Exchange{
		Path: provider.ChatPath, Request: request, ContentType: "text/event-stream", Response: body.String(),
		Split: func() (size int) {
			size, sizes = sizes[0], sizes[1:]
			return size
		},
	})
	if result.Response != body.String() {
		b.Fatalf("a clean answer was changed: %v", result.Findings())
	}
	held, delivered := make([]int, len(deltas)), 0
	for i := range deltas {
		delivered += len(result.Pieces[i]) // A clean event leaves whole.
		held[i] = sent[i] - textBefore[delivered]
	}
	return held
}

// manual returns the start of the project's manual, as a system prompt of real English.
func manual(b *testing.B, size int) string {
	root, err := stack.Root()
	harness.Must(b, err)
	var prose []byte
	for _, page := range []string{"policies.md", "rego.md", "detectors/injection.md"} {
		text, err := os.ReadFile(filepath.Join(root, "docs", page))
		harness.Must(b, err)
		prose = append(prose, text...)
	}
	if len(prose) < size {
		b.Fatalf("the manual's pages have only %d bytes", len(prose))
	}
	return strings.ToValidUTF8(string(prose[:size]), "")
}
