package guard_test

import (
	"fmt"

	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

const refuseModel = `
rego: |
  package shield
  block contains {"reason": "not approved"} if input.model == "old"
`

// answer returns an exchange whose reply says text.
func answer(text string) gt.Exchange { return gt.Chat(gt.ChatReply(gt.ChatMessage("assistant", text))) }

// streamed returns an exchange whose reply streams the deltas.
func streamed(deltas ...string) gt.Exchange { return gt.ChatStream(content(deltas...), gt.ChatFinish) }

func content(deltas ...string) string { return gt.ChatEvents(`{"content":$}`, deltas...) }

func callEvent(index int, name, arguments string) string {
	return gt.ChatEvent(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"name":%q,"arguments":%s}}]}`, index, name, jsondoc.Quote(arguments)))
}

func tool(name, description string) string {
	return `{"type":"function","function":{"name":"` + name + `","description":` + jsondoc.Quote(description) + `}}`
}
