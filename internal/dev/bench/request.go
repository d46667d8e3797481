package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

var (
	toolVerbs = []string{"search", "read", "list", "update"}
	toolNouns = []string{"tickets", "files", "runbooks", "deployments", "alerts"}
)

// toolOf returns what the tool with that index does, and its name.
func toolOf(index int) (verb, noun, name string) {
	verb, noun = toolVerbs[index%len(toolVerbs)], toolNouns[index%len(toolNouns)]
	return verb, noun, fmt.Sprintf("%s_%s_v%d", verb, noun, index/(len(toolVerbs)*len(toolNouns)))
}

// tools returns the member that defines count tools, with its comma.
func (p *prose) tools(count int) string {
	random := seeded(0, forHistory)
	tools := make([]string, count)
	for i := range tools {
		verb, noun, name := toolOf(i)
		tools[i] = fmt.Sprintf(`{"type":"function","function":{"name":%q,"description":%s,"parameters":{"type":"object",`+
			`"properties":{"query":{"type":"string","description":"Words to look for among the %s."},`+
			`"limit":{"type":"integer","description":"The most results to return."}},"required":["query"]}}}`,
			name, provider.Quote(fmt.Sprintf("Lets you %s the team's %s. %s", verb, noun, p.text(random, 120))), noun)
	}
	return `"tools":[` + strings.Join(tools, ",") + `],`
}

// turns is an agent's run, in which the model calls a tool, gets prose, JSON or
// source code back, and sums it up.
func (p *prose) turns(size int) string {
	random, turn := seeded(1, forHistory), 0
	results := []func(*rand.Rand, int) string{p.text, p.records, p.sourceCode}
	return repeat(size, func() string {
		turn++
		_, _, tool := toolOf(random.IntN(20))
		arguments := fmt.Sprintf(`{"query":%q,"limit":%d}`, pick(random, things), 1+random.IntN(50))
		return fmt.Sprintf(`{"role":"user","content":%[1]s},`+
			`{"role":"assistant","content":null,"tool_calls":[{"id":"call_%[2]d","type":"function","function":{"name":%[3]q,"arguments":%[4]s}}]},`+
			`{"role":"tool","tool_call_id":"call_%[2]d","content":%[5]s},`+
			`{"role":"assistant","content":%[6]s},`,
			provider.Quote(p.text(random, 200)), turn, tool, provider.Quote(arguments),
			provider.Quote(pick(random, results)(random, 300+random.IntN(5000))), provider.Quote(p.text(random, replyBytes)))
	})
}

// calls is a turn up to the results of its calls, which [toolResults] adds.
func calls(count int) string {
	list := make([]string, count)
	for i := range list {
		_, _, tool := toolOf(i)
		list[i] = provider.Call{ID: fmt.Sprint("call_", i), Name: tool, Arguments: `{"query":"refunds"}`}.JSON(i)
	}
	return `{"role":"user","content":"Why were the refunds late?"},{"role":"assistant","content":null,"tool_calls":[` + strings.Join(list, ",") + `]}`
}

func toolResults(texts []string) (tail []byte) {
	for i, text := range texts {
		tail = fmt.Appendf(tail, `,{"role":"tool","tool_call_id":"call_%d","content":%s}`, i, provider.Quote(text))
	}
	return append(tail, "]}"...)
}

func userMessage(texts []string) []byte {
	return fmt.Appendf(nil, `{"role":"user","content":%s}]}`, provider.Quote(texts[0]))
}

func callArguments(texts []string) []byte {
	return fmt.Appendf(nil, `{"query":%s,"limit":10}}}`, provider.Quote(texts[0]))
}
