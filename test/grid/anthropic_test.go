package grid

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"
)

var anthropicAPI = api{
	name: "anthropic", recordedAs: "anthropic", signsReasoning: true,
	ask: askAnthropic, apiError: anthropicError,
	whole: wholeMessage, stream: func(r reply) [][]byte { return namedEvents(messageEvents(r)) }, streamType: sseType,
	failure: func(_ int, message string) object {
		return object{"type": "error", "error": object{"type": "rate_limit_error", "message": message}}
	},
}

func anthropicError(err error) (string, bool) {
	failure, ok := errors.AsType[*anthropic.Error](err)
	if !ok {
		return "", false
	}
	return gjson.Get(failure.RawJSON(), "error.message").String(), true
}

func messageParams(c conversation) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{Model: model, MaxTokens: 1024}
	if c.system != "" {
		params.System = []anthropic.TextBlockParam{{Text: c.system, CacheControl: anthropic.NewCacheControlEphemeralParam()}}
	}
	for i, turn := range c.turns {
		message := anthropic.NewUserMessage(anthropic.NewTextBlock(turn.user))
		switch {
		case turn.image != nil:
			image := anthropic.NewImageBlockBase64("image/png", base64.StdEncoding.EncodeToString(turn.image))
			message = anthropic.NewUserMessage(image, anthropic.NewTextBlock(turn.user))
		case turn.assistant != "":
			message = anthropic.NewAssistantMessage(anthropic.NewTextBlock(turn.assistant))
		case turn.result != "":
			result := anthropic.NewToolResultBlock(callID(i-1), turn.result, false)
			result.OfToolResult.CacheControl = anthropic.NewCacheControlEphemeralParam()
			message = anthropic.NewUserMessage(result)
		case turn.call.Name != "":
			message = anthropic.NewAssistantMessage(anthropic.NewToolUseBlock(callID(i), turn.call.parsed(), turn.call.Name))
		}
		params.Messages = append(params.Messages, message)
	}
	for _, tool := range c.tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.name, Description: anthropic.String(tool.description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: parameters()},
		}})
	}
	if c.forced != "" {
		params.ToolChoice = anthropic.ToolChoiceParamOfTool(c.forced)
	}
	return params
}

func askAnthropic(ctx context.Context, x *exchange, c conversation) (answer, error) {
	client := anthropic.NewClient(option.WithoutEnvironmentDefaults(),
		option.WithBaseURL(x.stack.URL), option.WithAPIKey(apiKey), option.WithHTTPClient(x.client()))
	if !x.streamed {
		message, err := client.Messages.New(ctx, messageParams(c))
		if err != nil {
			return answer{}, err
		}
		return messageAnswer(message)
	}
	stream := client.Messages.NewStreaming(ctx, messageParams(c))
	defer stream.Close()
	var message anthropic.Message
	for stream.Next() {
		if err := message.Accumulate(stream.Current()); err != nil {
			return answer{}, err
		}
	}
	if err := stream.Err(); err != nil {
		return answer{}, err
	}
	return messageAnswer(&message)
}

func messageAnswer(message *anthropic.Message) (a answer, err error) {
	if message.StopReason == "" {
		return a, errUnfinished
	}
	for _, block := range message.Content {
		a.Text += block.Text
		a.Reasoning += block.Thinking
		if block.Type == "thinking" && block.Signature != signature {
			return a, fmt.Errorf("the signature has become %q", block.Signature)
		}
		if block.Type == "tool_use" {
			a.Calls = append(a.Calls, call{block.Name, string(block.Input)})
		}
	}
	return a, nil
}

// stopReason is the same in Converse.
func stopReason(r reply) string {
	if len(r.Calls) > 0 {
		return "tool_use"
	}
	return "end_turn"
}

func messageObject(content list, stop any) object {
	return object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": content,
		"stop_reason": stop, "stop_sequence": nil, "usage": object{"input_tokens": 20, "output_tokens": 1},
	}
}

func wholeMessage(r reply) []byte {
	content := list{}
	if r.Reasoning != "" {
		content = append(content, object{"type": "thinking", "thinking": r.Reasoning, "signature": signature})
	}
	if r.Text != "" {
		content = append(content, object{"type": "text", "text": r.Text})
	}
	for i, c := range r.Calls {
		content = append(content, object{"type": "tool_use", "id": callID(i), "name": c.Name, "input": c.parsed()})
	}
	return marshal(messageObject(content, stopReason(r)))
}

func messageEvents(r reply) []object {
	events := []object{{"type": "message_start", "message": messageObject(list{}, nil)}, {"type": "ping"}}
	index := 0
	block := func(start object, kind, member, text string, last ...object) {
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": start})
		var deltas []object
		for _, token := range r.cut(text) {
			deltas = append(deltas, object{"type": kind, member: token})
		}
		for _, delta := range append(deltas, last...) {
			events = append(events, object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		events = append(events, object{"type": "content_block_stop", "index": index})
		index++
	}
	if r.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", r.Reasoning,
			object{"type": "signature_delta", "signature": signature})
	}
	if r.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", r.Text)
	}
	for i, c := range r.Calls {
		block(object{"type": "tool_use", "id": callID(i), "name": c.Name, "input": object{}}, "input_json_delta", "partial_json", c.Arguments)
	}
	return append(events,
		object{"type": "message_delta", "delta": object{"stop_reason": stopReason(r), "stop_sequence": nil}, "usage": object{"output_tokens": 10}},
		object{"type": "message_stop"})
}
