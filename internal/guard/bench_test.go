package guard_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
)

var vocabulary = strings.Fields(`the a of to and in that is for with on it as we you can this from by when after
	train valley ticket morning report server change people garden window number river table market letter simple
	early later small often would should make take find keep show read move follow answer Monday Zurich 42 2019`)

// prose returns about size bytes of harmless sentences.
func prose(seed uint64, size int) string {
	rng := rand.New(rand.NewPCG(seed, 1))
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(vocabulary[rng.IntN(len(vocabulary))])
		b.WriteString([]string{". ", ", ", ".\n", " "}[min(rng.IntN(24), 3)])
	}
	return b.String()
}

func proseDeltas(count int) []string {
	deltas := strings.Fields(prose(7, 12*count))[:count]
	for i := range deltas {
		deltas[i] = " " + deltas[i]
	}
	return deltas
}

// lastAction is a recorder that keeps no records.
type lastAction struct{ strongest decision.Action }

func (r *lastAction) Decided(record *decision.Record) {
	r.strongest = decision.Stronger(r.strongest, record.Action)
}
func (*lastAction) Passed(string) {}

// stampMark is overwritten on every round, so that its text is never in the cache.
const stampMark = "@@@@@@@@@"

// measure times an exchange without the copies that guardtest makes. The request
// is one piece, and the reply is cut after each event and each KiB.
func measure(b *testing.B, spec string, e gt.Exchange, want decision.Action) {
	recorder := &lastAction{decision.Allow}
	g := gt.NewWith(b, gt.Policy("bench", spec), func(c *guard.Config) { c.Protocols, c.Recorder = protocols.All(), recorder })
	request, stamp := []byte(e.Request), strings.LastIndex(e.Request, stampMark)
	header := wire.Header{{Name: "content-type", Value: "application/json"}}
	replyHeader := header
	if e.ContentType != "" {
		replyHeader = wire.Header{{Name: "content-type", Value: e.ContentType}}
	}
	var pieces [][]byte
	for piece := range strings.SplitAfterSeq(e.Response, "\n\n") {
		pieces = slices.AppendSeq(pieces, slices.Chunk([]byte(piece), 1024))
	}
	exchange := func() {
		if stamp >= 0 {
			strconv.AppendInt(request[:stamp], 1e8+rand.Int64N(9e8), 10)
		}
		x := g.Begin(e.Transport)
		x.RequestHeaders(wire.NewHead("POST", e.Path, header, true))
		x.RequestBody(request, true)
		x.ResponseHeaders(200, replyHeader, false)
		for i, piece := range pieces {
			x.ResponseBody(piece, i == len(pieces)-1)
		}
		x.Close()
	}
	exchange()
	b.SetBytes(int64(len(e.Request) + len(e.Response)))
	b.ReportAllocs()
	for b.Loop() {
		exchange()
	}
	if recorder.strongest != want {
		b.Fatalf("action %s, want %s", recorder.strongest, want)
	}
}

func withHistory(e gt.Exchange, newBytes int, history ...string) gt.Exchange {
	messages := append([]string{gt.ChatMessage("system", gt.SystemPrompt)}, history...)
	e.Request = gt.ChatRequest(append(messages, gt.ChatMessage("user", "Order "+stampMark+" "+prose(1, newBytes)))...)
	return e
}

func BenchmarkChat2KB(b *testing.B) {
	measure(b, "", withHistory(answer(prose(2, 500)), 1700), decision.Allow)
}

func BenchmarkResentHistory400KB(b *testing.B) {
	var history []string
	for i := range uint64(200) {
		history = append(history, gt.ChatMessage([]string{"user", "assistant"}[i%2], prose(10+i, 2000)))
	}
	measure(b, "", withHistory(answer(prose(2, 500)), 300, history...), decision.Allow)
}

func BenchmarkStream500Deltas(b *testing.B) {
	measure(b, "", withHistory(streamed(proseDeltas(500)...), 300), decision.Allow)
}

func repeated(count int, separator string, item func(i int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}

// BenchmarkGrowth shows linear work as the same MB/s at both sizes of a case.
func BenchmarkGrowth(b *testing.B) {
	secrets := func(n int) string { return strings.Repeat("key "+gt.Secret+" ", n) }
	tools := func(n int, description string) gt.Exchange {
		e := answer("ok")
		e.Request = `{"messages":[],"tools":[` + repeated(n, ",", func(i int) string { return tool(fmt.Sprint("t", i), description) }) + `]}`
		return e
	}
	calls := func(n int) gt.Exchange {
		return gt.ChatStream(repeated(n, "", func(i int) string { return callEvent(i, fmt.Sprint("t", i), `{"city":"Chur"}`) }), gt.ChatFinish)
	}
	for _, c := range []struct {
		name, spec string
		small      int
		want       decision.Action
		exchange   func(n int) gt.Exchange
	}{
		{"deltas", "", 1000, decision.Allow, func(n int) gt.Exchange { return streamed(proseDeltas(n)...) }},
		{"held deltas", "", 1000, decision.Allow, func(n int) gt.Exchange {
			return gt.ChatStream(callEvent(0, "write", `{"text":"`), strings.Repeat(callEvent(0, "", "word "), n), callEvent(0, "", `"}`), gt.ChatFinish)
		}},
		{"findings in a reply", "", 1000, decision.Redact, func(n int) gt.Exchange { return answer(secrets(n)) }},
		{"findings in a stream", "", 1000, decision.Redact, func(n int) gt.Exchange { return streamed(strings.SplitAfter(secrets(n), " ")...) }},
		{"findings in a stream with Rego", refuseModel, 100, decision.Redact, func(n int) gt.Exchange {
			return streamed(strings.SplitAfter(secrets(n), " ")...)
		}},
		{"findings in keys", "", 1000, decision.Redact, func(n int) gt.Exchange {
			keys := repeated(n, ",", func(i int) string { return fmt.Sprintf(`"%s%04d":1`, gt.Secret[:36], i) })
			return gt.ChatStream(callEvent(0, "write", "{"+keys+"}"), gt.ChatFinish)
		}},
		{"tools", "", 1000, decision.Allow, func(n int) gt.Exchange { return tools(n, "Reads a file.") }},
		{"poisoned tools", "", 90, decision.Redact, func(n int) gt.Exchange { return tools(n, gt.Injection) }},
		{"pieces of an event", "", 100, decision.Allow, func(n int) gt.Exchange { return streamed(prose(1, n<<10)) }},
		{"leading space", "", 100, decision.Allow, func(n int) gt.Exchange {
			e := gt.Chat("\ufeff" + strings.Repeat(" ", n<<10) + "{}")
			e.Transport.Response = guard.BodyOnly
			return e
		}},
		{"tool calls", "", 100, decision.Allow, calls},
	} {
		for _, n := range []int{c.small, 10 * c.small} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) { measure(b, c.spec, c.exchange(n), c.want) })
		}
	}
}
