package responses_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

var question = `{"model":"gpt","instructions":` + jsondoc.Quote(guardtest.SystemPrompt) + `,"input":"hello"}`

// shape is one kind of streamed text, with every copy that the API sends of it.
// In item and part, ‹› stands for the text.
type shape struct {
	item string
	// events names the deltas and their done event, which has the text as member.
	events, member   string
	partEvents, part string
	place            string
}

var shapes = map[string]shape{
	"output": {
		`{"type":"message","id":"i","role":"assistant","content":[{"type":"output_text","text":‹›}]}`,
		"output_text", "text", "content_part", `{"type":"output_text","text":‹›}`, "output",
	},
	"refusal": {
		`{"type":"message","id":"i","role":"assistant","content":[{"type":"refusal","refusal":‹›}]}`,
		"refusal", "refusal", "content_part", `{"type":"refusal","refusal":‹›}`, "output",
	},
	"summary": {
		`{"type":"reasoning","id":"i","encrypted_content":"ZW5j","summary":[{"type":"summary_text","text":‹›}]}`,
		"reasoning_summary_text", "text", "reasoning_summary_part", `{"type":"summary_text","text":‹›}`, "reasoning",
	},
	"reasoning": {
		`{"type":"reasoning","id":"i","content":[{"type":"reasoning_text","text":‹›}]}`,
		"reasoning_text", "text", "content_part", `{"type":"reasoning_text","text":‹›}`, "reasoning",
	},
	"function": {
		`{"type":"function_call","id":"i","call_id":"c","name":"send","arguments":‹›}`,
		"function_call_arguments", "arguments", "", "", "tool_call/send",
	},
	"custom": {
		`{"type":"custom_tool_call","id":"i","call_id":"c","name":"sql","input":‹›}`,
		"custom_tool_call_input", "input", "", "", "tool_call/sql",
	},
	"shell": {
		`{"type":"shell_call","id":"i","call_id":"c","action":{"commands":[‹›]}}`,
		"shell_call_command", "command", "", "", "tool_call/shell",
	},
	"patch": {
		`{"type":"apply_patch_call","id":"i","call_id":"c","operation":{"type":"create_file","path":"a","diff":‹›}}`,
		"apply_patch_call_operation_diff", "diff", "", "", "tool_call/apply_patch",
	},
	"mcp": {
		`{"type":"mcp_call","id":"i","name":"far","arguments":‹›}`,
		"mcp_call_arguments", "arguments", "", "", "tool_call/far",
	},
	"code": {
		`{"type":"code_interpreter_call","id":"i","code":‹›}`,
		"code_interpreter_call_code", "code", "", "", "tool_call/code_interpreter",
	},
}

func fill(layout, text string) string {
	return strings.Replace(layout, "‹›", jsondoc.Quote(text), 1)
}

func event(kind, members string) string {
	return `{"type":"response.` + kind + `","output_index":0,` + members + `}`
}

func snapshot(kind, items string) string {
	return `{"type":"response.` + kind + `","response":` + reply(items) + `}`
}

// begin returns the events up to the last delta. The start events hold initial.
func (s shape) begin(initial string, deltas ...string) []string {
	events := []string{snapshot("created", ""), event("output_item.added", `"item":`+fill(s.item, initial))}
	if s.part != "" {
		events[1] = event("output_item.added", `"item":`+fill(s.item, ""))
		events = append(events, event(s.partEvents+".added", `"item_id":"i","part":`+fill(s.part, initial)))
	}
	for _, text := range deltas {
		events = append(events, event(s.events+".delta", `"item_id":"i","delta":`+jsondoc.Quote(text)))
	}
	return events
}

// finish returns the copies of text, of which the last is a snapshot of this kind.
func (s shape) finish(text, kind string) []string {
	events := []string{event(s.events+".done", fmt.Sprintf(`"item_id":"i",%q:%s`, s.member, jsondoc.Quote(text)))}
	if s.part != "" {
		events = append(events, event(s.partEvents+".done", `"item_id":"i","part":`+fill(s.part, text)))
	}
	return append(events, event("output_item.done", `"item":`+fill(s.item, text)), snapshot(kind, fill(s.item, text)))
}

func (s shape) stream(initial string, deltas ...string) guardtest.Exchange {
	return streamed(slices.Concat(s.begin(initial, deltas...), s.finish(initial+strings.Join(deltas, ""), "completed"))...)
}

// textIn returns the text of an item, a part or a done event.
func (s shape) textIn(v jsondoc.Value) string {
	for inner := range v.Walk() {
		if inner.Kind() == jsondoc.String && (inner.Name().Is(s.member) || inner.Parent().Name().Is("commands")) {
			return inner.Text()
		}
	}
	return ""
}

// read joins a stream's pieces, and checks that every copy says the same.
func (s shape) read(t *testing.T, body string) string {
	t.Helper()
	text, copies := "", 0
	for _, e := range eventsOf(t, body) {
		switch kind := e.Get("type").Text(); {
		case strings.HasSuffix(kind, ".delta"), strings.HasSuffix(kind, ".added"):
			text += e.Get("delta").Text() + s.textIn(e)
		case kind != "response.created":
			if copies++; s.textIn(e) != text {
				t.Errorf("%s has %q, and the deltas %q", kind, s.textIn(e), text)
			}
		}
	}
	if want := len(s.finish("", "")); copies != want {
		t.Errorf("%d copies, want %d, in\n%s", copies, want, body)
	}
	return text
}

func message(text string) string { return fill(shapes["output"].item, text) }
func reply(items string) string  { return `{"id":"resp_1","error":null,"output":[` + items + `]}` }

func whole(body string) guardtest.Exchange {
	return guardtest.Exchange{Path: responsesPath, Request: question, Response: body}
}

// streamed leaves the events unnamed, as some hosts do.
func streamed(events ...string) guardtest.Exchange {
	e := whole("data: " + strings.Join(events, "\n\ndata: ") + "\n\n")
	e.ContentType = sse.MediaType
	return e
}

func parse(tb testing.TB, text string) jsondoc.Value {
	tb.Helper()
	var doc jsondoc.Doc
	if err := doc.Parse([]byte(text), jsondoc.Options{}); err != nil {
		tb.Fatalf("%q is not JSON: %v", text, err)
	}
	return doc.Root()
}

func eventsOf(tb testing.TB, body string) (events []jsondoc.Value) {
	tb.Helper()
	for _, rest := range strings.Split("\n"+body, "\ndata: ")[1:] {
		data, _, _ := strings.Cut(rest, "\n")
		events = append(events, parse(tb, data))
	}
	return events
}
