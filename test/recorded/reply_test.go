//go:build recorded

package recorded

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// reply is a response body taken apart, by none of the filter's own code.
type reply struct {
	frames []*frame
	// texts holds every string of every frame, in order.
	texts []text
}

// frame is a piece of a body. If it holds a JSON object, write puts that back.
type frame struct {
	raw    string
	object map[string]any
	write  func(payload []byte) string
}

// text is a string member, at a path such as ".choices[].delta.content".
type text struct {
	frame        *frame
	parent       map[string]any
	path, member string
}

func (x text) String() string { return x.parent[x.member].(string) }

func (x text) set(value string) { x.parent[x.member], x.frame.raw = value, "" }

// answerPaths says where each API puts the text of its answer, whole or in deltas.
var answerPaths = map[string][]string{
	"openai-chat":      {".choices[].delta.content", ".choices[].message.content", ".choices[].message.content[].text"},
	"openai-responses": {".delta", ".output[].content[].text"},
	"anthropic":        {".delta.text", ".content[].text"},
	"gemini":           {".candidates[].content.parts[].text"},
	"bedrock":          {".delta.text", ".output.message.content[].text"},
	"mcp":              {".result.content[].text"},
}

func parseReply(tb testing.TB, r *recording, body string) *reply {
	p := new(reply)
	switch {
	case r.isAWSStream():
		for source := strings.NewReader(body); source.Len() > 0; {
			start := len(body) - source.Len()
			message, err := eventstream.NewDecoder().Decode(source, nil)
			harness.Must(tb, err)
			p.add(body[start:len(body)-source.Len()], string(message.Payload), func(payload []byte) string {
				var encoded bytes.Buffer
				harness.Must(tb, eventstream.NewEncoder().Encode(&encoded, eventstream.Message{Headers: message.Headers, Payload: payload}))
				return encoded.String()
			})
		}
	case r.isSSE():
		for line := range strings.Lines(body) {
			ending := line[len(strings.TrimRight(line, "\r\n")):]
			p.add(line, strings.TrimPrefix(line, "data:"), func(payload []byte) string { return "data: " + string(payload) + ending })
		}
	default:
		p.add(body, body, func(payload []byte) string { return string(payload) })
	}
	return p
}

func (p *reply) add(raw, payload string, write func([]byte) string) {
	f := &frame{raw: raw, write: write}
	p.frames = append(p.frames, f)
	decoder := json.NewDecoder(strings.NewReader(payload))
	decoder.UseNumber()
	if decoder.Decode(&f.object) == nil {
		p.collect(f, "", f.object)
	}
}

func (p *reply) collect(f *frame, path string, value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			p.collect(f, path+"[]", element)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if _, ok := value[name].(string); ok {
				p.texts = append(p.texts, text{f, value, path + "." + name, name})
			}
			p.collect(f, path+"."+name, value[name])
		}
	}
}

// answer returns the pieces of the answer's first text: its deltas, or itself.
func (p *reply) answer(api string) []text {
	var pieces []text
	for _, x := range p.texts {
		isAnswer := slices.Contains(answerPaths[api], x.path) && x.parent["thought"] != true &&
			(x.path != ".delta" || x.parent["type"] == "response.output_text.delta") && x.parent["type"] != "reasoning_text"
		if isAnswer && x.String() != "" && (pieces == nil || x.channel() == pieces[0].channel() && x.frame != pieces[len(pieces)-1].frame) {
			pieces = append(pieces, x)
		}
	}
	return pieces
}

// channel is the same for the deltas that a client joins.
func (x text) channel() string {
	event := x.frame.object
	var choice any
	if choices, _ := event["choices"].([]any); len(choices) > 0 {
		choice = choices[0].(map[string]any)["index"]
	}
	return fmt.Sprint(x.path, choice, event["index"], event["contentBlockIndex"], event["output_index"], event["content_index"])
}

func join(pieces []text) string {
	var whole strings.Builder
	for _, x := range pieces {
		whole.WriteString(x.String())
	}
	return whole.String()
}

// encode returns the body, in which the frames that were not changed keep their bytes.
func (p *reply) encode(tb testing.TB) string {
	var body strings.Builder
	for _, f := range p.frames {
		if f.raw == "" {
			payload, err := json.Marshal(f.object)
			harness.Must(tb, err)
			f.raw = f.write(payload)
		}
		body.WriteString(f.raw)
	}
	return body.String()
}
