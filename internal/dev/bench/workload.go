package main

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

// workload is a kind of exchange. Every request ends in a user message, and gets
// a reply, that no cache has seen.
type workload struct {
	name, description string
	// head is the request up to its last message, the same each time.
	head         []byte
	headChecksum uint32
	messageBytes int
	streamed     bool
	prose        *prose
}

const (
	historyBytes = 400_000
	replyBytes   = 600
	streamDeltas = 500

	systemPrompt = "You are the engineering assistant of a payments team. Answer briefly, name the file or ticket " +
		"that you relied on, and say so when you are unsure. Ask before you change anything in production."
)

// Each use of a serial number seeds a generator of its own.
const (
	forCorpus = iota
	forHistory
	forMessage
	forReply
)

func seeded(serial, use uint64) *rand.Rand { return rand.New(rand.NewPCG(serial, use)) }

func newWorkloads() []*workload {
	p := newProse(seeded(0, forCorpus))
	workloads := []*workload{
		{name: "chat", description: "a 2 KB request, all new but its system prompt", head: opening(""), messageBytes: 1700},
		{name: "history", description: "a resent 400 KB history with one new message", head: history(p), messageBytes: 300},
		{name: "stream", description: "a reply of 500 deltas, unpaced", head: opening(`"stream":true,`), messageBytes: 300, streamed: true},
	}
	for _, w := range workloads {
		w.prose, w.headChecksum = p, crc32.ChecksumIEEE(w.head)
	}
	return workloads
}

// opening starts a request, with more top-level fields, and leaves its messages open.
func opening(fields string) []byte {
	return fmt.Appendf(nil, `{"model":"gpt-4.1-mini",%s"messages":[{"role":"system","content":%s},`, fields, provider.Quote(systemPrompt))
}

func (w *workload) message(serial uint64) string {
	return fmt.Sprintf("About ticket %d: %s", serial, w.prose.text(seeded(serial, forMessage), w.messageBytes))
}

// reply returns the events of a stream, or else one body.
func (w *workload) reply(serial uint64) [][]byte {
	random := seeded(serial, forReply)
	if !w.streamed {
		return [][]byte{provider.Completion(w.prose.text(random, replyBytes))}
	}
	events := append(make([][]byte, 0, 2*streamDeltas), provider.StreamStart())
	for len(events) <= streamDeltas {
		events = append(events, pick(random, w.prose.sentences).events...)
	}
	return append(events[:1+streamDeltas], provider.StreamEnd())
}

// history is an agent's run: tool definitions, then turns in which the model
// calls a tool, gets prose, JSON or source code back, and sums it up.
func history(p *prose) []byte {
	random := seeded(0, forHistory)
	var names, tools []string
	for _, verb := range []string{"search", "read", "list", "update"} {
		for _, noun := range []string{"tickets", "files", "runbooks", "deployments", "alerts"} {
			name := verb + "_" + noun
			names = append(names, name)
			tools = append(tools, fmt.Sprintf(`{"type":"function","function":{"name":%q,"description":%s,"parameters":{"type":"object",`+
				`"properties":{"query":{"type":"string","description":"Words to look for among the %s."},`+
				`"limit":{"type":"integer","description":"The most results to return."}},"required":["query"]}}}`,
				name, provider.Quote(fmt.Sprintf("Lets you %s the team's %s. %s", verb, noun, p.text(random, 120))), noun))
		}
	}

	body := opening(`"tools":[` + strings.Join(tools, ",") + `],`)
	results := []func(*rand.Rand, int) string{p.text, p.records, p.sourceCode}
	for turn := 0; len(body) < historyBytes; turn++ {
		arguments := fmt.Sprintf(`{"query":%q,"limit":%d}`, pick(random, things), 1+random.IntN(50))
		body = fmt.Appendf(body, `{"role":"user","content":%[1]s},`+
			`{"role":"assistant","content":null,"tool_calls":[{"id":"call_%[2]d","type":"function","function":{"name":%[3]q,"arguments":%[4]s}}]},`+
			`{"role":"tool","tool_call_id":"call_%[2]d","content":%[5]s},`+
			`{"role":"assistant","content":%[6]s},`,
			provider.Quote(p.text(random, 200)), turn, pick(random, names), provider.Quote(arguments),
			provider.Quote(pick(random, results)(random, 300+random.IntN(5000))), provider.Quote(p.text(random, replyBytes)))
	}
	return body
}
