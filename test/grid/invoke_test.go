package grid

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
)

// invokeAPI is Bedrock's InvokeModel with Anthropic's bodies.
var invokeAPI = api{
	name: "invoke", recordedAs: "anthropic", signsReasoning: true,
	ask: askInvoke, apiError: bedrockError,
	whole: wholeMessage, stream: streamInvoke, streamType: eventStreamType, failure: bedrockFailure,
}

func askInvoke(ctx context.Context, x *exchange, c conversation) (answer, error) {
	params := messageParams(c)
	params.Model = ""
	params.SetExtraFields(object{"anthropic_version": "bedrock-2023-05-31"})
	id, content, mediaType := new(x.api.model()), marshal(params), new("application/json")
	var message anthropic.Message
	if !x.streamed {
		output, err := bedrockClient(x).InvokeModel(ctx, &bedrockruntime.InvokeModelInput{ModelId: id, ContentType: mediaType, Body: content})
		if err != nil {
			return answer{}, err
		}
		if err := json.Unmarshal(output.Body, &message); err != nil {
			return answer{}, err
		}
		return messageAnswer(&message)
	}
	output, err := bedrockClient(x).InvokeModelWithResponseStream(ctx,
		&bedrockruntime.InvokeModelWithResponseStreamInput{ModelId: id, ContentType: mediaType, Body: content})
	if err != nil {
		return answer{}, err
	}
	stream := output.GetStream()
	defer stream.Close()
	for frame := range stream.Events() {
		if err := accumulateChunk(&message, frame); err != nil {
			return answer{}, err
		}
	}
	if err := stream.Err(); err != nil {
		return answer{}, err
	}
	return messageAnswer(&message)
}

func accumulateChunk(message *anthropic.Message, frame types.ResponseStream) error {
	chunk, ok := frame.(*types.ResponseStreamMemberChunk)
	if !ok {
		return fmt.Errorf("the stream holds a %T", frame)
	}
	var event anthropic.MessageStreamEventUnion
	if err := json.Unmarshal(chunk.Value.Bytes, &event); err != nil {
		return err
	}
	return message.Accumulate(event)
}

func streamInvoke(r reply) (frames [][]byte) {
	for _, event := range messageEvents(r) {
		if event["type"] == "message_stop" {
			event["amazon-bedrock-invocationMetrics"] = object{"inputTokenCount": 20, "outputTokenCount": 10}
		}
		if event["type"] != "ping" {
			frames = append(frames, eventFrame("chunk", object{"bytes": marshal(event)}))
		}
	}
	return frames
}
