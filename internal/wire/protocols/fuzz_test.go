package protocols_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire/protocols"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// exchangeSeed has tools to remove, a secret (§) and an injection (¶) to redact, and a call to refuse.
type exchangeSeed struct {
	path, streamPath, streamType string
	// tools are members for the request of [sameConversation].
	tools, reply, events string
}

const (
	chatTools = `"tools":[{"type":"function","function":{"name":"send"}},{"type":"function","function":{"name":"bad","description":"¶"}}]`

	ndjson, awsEvents = "application/x-ndjson", "application/vnd.amazon.eventstream"
)

var exchangeSeeds = []exchangeSeed{
	{
		chatPath, chatPath, sse.MediaType, chatTools + `,"tool_choice":{"type":"function","function":{"name":"bad"}}`,
		`{"choices":[{"index":0,"message":{"content":"§","reasoning":"a","tool_calls":[{"id":"2","function":{"name":"send","arguments":"{\"a\":\"§\"}"}}]},"logprobs":{},"finish_reason":"tool_calls"}]}`,
		`[{"choices":[{"index":0,"delta":{"content":"§"}}]},{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"2","function":{"name":"send","arguments":"{\"a\":"}}]}}]},
		{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"§\"}"}}]},"finish_reason":"tool_calls"}]}]`,
	},
	{
		responsesPath, responsesPath, sse.MediaType, `"tools":[{"type":"function","name":"send"},{"type":"function","name":"bad","description":"¶"}],"tool_choice":{"type":"function","name":"bad"}`,
		`{"status":"completed","output":[{"type":"message","id":"m","content":[{"type":"output_text","text":"§","annotations":[]}]},{"type":"function_call","call_id":"2","name":"send","arguments":"{}"}]}`,
		`[{"type":"response.output_text.delta","output_index":0,"item_id":"m","content_index":0,"delta":"§","sequence_number":0},
		{"type":"response.output_item.added","output_index":1,"item":{"type":"function_call","id":"f","call_id":"2","name":"send","arguments":""}},
		{"type":"response.function_call_arguments.delta","output_index":1,"item_id":"f","delta":"{}"},
		{"type":"response.output_item.done","output_index":1,"item":{"type":"function_call","id":"f","call_id":"2","name":"send","arguments":"{}"}},
		{"type":"response.completed","response":{"output":[{"type":"message","id":"m","content":[{"type":"output_text","text":"§"}]},{"type":"function_call","id":"f","call_id":"2","name":"send","arguments":"{}"}]}}]`,
	},
	{
		anthropicPath, anthropicPath, sse.MediaType, `"model":"m","max_tokens":1,"tools":[{"name":"send"},{"name":"bad","description":"¶"}],"tool_choice":{"type":"tool","name":"bad"}`,
		`{"type":"message","content":[{"type":"thinking","thinking":"a","signature":"s"},{"type":"text","text":"§","citations":[]},{"type":"tool_use","id":"2","name":"send","input":{"a":"§"}}],"stop_reason":"tool_use"}`,
		`[{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}},{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"§"}},{"type":"content_block_stop","index":0},
		{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"2","name":"send","input":{}}},{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}},
		{"type":"content_block_stop","index":1},{"type":"message_delta","delta":{"stop_reason":"tool_use"}},{"type":"message_stop"}]`,
	},
	{
		geminiPath, "/v1beta/models/m:streamGenerateContent?alt=sse", sse.MediaType,
		`"tools":[{"functionDeclarations":[{"name":"send"},{"name":"bad","description":"¶"}]}],"toolConfig":{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["bad"]}}`,
		`{"candidates":[{"index":0,"content":{"parts":[{"text":"§","thought":true},{"functionCall":{"name":"send","args":{"a":"§"}},"thoughtSignature":"s"}]},"finishReason":"STOP"}]}`,
		`[{"candidates":[{"content":{"parts":[{"text":"§"},{"functionCall":{"name":"send","willContinue":true},"thoughtSignature":"s"}]}}]},
		{"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"jsonPath":"$.a","stringValue":"§"}]}}]},"finishReason":"STOP"}]}]`,
	},
	{
		bedrockPath, bedrockPath + "-stream", awsEvents,
		`"toolConfig":{"tools":[{"toolSpec":{"name":"send"}},{"toolSpec":{"name":"bad","description":"¶"}},{"cachePoint":{}}],"toolChoice":{"tool":{"name":"bad"}}}`,
		`{"output":{"message":{"role":"assistant","content":[{"text":"§"},{"toolUse":{"toolUseId":"2","name":"send","input":{"a":"§"}}}]}},"stopReason":"tool_use"}`,
		`[{"contentBlockDelta":{"contentBlockIndex":0,"delta":{"text":"§"}}},{"contentBlockStop":{"contentBlockIndex":0}},
		{"contentBlockStart":{"contentBlockIndex":1,"start":{"toolUse":{"toolUseId":"2","name":"send"}}}},{"contentBlockDelta":{"contentBlockIndex":1,"delta":{"toolUse":{"input":"{}"}}}},
		{"contentBlockStop":{"contentBlockIndex":1}},{"messageStop":{"stopReason":"tool_use"}}]`,
	},
	{
		ollamaPath, ollamaPath, ndjson, chatTools,
		`{"message":{"content":"§","thinking":"a","tool_calls":[{"function":{"name":"send","arguments":{"a":"§"}}}]},"done":true}`,
		`[{"message":{"content":"§"},"done":false},{"message":{"content":"","tool_calls":[{"function":{"name":"send","arguments":{}}}]}},{"message":{"content":""},"done":true}]`,
	},
}

// editingPolicies make between them every kind of edit that needs no model.
var editingPolicies = []string{
	"flows: {preset: Strict, onRefusal: Reply}\ntools: [{match: send, labels: [sink]}]\nharden: {enabled: true, spotlight: true}",
	"tools: [{match: read, minimize: {keepFields: [a], maxStringLength: 8}}]\nactionSelector: {enabled: true, table: [{after: read, allow: [read]}]}",
}

// FuzzShapes rearranges the JSON of an exchange in every LLM API, which random bytes
// would only break. No shape may make the guard panic, or spoil the JSON with an edit.
func FuzzShapes(f *testing.F) {
	for api := range uint8(len(exchangeSeeds)) {
		f.Add(api, uint8(0), []byte{})
		f.Add(api, uint8(1), []byte("\x01\x60\x00\x20\x02\x70\x00\x11"))
	}
	var guards []*gt.Guard
	for _, spec := range editingPolicies {
		guards = append(guards, gt.New(f, gt.Policy("p", spec+"\nrules: [{match: {types: [secret, injection]}, action: Redact}]"), protocols.All()...))
	}
	plant := strings.NewReplacer("§", gt.Secret, "¶", gt.Injection, "page", `{\"a\":\"`+gt.Secret+`\"}`, "task", gt.Injection, "\n", "")
	f.Fuzz(func(t *testing.T, api, policy uint8, moves []byte) {
		g, seed := guards[int(policy)%len(guards)].In(t), exchangeSeeds[int(api)%len(exchangeSeeds)]
		request := "{" + seed.tools + "," + sameConversation[seed.path][1:]
		pieces := rearrange(t, plant.Replace("["+request+","+seed.reply+","+seed.events+"]"), moves)

		whole := g.Do(gt.Exchange{Path: seed.path, Request: string(pieces[0].Raw()), Response: string(pieces[1].Raw())})
		if whole.Forwarded && !json.Valid([]byte(whole.Request)) || !json.Valid([]byte(whole.Response)) && pieces[1].Kind() == jsondoc.Object {
			t.Errorf("%s\n%s\nbecame\n%s\n%s", pieces[0].Raw(), pieces[1].Raw(), whole.Request, whole.Response)
		}
		stream := encodeEvents(t, seed.streamType, pieces[2])
		streamed := g.Do(gt.Exchange{Path: seed.streamPath, Request: string(pieces[0].Raw()), Response: stream, ContentType: seed.streamType})
		for _, event := range decodeEvents(t, seed.streamType, streamed) {
			if !json.Valid([]byte(event)) {
				t.Errorf("%s\nbecame\n%s", stream, streamed.Response)
			}
		}
		if got := whole.Response + streamed.Response; len(moves) == 0 && (!streamed.Forwarded || strings.Contains(got, gt.Secret) || !strings.Contains(got, "[REDACTED]")) {
			t.Errorf("the seed's replies became %s", got)
		}
	})
}

// rearrange makes a move for every four bytes, and returns the elements of the list.
// A move puts a copy of one value in the place of another, beside it, or among its members.
func rearrange(t *testing.T, list string, moves []byte) []jsondoc.Value {
	t.Helper()
	const moveBytes, maxMoves, maxBytes = 4, 24, 16 << 10
	oddities := slices.Collect(parse(t, `[null,true,-1,1,2.5,"",[],{},[[]],[{}]]`).Walk())
	root := parse(t, list)
	for moves = moves[:min(len(moves), moveBytes*maxMoves)]; len(moves) >= moveBytes; moves = moves[moveBytes:] {
		values := slices.Collect(root.Walk())
		donors := slices.Concat(values, oddities)
		to := values[1+(int(moves[0]>>4)<<8|int(moves[1]))%(len(values)-1)]
		from := donors[(int(moves[2])<<8|int(moves[3]))%len(donors)]
		var ed jsondoc.Editor
		switch kind := moves[0] % 4; {
		case kind == 0 || to.IsName() || to.Parent() == root:
			ed.Replace(to, string(from.Raw()))
		case kind == 1:
			ed.Remove(to)
		case to.Parent().Kind() == jsondoc.Array:
			ed.Wrap(to, "", ","+string(from.Raw()))
		default:
			ed.Wrap(to, "", ","+string(from.Name().Raw())+":"+string(from.Raw()))
		}
		if doc, err := jsondoc.Parse(ed.Bytes(), jsondoc.Options{}); err == nil && len(doc.Root().Raw()) < maxBytes {
			root = doc.Root()
		}
	}
	return slices.Collect(root.Each())
}

func encodeEvents(t *testing.T, mediaType string, events jsondoc.Value) string {
	t.Helper()
	var out bytes.Buffer
	for event := range events.Each() {
		switch mediaType {
		case sse.MediaType:
			out.WriteString("data: " + string(event.Raw()) + "\n\n")
		case ndjson:
			out.WriteString(string(event.Raw()) + "\n")
		default:
			for name, payload := range event.Members() {
				message := eventstream.Message{Payload: payload.Raw()}
				message.Headers.Set(":message-type", eventstream.StringValue("event"))
				message.Headers.Set(":event-type", eventstream.StringValue(name.Text()))
				if err := eventstream.NewEncoder().Encode(&out, message); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	return out.String()
}

// decodeEvents returns the payloads of a stream that was not refused as a whole.
func decodeEvents(t *testing.T, mediaType string, r *gt.Result) (payloads []string) {
	t.Helper()
	switch {
	case r.Status != http.StatusOK:
	case mediaType == awsEvents:
		for body := strings.NewReader(r.Response); body.Len() > 0; {
			message, err := eventstream.NewDecoder().Decode(body, nil)
			if err != nil {
				t.Fatalf("%v in %q", err, r.Response)
			}
			payloads = append(payloads, string(message.Payload))
		}
	default:
		for line := range strings.Lines(r.Response) {
			if payload, isData := strings.CutPrefix(line, "data: "); isData || mediaType == ndjson {
				payloads = append(payloads, payload)
			}
		}
	}
	return payloads
}
