package provider

import (
	"fmt"
	"strings"
)

// Call is a tool call that a stand-in model makes.
type Call struct{ ID, Name, Arguments string }

// JSON returns the call as an element of tool_calls.
func (c Call) JSON(index int) string {
	return fmt.Sprintf(`{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, index, Quote(c.ID), Quote(c.Name), Quote(c.Arguments))
}

func finishReason(calls []Call) string {
	if len(calls) == 0 {
		return "stop"
	}
	return "tool_calls"
}

// CallCompletion is like [Completion], for a reply that may also make calls.
func CallCompletion(text string, calls ...Call) []byte {
	if len(calls) == 0 {
		return Completion(text)
	}
	list := make([]string, len(calls))
	for i, c := range calls {
		list[i] = c.JSON(i)
	}
	choice := fmt.Sprintf(`{"index":0,"message":{"role":"assistant","content":%s,"tool_calls":[%s]},"finish_reason":"tool_calls"}`,
		Quote(text), strings.Join(list, ","))
	return fmt.Appendf(nil, envelope, "chat.completion", choice, usage)
}

// CallStream returns all the events of the same reply, streamed. Each call's arguments
// come in two pieces.
func CallStream(text string, calls ...Call) []byte {
	events := append(StreamStart(), Delta(text)...)
	for i, c := range calls {
		characters := []rune(c.Arguments)
		c.Arguments = string(characters[:len(characters)/2])
		rest := fmt.Sprintf(`{"index":%d,"function":{"arguments":%s}}`, i, Quote(string(characters[len(characters)/2:])))
		for _, piece := range []string{c.JSON(i), rest} {
			events = append(events, chunk(`{"index":0,"delta":{"tool_calls":[`+piece+`]},"finish_reason":null}`, "")...)
		}
	}
	events = append(events, chunk(`{"index":0,"delta":{},"finish_reason":"`+finishReason(calls)+`"}`, "")...)
	return append(events, "data: [DONE]\n\n"...)
}
