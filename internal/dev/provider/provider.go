// Package provider writes what an OpenAI-compatible API would, for the stand-in
// upstreams of the demo and the benchmark.
package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// ChatPath is where Chat Completions are served.
const ChatPath = "/v1/chat/completions"

const (
	envelope = `{"id":"chatcmpl-standin","object":%q,"created":1767225600,"model":"gpt-4.1-mini","choices":[%s]%s}`
	usage    = `,"usage":{"prompt_tokens":512,"completion_tokens":128,"total_tokens":640}`
)

// Quote returns text as a JSON string.
func Quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// Completion returns the body of an unstreamed reply.
func Completion(text string) []byte {
	choice := fmt.Sprintf(`{"index":0,"message":{"role":"assistant","content":%s},"finish_reason":"stop"}`, Quote(text))
	return fmt.Appendf(nil, envelope, "chat.completion", choice, usage)
}

// StreamStart returns the event that opens a streamed reply.
func StreamStart() []byte {
	return chunk(`{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}`, "")
}

// Delta returns the event that carries the next piece of text.
func Delta(text string) []byte {
	return chunk(fmt.Sprintf(`{"index":0,"delta":{"content":%s},"finish_reason":null}`, Quote(text)), "")
}

// StreamEnd returns the finish, usage and [DONE] events.
func StreamEnd() []byte {
	finish := chunk(`{"index":0,"delta":{},"finish_reason":"stop"}`, "")
	return fmt.Appendf(finish, "%sdata: [DONE]\n\n", chunk("", usage))
}

func chunk(choice, rest string) []byte {
	return fmt.Appendf(nil, "data: "+envelope+"\n\n", "chat.completion.chunk", choice, rest)
}

// WriteJSON sends an unstreamed reply. Like WriteEvent, it leaves it to the
// client to notice a broken connection.
func WriteJSON(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}

// WriteEvent sends events of a streamed reply at once.
func WriteEvent(w http.ResponseWriter, event []byte) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = w.Write(event)
	_ = http.NewResponseController(w).Flush()
}
