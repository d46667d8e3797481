package guardtest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

const (
	// ChatPath is the path of OpenAI's Chat Completions.
	ChatPath = "/v1/chat/completions"
	// ChatDone is the last event of its streams.
	ChatDone = "data: [DONE]\n\n"
)

// ChatMessage returns a message of a chat request.
func ChatMessage(role, text string) string {
	return `{"role":"` + role + `","content":` + jsondoc.Quote(text) + `}`
}

// ChatRequest returns a chat request with these messages.
func ChatRequest(messages ...string) string {
	return `{"model":"m1","messages":[` + strings.Join(messages, ",") + `]}`
}

// Chat returns an exchange whose request has [SystemPrompt] and whose reply is body.
func Chat(body string) Exchange {
	request := ChatRequest(ChatMessage("system", SystemPrompt), ChatMessage("user", "Hello"))
	return Exchange{Path: ChatPath, Request: request, Response: body}
}

// ChatReply returns a reply whose only choice has this message.
func ChatReply(message string) string {
	return `{"id":"c1","object":"chat.completion","choices":[{"index":0,"message":` + message + `,"finish_reason":"stop"}]}`
}

// ChatEvent returns an event whose only choice has this delta.
func ChatEvent(delta string) string {
	return `data: {"id":"c1","object":"chat.completion.chunk","model":"m1","choices":[{"index":0,"delta":` + delta + `,"finish_reason":null}]}` + "\n\n"
}

// ChatEvents returns an event for each piece. In delta, $ stands for the piece as a JSON string.
func ChatEvents(delta string, pieces ...string) string {
	var b strings.Builder
	for _, piece := range pieces {
		b.WriteString(ChatEvent(strings.ReplaceAll(delta, "$", jsondoc.Quote(piece))))
	}
	return b.String()
}

// ChatFinish is the end of a stream with one choice.
const ChatFinish = `data: {"id":"c1","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n" + ChatDone

// ChatStream is like [Chat], for a reply that is these events.
func ChatStream(events ...string) Exchange {
	e := Chat(strings.Join(events, ""))
	e.ContentType = "text/event-stream"
	return e
}

// Gather joins the strings at a dotted path of member names, in a JSON body or in
// every event of a stream. The path leads through every element of an array.
func Gather(tb testing.TB, body, path string) string {
	tb.Helper()
	documents := []string{body}
	if !json.Valid([]byte(body)) {
		documents = nil
		for line := range strings.Lines(body) {
			if data, ok := strings.CutPrefix(line, "data:"); ok && strings.TrimSpace(data) != "[DONE]" {
				documents = append(documents, data)
			}
		}
	}
	var b strings.Builder
	for _, document := range documents {
		var value any
		if err := json.Unmarshal([]byte(document), &value); err != nil {
			tb.Fatalf("%v in %q", err, document)
		}
		gather(&b, value, path)
	}
	return b.String()
}

func gather(b *strings.Builder, value any, path string) {
	switch value := value.(type) {
	case string:
		if path == "" {
			b.WriteString(value)
		}
	case []any:
		for _, element := range value {
			gather(b, element, path)
		}
	case map[string]any:
		name, rest, _ := strings.Cut(path, ".")
		gather(b, value[name], rest)
	}
}
