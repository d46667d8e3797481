package grid

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"
)

// responsesAPI sends each text five times, and echoes the instructions and tools.
var responsesAPI = api{
	name: "responses", recordedAs: "openai-responses",
	ask: askResponses, apiError: openAIError,
	whole: wholeResponse, stream: streamResponse, streamType: sseType, failure: openAIFailure,
}

func responsesParams(c conversation) responses.ResponseNewParams {
	params := responses.ResponseNewParams{Model: model}
	if c.system != "" {
		params.Instructions = openai.String(c.system)
	}
	if len(c.turns) == 1 && c.turns[0].image == nil {
		params.Input.OfString = openai.String(c.turns[0].user)
	} else {
		for i, turn := range c.turns {
			params.Input.OfInputItemList = append(params.Input.OfInputItemList, inputItem(i, turn))
		}
	}
	for _, tool := range c.tools {
		function := &responses.FunctionToolParam{Name: tool.name, Description: openai.String(tool.description), Parameters: schema()}
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	if c.forced != "" {
		params.ToolChoice.OfFunctionTool = &responses.ToolChoiceFunctionParam{Name: c.forced}
	}
	return params
}

func inputItem(i int, turn turn) responses.ResponseInputItemUnionParam {
	switch {
	case turn.image != nil:
		return responses.ResponseInputItemParamOfMessage(responses.ResponseInputMessageContentListParam{
			{OfInputImage: &responses.ResponseInputImageParam{ImageURL: openai.String(dataURL(turn.image)), Detail: "auto"}},
			responses.ResponseInputContentParamOfInputText(turn.user),
		}, "user")
	case turn.assistant != "":
		return responses.ResponseInputItemParamOfMessage(turn.assistant, "assistant")
	case turn.result != "":
		output := &responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(callID(i - 1))}
		output.Output.OfString = openai.String(turn.result)
		return responses.ResponseInputItemUnionParam{OfFunctionCallOutput: output}
	case turn.call.Name != "":
		return responses.ResponseInputItemParamOfFunctionCall(turn.call.Arguments, callID(i), turn.call.Name)
	default:
		return responses.ResponseInputItemParamOfMessage(turn.user, "user")
	}
}

func askResponses(ctx context.Context, x *exchange, c conversation) (answer, error) {
	service := openAIClient(x).Responses
	if !x.streamed {
		response, err := service.New(ctx, responsesParams(c))
		if err != nil {
			return answer{}, err
		}
		return responsesAnswer(response), nil
	}
	stream := service.NewStreaming(ctx, responsesParams(c))
	defer stream.Close()
	var accumulator responses.ResponseAccumulator
	seen, last := copies{}, int64(-1)
	for stream.Next() {
		raw := stream.Current().RawJSON()
		if stream.Current().SequenceNumber <= last {
			return answer{}, fmt.Errorf("the sequence goes back at %s", raw)
		}
		last = stream.Current().SequenceNumber
		// The accumulator takes the same events under their WebSocket type.
		var event responses.ResponsesServerEventUnion
		if err := json.Unmarshal([]byte(raw), &event); err != nil {
			return answer{}, err
		}
		if err := errors.Join(accumulator.AddEvent(event), seen.check(gjson.Parse(raw))); err != nil {
			return answer{}, err
		}
	}
	if err := stream.Err(); err != nil {
		return answer{}, err
	}
	response, err := accumulator.ReconstructedResponse()
	if err != nil {
		return answer{}, err
	}
	return responsesAnswer(response), nil
}

// copies holds each item's joined deltas, with which every later copy must agree.
type copies map[int64]string

func (c copies) check(event gjson.Result) error {
	index := event.Get("output_index").Int()
	c[index] += event.Get("delta").String()
	holders := map[int64][]gjson.Result{index: {event, event.Get("part"), event.Get("item")}}
	for i, item := range event.Get("response.output").Array() {
		holders[int64(i)] = append(holders[int64(i)], item)
	}
	for i, values := range holders {
		for _, holder := range values {
			for _, path := range []string{"text", "arguments", "content.0.text", "summary.0.text"} {
				if text := holder.Get(path); text.Exists() && text.String() != c[i] {
					return fmt.Errorf("%s says %q, and the deltas said %q", event.Get("type"), text, c[i])
				}
			}
		}
	}
	return nil
}

func responsesAnswer(response *responses.Response) answer {
	a := answer{Text: response.OutputText()}
	for _, item := range response.Output {
		for _, summary := range item.Summary {
			a.Reasoning += summary.Text
		}
		if item.Type == "function_call" {
			a.Calls = append(a.Calls, call{item.Name, item.AsFunctionCall().Arguments})
		}
	}
	return a
}

// outputItem is an item, and how its one text is streamed.
type outputItem struct {
	// empty is the item as it is added, and full is what it gains.
	empty, full object
	text        string
	// event and partEvent begin the types of its events, and index places its part.
	event, partEvent, index string
	part                    func(text string) object
}

func outputItems(r reply) (items []outputItem) {
	if r.Reasoning != "" {
		part := func(text string) object { return object{"type": "summary_text", "text": text} }
		items = append(items, outputItem{
			empty: object{"type": "reasoning", "id": "rs_1", "summary": list{}},
			full:  object{"summary": list{part(r.Reasoning)}, "encrypted_content": signature},
			text:  r.Reasoning, event: "reasoning_summary_text", partEvent: "reasoning_summary_part", index: "summary_index", part: part,
		})
	}
	if r.Text != "" {
		part := func(text string) object {
			return object{"type": "output_text", "text": text, "annotations": list{}, "logprobs": logprobs(r.cut(text)...)}
		}
		items = append(items, outputItem{
			empty: object{"type": "message", "id": "msg_1", "role": "assistant", "status": "in_progress", "content": list{}},
			full:  object{"status": "completed", "content": list{part(r.Text)}},
			text:  r.Text, event: "output_text", partEvent: "content_part", index: "content_index", part: part,
		})
	}
	for i, c := range r.Calls {
		items = append(items, outputItem{
			empty: object{"type": "function_call", "id": "fc_" + callID(i), "call_id": callID(i), "name": c.Name, "status": "in_progress", "arguments": ""},
			full:  object{"status": "completed", "arguments": c.Arguments},
			text:  c.Arguments, event: "function_call_arguments",
		})
	}
	return items
}

func merged(objects ...object) object {
	all := object{}
	for _, o := range objects {
		maps.Copy(all, o)
	}
	return all
}

func responseObject(r reply, status string, items []outputItem) object {
	output := list{}
	for _, item := range items {
		output = append(output, merged(item.empty, item.full))
	}
	return object{
		"id": "resp_1", "object": "response", "created_at": 1755302400, "status": status, "model": model, "error": nil, "output": output,
		"instructions": gjson.GetBytes(r.request, "instructions").Value(), "tools": gjson.GetBytes(r.request, "tools").Value(),
	}
}

func wholeResponse(r reply) []byte { return marshal(responseObject(r, "completed", outputItems(r))) }

func streamResponse(r reply) [][]byte {
	var events []object
	add := func(kind string, members ...object) {
		events = append(events, merged(append(members, object{"type": "response." + kind, "sequence_number": len(events)})...))
	}
	add("created", object{"response": responseObject(r, "in_progress", nil)})
	add("in_progress", object{"response": responseObject(r, "in_progress", nil)})
	items := outputItems(r)
	for i, item := range items {
		add("output_item.added", object{"output_index": i, "item": item.empty})
		place := object{"output_index": i, "item_id": item.empty["id"]}
		spelled := func(tokens ...string) object {
			if item.event != "output_text" {
				return nil
			}
			return object{"logprobs": logprobs(tokens...)}
		}
		if item.part != nil {
			place[item.index] = 0
			add(item.partEvent+".added", place, object{"part": item.part("")})
		}
		for _, token := range r.cut(item.text) {
			add(item.event+".delta", place, object{"delta": token, "obfuscation": "u8Zp"}, spelled(token))
		}
		if item.part != nil {
			add(item.event+".done", place, object{"text": item.text}, spelled(r.cut(item.text)...))
			add(item.partEvent+".done", place, object{"part": item.part(item.text)})
		} else {
			add(item.event+".done", place, object{"arguments": item.text})
		}
		add("output_item.done", object{"output_index": i, "item": merged(item.empty, item.full)})
	}
	add("completed", object{"response": responseObject(r, "completed", items)})
	return namedEvents(events)
}
