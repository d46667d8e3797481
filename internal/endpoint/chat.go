package endpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// ChatRequest is one question to a chat model, which gets no tools.
type ChatRequest struct {
	System, User string
	// Schema, if set, is the JSON Schema that the answer should follow. Not every
	// server enforces it, so the caller must check the answer.
	Schema json.RawMessage
	// Strict asks for OpenAI's strict mode, which refuses a schema unless each
	// object requires all its properties and allows no others.
	Strict bool
	// MaxTokens bounds the answer. Zero means 1,024.
	MaxTokens int
}

// Chat returns the model's answer, without the reasoning that it may open with. If
// a schema was asked for, that is valid JSON. An answer that was cut short is an error.
func (e *Endpoint) Chat(ctx context.Context, r ChatRequest) (string, error) {
	type object = map[string]any
	messages := []object{{"role": "system", "content": r.System}, {"role": "user", "content": r.User}}
	if r.System == "" {
		messages = messages[1:]
	}
	request := object{"model": e.spec.Model, "messages": messages, "temperature": 0, "max_tokens": cmp.Or(r.MaxTokens, 1024)}
	if r.Schema != nil {
		request["response_format"] = object{"type": "json_schema", "json_schema": object{"name": "answer", "strict": r.Strict, "schema": r.Schema}}
	}
	var reply struct {
		Choices []struct {
			Message      struct{ Content string }
			FinishReason string `json:"finish_reason"`
		}
	}
	if err := e.call(ctx, request, &reply); err != nil {
		return "", err
	}
	if len(reply.Choices) == 0 {
		return "", e.Fault(errUnreadable)
	}
	choice := &reply.Choices[0]
	answer := withoutReasoning(choice.Message.Content)
	if r.Schema != nil {
		answer = withoutFence(answer)
	}
	switch {
	case choice.FinishReason == "length" || choice.FinishReason == "content_filter":
		return "", e.Fault(fmt.Errorf("%w was cut short", ErrUnusableAnswer))
	case answer == "":
		return "", e.Fault(fmt.Errorf("%w is empty", ErrUnusableAnswer))
	case r.Schema != nil && !json.Valid([]byte(answer)):
		return "", e.Fault(fmt.Errorf("%w is not JSON", ErrUnusableAnswer))
	default:
		return answer, nil
	}
}

func withoutReasoning(answer string) string {
	if strings.HasPrefix(strings.TrimSpace(answer), "<think>") {
		_, answer, _ = strings.Cut(answer, "</think>")
	}
	return strings.TrimSpace(answer)
}

// withoutFence unwraps an answer that is one Markdown code block. JSON amid prose is
// not looked for: it could be a quotation from the text.
func withoutFence(answer string) string {
	inner, opens := strings.CutPrefix(answer, "```")
	inner, closes := strings.CutSuffix(inner, "```")
	if !opens || !closes {
		return answer
	}
	return strings.TrimSpace(strings.TrimPrefix(inner, "json"))
}
