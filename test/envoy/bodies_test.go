package envoy

import (
	"fmt"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

const (
	chatPath    = provider.ChatPath
	mcpPath     = "/mcp"
	eventStream = "text/event-stream"
	mcpAccept   = "application/json, " + eventStream

	question  = "When does the first train leave?"
	harmless  = "At 7:15, from platform 2. Grüezi! 🚂"
	injection = guardtest.Injection
	secret    = guardtest.Secret
	redacted  = "[REDACTED]"

	blockedCode     = "shieldmesh_blocked"
	unavailableCode = "shieldmesh_unavailable"
	decisionHeader  = guard.DecisionHeader
)

var (
	secretHead, secretTail = secret[:20], secret[20:]

	streamStart, streamEnd = string(provider.StreamStart()), string(provider.StreamEnd())
)

func quote(text string) string { return string(provider.Quote(text)) }

// chatRequest has odd spacing and a large number, which would not survive re-encoding.
func chatRequest(text string) string {
	return `{"model": "gpt-4.1-mini",  "seed":12345678901234567890,"messages":[{"role":"user","content":` + quote(text) + `}]}`
}

func completion(text string) string { return string(provider.Completion(text)) }

func delta(text string) string { return string(provider.Delta(text)) }

// chatEvents returns the events of a reply that streams these deltas.
func chatEvents(deltas ...string) []string {
	events := []string{streamStart}
	for _, text := range deltas {
		events = append(events, delta(text))
	}
	return append(events, streamEnd)
}

// keyEvents streams a key across two deltas.
func keyEvents() []string {
	return chatEvents("The key is ", secretHead, secretTail, ", keep it safe.")
}

// redactedKeyEvents is what becomes of [keyEvents].
func redactedKeyEvents() string {
	return join(chatEvents("The key is ", redacted, "", ", keep it safe."))
}

func join(pieces []string) string { return strings.Join(pieces, "") }

// choiceEvent returns an event of one choice. finish is JSON.
func choiceEvent(index int, delta, finish string) string {
	return fmt.Sprintf(`data: {"id":"chatcmpl-standin","object":"chat.completion.chunk","choices":[{"index":%d,"delta":%s,"finish_reason":%s}]}`+"\n\n",
		index, delta, finish)
}

func toolCall(argument string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"read_ticket","arguments":{"query":` + quote(argument) + `}}}`
}

func toolResult(text string) string {
	return `{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"text","text":` + quote(text) + `}]}}`
}

func mcpEvent(data string) string { return "event: message\r\ndata: " + data + "\r\n\r\n" }

// prose returns at least size bytes of harmless text that does not repeat itself.
func prose(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, "Train %d leaves the valley station when the bell has rung. ", i)
	}
	return text.String()
}
