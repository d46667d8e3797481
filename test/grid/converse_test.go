package grid

import (
	"context"
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
)

var converseAPI = api{
	name: "converse", recordedAs: "bedrock", signsReasoning: true,
	ask: askConverse, apiError: bedrockError,
	whole: wholeConverse, stream: streamConverse, streamType: eventStreamType, failure: bedrockFailure,
}

func converseInput(modelID string, c conversation) *bedrockruntime.ConverseInput {
	input := &bedrockruntime.ConverseInput{ModelId: &modelID}
	if c.system != "" {
		input.System = []types.SystemContentBlock{
			&types.SystemContentBlockMemberText{Value: c.system},
			&types.SystemContentBlockMemberCachePoint{Value: types.CachePointBlock{Type: types.CachePointTypeDefault}},
		}
	}
	for i, turn := range c.turns {
		input.Messages = append(input.Messages, converseMessage(i, turn))
	}
	if len(c.tools) > 0 {
		input.ToolConfig = new(types.ToolConfiguration)
	}
	for _, tool := range c.tools {
		input.ToolConfig.Tools = append(input.ToolConfig.Tools, &types.ToolMemberToolSpec{Value: types.ToolSpecification{
			Name: &tool.name, Description: &tool.description,
			InputSchema: &types.ToolInputSchemaMemberJson{Value: document.NewLazyDocument(schema())},
		}})
	}
	if c.forced != "" {
		input.ToolConfig.ToolChoice = &types.ToolChoiceMemberTool{Value: types.SpecificToolChoice{Name: &c.forced}}
	}
	return input
}

func converseMessage(i int, turn turn) types.Message {
	message := func(role types.ConversationRole, content ...types.ContentBlock) types.Message {
		return types.Message{Role: role, Content: content}
	}
	text := &types.ContentBlockMemberText{Value: turn.user + turn.assistant}
	switch {
	case turn.image != nil:
		image := types.ImageBlock{Format: types.ImageFormatPng, Source: &types.ImageSourceMemberBytes{Value: turn.image}}
		return message("user", &types.ContentBlockMemberImage{Value: image}, text)
	case turn.assistant != "":
		return message("assistant", text)
	case turn.result != "":
		return message("user", &types.ContentBlockMemberToolResult{Value: types.ToolResultBlock{
			ToolUseId: new(callID(i - 1)), Content: []types.ToolResultContentBlock{&types.ToolResultContentBlockMemberText{Value: turn.result}},
		}})
	case turn.call.Name != "":
		return message("assistant", &types.ContentBlockMemberToolUse{Value: types.ToolUseBlock{
			ToolUseId: new(callID(i)), Name: &turn.call.Name, Input: document.NewLazyDocument(turn.call.parsed()),
		}})
	default:
		return message("user", text)
	}
}

func askConverse(ctx context.Context, x *exchange, c conversation) (answer, error) {
	input := converseInput(x.api.model(), c)
	if !x.streamed {
		output, err := bedrockClient(x).Converse(ctx, input)
		if err != nil {
			return answer{}, err
		}
		return converseAnswer(output)
	}
	output, err := bedrockClient(x).ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{
		ModelId: input.ModelId, System: input.System, Messages: input.Messages, ToolConfig: input.ToolConfig,
	})
	if err != nil {
		return answer{}, err
	}
	return joinConverse(output.GetStream())
}

func converseAnswer(output *bedrockruntime.ConverseOutput) (a answer, err error) {
	message, ok := output.Output.(*types.ConverseOutputMemberMessage)
	if !ok {
		return a, errUnfinished
	}
	for _, block := range message.Value.Content {
		switch block := block.(type) {
		case *types.ContentBlockMemberText:
			a.Text += block.Value
		case *types.ContentBlockMemberReasoningContent:
			a.Reasoning += *block.Value.(*types.ReasoningContentBlockMemberReasoningText).Value.Text
		case *types.ContentBlockMemberToolUse:
			var arguments object
			if err := block.Value.Input.UnmarshalSmithyDocument(&arguments); err != nil {
				return a, err
			}
			a.Calls = append(a.Calls, call{*block.Value.Name, string(marshal(arguments))})
		}
	}
	return a, nil
}

func joinConverse(stream *bedrockruntime.ConverseStreamEventStream) (a answer, err error) {
	defer stream.Close()
	unfinished := errUnfinished
	for event := range stream.Events() {
		switch event := event.(type) {
		case *types.ConverseStreamOutputMemberContentBlockStart:
			a.Calls = append(a.Calls, call{Name: *event.Value.Start.(*types.ContentBlockStartMemberToolUse).Value.Name})
		case *types.ConverseStreamOutputMemberMessageStop:
			unfinished = nil
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			switch delta := event.Value.Delta.(type) {
			case *types.ContentBlockDeltaMemberText:
				a.Text += delta.Value
			case *types.ContentBlockDeltaMemberToolUse:
				a.Calls[len(a.Calls)-1].Arguments += *delta.Value.Input
			case *types.ContentBlockDeltaMemberReasoningContent:
				if text, ok := delta.Value.(*types.ReasoningContentBlockDeltaMemberText); ok {
					a.Reasoning += text.Value
				}
			}
		}
	}
	if err := stream.Err(); err != nil {
		return a, err
	}
	return a, unfinished
}

func converseMetadata() object {
	return object{"usage": object{"inputTokens": 20, "outputTokens": 10, "totalTokens": 30}, "metrics": object{"latencyMs": 400}}
}

func wholeConverse(r reply) []byte {
	content := list{}
	if r.Reasoning != "" {
		content = append(content, object{"reasoningContent": object{"reasoningText": object{"text": r.Reasoning, "signature": signature}}})
	}
	if r.Text != "" {
		content = append(content, object{"text": r.Text})
	}
	for i, c := range r.Calls {
		content = append(content, object{"toolUse": object{"toolUseId": callID(i), "name": c.Name, "input": json.RawMessage(c.Arguments)}})
	}
	message := object{"role": "assistant", "content": content}
	return marshal(merged(converseMetadata(), object{"output": object{"message": message}, "stopReason": stopReason(r)}))
}

func streamConverse(r reply) [][]byte {
	frames := [][]byte{eventFrame("messageStart", object{"role": "assistant"})}
	index := 0
	add := func(kind string, members object) {
		frames = append(frames, eventFrame("contentBlock"+kind, merged(members, object{"contentBlockIndex": index})))
	}
	stop := func() {
		add("Stop", nil)
		index++
	}
	if r.Reasoning != "" {
		for _, token := range r.cut(r.Reasoning) {
			add("Delta", object{"delta": object{"reasoningContent": object{"text": token}}})
		}
		add("Delta", object{"delta": object{"reasoningContent": object{"signature": signature}}})
		stop()
	}
	if r.Text != "" {
		for _, token := range r.cut(r.Text) {
			add("Delta", object{"delta": object{"text": token}})
		}
		stop()
	}
	for i, c := range r.Calls {
		add("Start", object{"start": object{"toolUse": object{"toolUseId": callID(i), "name": c.Name}}})
		for _, token := range r.cut(c.Arguments) {
			add("Delta", object{"delta": object{"toolUse": object{"input": token}}})
		}
		stop()
	}
	return append(frames, eventFrame("messageStop", object{"stopReason": stopReason(r)}), eventFrame("metadata", converseMetadata()))
}
