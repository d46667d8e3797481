package grid

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
)

// chatAPI reasons in the dialect of DeepSeek, and repeats its text as logprobs.
var chatAPI = api{
	name: "chat", recordedAs: "openai-chat",
	ask: askChat, apiError: openAIError,
	whole: wholeChat, stream: streamChat, streamType: sseType, failure: openAIFailure,
}

func openAIClient(x *exchange) *openai.Client {
	client := openai.NewClient(option.WithBaseURL(x.stack.URL+"/v1"), option.WithAPIKey(apiKey), option.WithHTTPClient(x.client()))
	return &client
}

func openAIError(err error) (string, bool) {
	if failure, ok := errors.AsType[*openai.Error](err); ok {
		return failure.Message, true
	}
	if failure, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return gjson.GetBytes(failure.Event.Data, "error.message").String(), true
	}
	return "", false
}

func openAIFailure(_ int, message string) object {
	return object{"error": object{"message": message, "type": "requests", "param": nil, "code": "rate_limit_exceeded"}}
}

func dataURL(png []byte) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(png)
}

func callID(n int) string { return fmt.Sprintf("call_%d", n) }

func chatParams(c conversation) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: model, Logprobs: openai.Bool(true)}
	if c.system != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(c.system))
	}
	for i, turn := range c.turns {
		message := openai.UserMessage(turn.user)
		switch {
		case turn.image != nil:
			message = openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
				openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: dataURL(turn.image)}),
				openai.TextContentPart(turn.user),
			})
		case turn.assistant != "":
			message = openai.AssistantMessage(turn.assistant)
		case turn.result != "":
			message = openai.ToolMessage(turn.result, callID(i-1))
		case turn.call.Name != "":
			function := openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: turn.call.Name, Arguments: turn.call.Arguments}
			message = openai.ChatCompletionMessageParamUnion{OfAssistant: &openai.ChatCompletionAssistantMessageParam{
				ToolCalls: []openai.ChatCompletionMessageToolCallUnionParam{
					{OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{ID: callID(i), Function: function}},
				},
			}}
		}
		params.Messages = append(params.Messages, message)
	}
	for _, tool := range c.tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: tool.name, Description: openai.String(tool.description), Parameters: schema(),
		}))
	}
	if c.forced != "" {
		params.ToolChoice = openai.ToolChoiceOptionFunctionToolChoice(openai.ChatCompletionNamedToolChoiceFunctionParam{Name: c.forced})
	}
	return params
}

func askChat(ctx context.Context, x *exchange, c conversation) (answer, error) {
	completions := openAIClient(x).Chat.Completions
	if !x.streamed {
		completion, err := completions.New(ctx, chatParams(c))
		if err != nil {
			return answer{}, err
		}
		return chatAnswer(completion, gjson.Get(completion.RawJSON(), "choices.0.message.reasoning_content").String())
	}
	stream := completions.NewStreaming(ctx, chatParams(c))
	defer stream.Close()
	var accumulator openai.ChatCompletionAccumulator
	var reasoning string
	for stream.Next() {
		if !accumulator.AddChunk(stream.Current()) {
			return answer{}, fmt.Errorf("the accumulator refused %s", stream.Current().RawJSON())
		}
		reasoning += gjson.Get(stream.Current().RawJSON(), "choices.0.delta.reasoning_content").String()
	}
	if err := stream.Err(); err != nil {
		return answer{}, err
	}
	return chatAnswer(&accumulator.ChatCompletion, reasoning)
}

func chatAnswer(completion *openai.ChatCompletion, reasoning string) (answer, error) {
	if len(completion.Choices) != 1 || completion.Choices[0].FinishReason == "" {
		return answer{}, errUnfinished
	}
	message := completion.Choices[0].Message
	a := answer{Reasoning: reasoning, Text: message.Content}
	for _, c := range message.ToolCalls {
		a.Calls = append(a.Calls, call{c.Function.Name, c.Function.Arguments})
	}
	return a, nil
}

func logprobs(tokens ...string) list {
	entries := list{}
	for _, token := range tokens {
		entries = append(entries, object{
			"token": token, "logprob": -0.25, "bytes": []rune(token),
			"top_logprobs": list{object{"token": token, "logprob": -0.25, "bytes": []rune(token)}},
		})
	}
	return entries
}

func chatObject(kind string, choices ...any) object {
	return object{"id": "chatcmpl-1", "object": kind, "created": 1755302400, "model": model, "choices": append(list{}, choices...)}
}

func chatFinish(r reply) string {
	if len(r.Calls) > 0 {
		return "tool_calls"
	}
	return "stop"
}

func chatCall(n int, name, arguments string) object {
	return object{"index": n, "id": callID(n), "type": "function", "function": object{"name": name, "arguments": arguments}}
}

func wholeChat(r reply) []byte {
	var calls list
	for i, c := range r.Calls {
		calls = append(calls, chatCall(i, c.Name, c.Arguments))
	}
	return marshal(chatObject("chat.completion", object{
		"index": 0, "finish_reason": chatFinish(r), "logprobs": object{"content": logprobs(r.cut(r.Text)...)},
		"message": object{"role": "assistant", "reasoning_content": r.Reasoning, "content": r.Text, "tool_calls": calls},
	}))
}

func streamChat(r reply) (frames [][]byte) {
	add := func(delta object, logprobs, finish any) {
		choice := object{"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": finish}
		frames = append(frames, dataEvent(chatObject("chat.completion.chunk", choice)))
	}
	add(object{"role": "assistant", "content": ""}, nil, nil)
	for _, token := range r.cut(r.Reasoning) {
		add(object{"reasoning_content": token, "content": nil}, nil, nil)
	}
	for _, token := range r.cut(r.Text) {
		add(object{"content": token}, object{"content": logprobs(token)}, nil)
	}
	for i, c := range r.Calls {
		add(object{"tool_calls": list{chatCall(i, c.Name, "")}}, nil, nil)
		for _, token := range r.cut(c.Arguments) {
			add(object{"tool_calls": list{object{"index": i, "function": object{"arguments": token}}}}, nil, nil)
		}
	}
	add(object{}, nil, chatFinish(r))
	usage := chatObject("chat.completion.chunk")
	usage["usage"] = object{"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30}
	return append(frames, dataEvent(usage), []byte("data: [DONE]\n\n"))
}
