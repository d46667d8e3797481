package main

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

// workload is a kind of exchange. Every request ends in text, and gets a reply,
// that no cache has seen.
type workload struct {
	name  string
	prose *prose
	// head is the start of the request, the same each time.
	head         []byte
	headChecksum uint32
	// news returns the new texts of a request, and tail the rest of it with those.
	news func(*rand.Rand) []string
	tail func(texts []string) []byte

	isMCP bool
	// deltas is the length of a streamed reply. It is zero for a plain one.
	deltas int
	// pace is the time between the events of a stream.
	pace time.Duration
	// stalls says that the stream stops before its end, until the client leaves.
	stalls bool
	// findings is the number of secrets in each request. The default policy only warns of them.
	findings int
}

const (
	historyBytes = 400_000
	outputBytes  = 100_000
	replyBytes   = 600

	systemPrompt = "You are the engineering assistant of a payments team. Answer briefly, name the file or ticket " +
		"that you relied on, and say so when you are unsure. Ask before you change anything in production."

	// tenfold ends the name of a workload with ten times as much of something.
	tenfold = "-x10"
)

// Each use of a serial number seeds a generator of its own.
const (
	forCorpus = iota
	forHistory
	forMessage
	forReply
)

func seeded(serial, use uint64) *rand.Rand { return rand.New(rand.NewPCG(serial, use)) }

// newWorkloads returns the workloads by name.
func newWorkloads() map[string]*workload {
	p, all := newProse(seeded(0, forCorpus)), map[string]*workload{}
	// add takes more top-level fields, and the messages after the system prompt.
	add := func(name, fields, messages string, w workload) {
		w.name, w.prose = name, p
		if w.deltas > 0 {
			fields += `"stream":true,`
		}
		w.head = fmt.Appendf(nil, `{"model":%s,%s"messages":[{"role":"system","content":%s},%s`, w.label(), fields, provider.Quote(systemPrompt), messages)
		if w.isMCP {
			w.head = fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%s,"arguments":`, w.label())
		}
		if w.news == nil {
			w.news = p.question(300)
		}
		if w.tail == nil {
			w.tail = userMessage
		}
		w.headChecksum, all[name] = crc32.ChecksumIEEE(w.head), &w
	}
	add("chat", "", "", workload{news: p.question(1700)})
	add("mcp", "", "", workload{tail: callArguments, isMCP: true})
	add("history", p.tools(20), p.turns(historyBytes), workload{})
	add("paced", "", "", workload{deltas: 12, pace: 20 * time.Millisecond})
	add("stalled", "", "", workload{deltas: 50, stalls: true})
	for suffix, scale := range map[string]int{"": 1, tenfold: 10} {
		add("stream"+suffix, "", "", workload{deltas: 500 * scale})
		add("output"+suffix, "", calls(3), workload{news: p.outputs(outputBytes * scale), tail: toolResults})
		add("tools"+suffix, p.tools(100*scale), "", workload{})
		add("findings"+suffix, "", calls(1), workload{news: keyList(100 * scale), tail: toolResults, findings: 100 * scale})
	}
	return all
}

// label is the workload's model or tool, in JSON. It marks its decisions.
func (w *workload) label() string { return `"bench-` + w.name + `"` }

// reply returns the events of a stream, or else one body. Its text ends with last.
func (w *workload) reply(serial uint64, last string) [][]byte {
	random := seeded(serial, forReply)
	if w.isMCP {
		text := provider.Quote(w.prose.records(random, 1500) + last)
		return [][]byte{fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":%s}]}}`, text)}
	}
	if w.deltas == 0 {
		return [][]byte{provider.Completion(w.prose.text(random, replyBytes) + last)}
	}
	events := append(make([][]byte, 0, w.deltas+100), provider.StreamStart())
	for len(events) <= w.deltas {
		events = append(events, pick(random, w.prose.sentences).events...)
	}
	if events = events[:1+w.deltas]; last != "" {
		events = append(events, provider.Delta(last))
	}
	return append(events, provider.StreamEnd())
}

func (p *prose) question(size int) func(*rand.Rand) []string {
	return func(random *rand.Rand) []string {
		return []string{fmt.Sprintf("About ticket %d: %s", random.Uint32(), p.text(random, size))}
	}
}

// outputs are prose, JSON and source code, in equal shares.
func (p *prose) outputs(size int) func(*rand.Rand) []string {
	return func(random *rand.Rand) []string {
		return []string{p.records(random, size/3), p.sourceCode(random, size/3), p.text(random, size/3)}
	}
}

func keyList(keys int) func(*rand.Rand) []string {
	return func(random *rand.Rand) []string {
		var list strings.Builder
		for i := range keys {
			fmt.Fprintf(&list, "Deployment %d still uses %s from last year.\n", i, accessKey(random))
		}
		return []string{list.String()}
	}
}

// accessKey has the shape of an AWS key. No character repeats, so it never looks like a placeholder.
func accessKey(random *rand.Rand) string {
	characters := []byte("BCDFGHJKLMNPQRSTVWZ234567")
	random.Shuffle(len(characters), func(i, j int) { characters[i], characters[j] = characters[j], characters[i] })
	return "AKIA" + string(characters[:16])
}
