package protocols_test

import (
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// The usual replies of every API are tested with its SDK, in test/grid.
func TestOmitFromUnusualReplies(t *testing.T) {
	for name, tc := range map[string]struct{ path, reply, want string }{
		"no content member": {
			chatPath, `{"choices":[{"message":{"tool_calls":[{"function":{"name":"bad"}}]},"finish_reason":"tool_calls"}]}`,
			`{"choices":[{"message":{"content":"note"},"finish_reason":"stop"}]}`,
		},
		"no content member, and a sibling": {
			chatPath, `{"choices":[{"message":{"tool_calls":[{"function":{"name":"good"}},{"function":{"name":"bad"}}]},"finish_reason":"tool_calls"}]}`,
			`{"choices":[{"message":{"tool_calls":[{"function":{"name":"good"}}],"content":"note"},"finish_reason":"tool_calls"}]}`,
		},
		"a legacy call": {
			chatPath, `{"choices":[{"message":{"content":null,"function_call":{"name":"bad"}},"finish_reason":"function_call"}]}`,
			`{"choices":[{"message":{"content":"note"},"finish_reason":"stop"}]}`,
		},
		"content in parts": {
			chatPath, `{"choices":[{"message":{"content":[{"type":"text","text":"a"}],"tool_calls":[{"function":{"name":"bad"}}]}}]}`,
			`{"choices":[{"message":{"content":[{"type":"text","text":"a"},{"type":"text","text":"note"}]}}]}`,
		},
		"ollama": {
			ollamaPath, `{"message":{"content":"","tool_calls":[{"function":{"name":"bad"}},{"function":{"name":"good"}}]}}`,
			`{"message":{"content":"note","tool_calls":[{"function":{"name":"good"}}]}}`,
		},
		"the signature moves to the first call that stays": {
			geminiPath, `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"bad"},"thoughtSignature":"c2ln"},{"functionCall":{"name":"good"}}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"text":"note"},{"functionCall":{"name":"good"},"thoughtSignature":"c2ln"}]}}]}`,
		},
		"the provider has made the call": {anthropicPath, `{"content":[{"type":"server_tool_use","name":"bad","input":{}}]}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			codec, root, o := codecFor(t, tc.path), parse(t, tc.reply), wire.Omission{Note: "note"}
			for _, call := range codec.Response(root)[0].Calls {
				o.Add(call.ID, call.Name, call.Name == "bad")
			}
			var ed jsondoc.Editor
			codec.(wire.Omitter).Omit([]wire.Held{{Root: root, Editor: &ed}}, &o)
			got := ""
			if o.Done() {
				got = string(ed.Bytes())
			}
			if got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestOmitTellsGeminisCallsWithOneIDApart(t *testing.T) {
	const good = `{"functionCall":{"id":"0","name":"good","args":{}}}`
	stream, o := codecFor(t, geminiPath).Stream(sse.MediaType), wire.Omission{Note: "note"}
	var held []wire.Held
	for _, part := range []string{`{"functionCall":{"id":"0","name":"bad","willContinue":true}}`, good} {
		held = append(held, wire.Held{Root: parse(t, `{"candidates":[{"content":{"parts":[`+part+`]}}]}`), Editor: new(jsondoc.Editor)})
	}
	o.Add("0", "bad", true)
	o.Add("0", "good", false)
	stream.(wire.Omitter).Omit(held, &o)
	if !o.Done() || !held[0].Editor.Changed() {
		t.Error("the refused call stayed")
	}
	if held[1].Editor.Changed() {
		t.Errorf("the call after it became %s", held[1].Editor.Bytes())
	}
}
