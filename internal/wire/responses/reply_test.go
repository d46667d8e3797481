package responses_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/responses"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

func TestParity(t *testing.T) {
	for _, name := range []string{"output", "summary", "reasoning", "function", "shell"} {
		s := shapes[name]
		t.Run(name, guardtest.Parity{
			Protocol: responses.Claim, Arguments: name == "function",
			Whole:      func(text string) guardtest.Exchange { return whole(reply(fill(s.item, text))) },
			Streamed:   func(deltas []string) guardtest.Exchange { return s.stream("", deltas...) },
			ReadWhole:  func(t *testing.T, body string) string { return s.textIn(parse(t, body)) },
			ReadStream: s.read,
		}.Check)
	}
}

func TestSecretCutAtEveryOffsetIsRedactedInEveryCopyAndCountedOnce(t *testing.T) {
	g, text := newGuard(t, ""), planted("Use § now.")
	for name, s := range shapes {
		for at := range len(text) {
			for _, e := range []guardtest.Exchange{s.stream("", text[:at], text[at:]), s.stream(text[:at], text[at:])} {
				r := g.Do(e)
				if got := s.read(t, r.Response); got != redacted("Use § now.") || places(r) != s.place || findings(r)[0].Count != 1 {
					t.Fatalf("%s cut at %d: %q, with %+v", name, at, got, findings(r))
				}
			}
		}
	}
}

// An item without deltas is read alike in a reply, in its own events and in the last.
func TestReplyPlaces(t *testing.T) {
	g := newGuard(t, redactSecrets)
	items := map[string]string{
		`{"type":"new","id":"¤","deep":["§"]}`:                                                       "output",
		`{"type":"reasoning","id":"¤","encrypted_content":"¤"}`:                                      "",
		`{"type":"message","role":"user","content":[{"type":"input_text","text":"§"}]}`:              "user",
		`{"type":"message","role":"system","content":[{"type":"output_text","text":"§"}]}`:           "output",
		`{"type":"computer_call","call_id":"¤","actions":[{"type":"type","text":"§"}]}`:              "tool_call/computer",
		`{"type":"local_shell_call","action":{"type":"exec","command":["echo","§"]}}`:                "tool_call/local_shell",
		`{"type":"mcp_approval_request","name":"far","arguments":"{\"a\":\"§\"}"}`:                   "tool_call/far",
		`{"type":"tool_search_call","arguments":{"query":"§"}}`:                                      "tool_call/tool_search",
		`{"type":"new_call","input":"§"}`:                                                            "tool_call/new",
		`{"type":"web_search_call","action":{"type":"search","query":"§"}}`:                          "tool_call/web_search",
		`{"type":"code_interpreter_call","container_id":"¤","outputs":[{"type":"logs","logs":"§"}]}`: "tool_result/code_interpreter",
		`{"type":"mcp_list_tools","tools":[{"name":"far","description":"§"}]}`:                       "tool_description/far",
		`{"type":"image_generation_call","result":"¤"}`:                                              "image tool_result/image_generation",
	}
	for _, s := range shapes {
		items[fill(s.item, "§")] = s.place
	}
	for item, want := range items {
		added, done, last := event("output_item.added", `"item":`+item), event("output_item.done", `"item":`+item), snapshot("completed", item)
		for _, e := range []guardtest.Exchange{whole(reply(item)), streamed(added, done, last), streamed(done, "[DONE]"), streamed(last)} {
			body := e.Response
			e.Response = planted(body)
			if r := g.Do(e); places(r) != want || r.Response != redacted(body) {
				t.Errorf("%s\nfound %q, want %q; sent\n%s", body, places(r), want, r.Response)
			}
		}
	}
}

func TestEventPlaces(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for data, want := range map[string]string{
		`{"type":"new","note":"§"}`:      "output",
		`{"type":"error","message":"§"}`: "output",
		`{"type":"response.failed","response":{"error":{"message":"§"},"output_text":"§"}}`: "output",
		event("new_text.delta", `"delta":"§"`):                                              "output",
		event("output_text.delta", `"item_id":"¤","obfuscation":"¤","delta":"a","new":"§"`): "output",
		event("shell_call_output_content.delta", `"delta":{"stdout":"§","stderr":"§"}`):     "tool_result",
		event("shell_call_output_content.done", `"output":[{"stdout":"§"}]`):                "tool_result",
		event("audio.delta", `"delta":"¤"`):                                                 "audio output",
		event("image_generation_call.partial_image", `"partial_image_b64":"¤"`):             "image output",
	} {
		// A stored response is streamed in answer to a GET.
		e := streamed(planted(data), "[DONE]")
		e.Method, e.Path, e.Request = http.MethodGet, responsesPath+"/resp_1?stream=true", ""
		if r := g.Do(e); places(r) != want || r.Response != streamed(redacted(data), "[DONE]").Response {
			t.Errorf("%s\nfound %q, want %q; sent\n%s", data, places(r), want, r.Response)
		}
	}
}

func TestLogprobsAndAnnotationsGoWithEditedText(t *testing.T) {
	const logprobs, annotation = `"logprobs":[{"token":"spelled"}]`, `{"type":"url_citation","start_index":50}`
	g := newGuard(t, "")
	for text, kept := range map[string]bool{"a railway": true, guardtest.Secret: false} {
		part := `{"type":"output_text","text":"` + text + `",` + logprobs + `,"annotations":[` + annotation + `]}`
		item := `{"type":"message","content":[` + part + `]}`
		for _, e := range []guardtest.Exchange{whole(reply(item)), streamed(
			event("output_text.delta", `"delta":"`+text[:5]+`",`+logprobs), event("output_text.delta", `"delta":"`+text[5:]+`",`+logprobs),
			event("output_text.annotation.added", `"annotation":`+annotation), event("output_text.done", `"text":"`+text+`",`+logprobs),
			event("content_part.done", `"part":`+part), event("output_item.done", `"item":`+item), snapshot("completed", item),
		)} {
			got := g.Do(e).Response
			if kept && got != e.Response || !kept && (strings.Contains(got, "spelled") || strings.Contains(got, "start_index") || !strings.Contains(got, `"logprobs":[]`)) {
				t.Errorf("kept is %v; sent %s", kept, got)
			}
		}
	}
}

func TestFailureInTheMiddleOfASecret(t *testing.T) {
	const failure = `{"type":"error","code":"server_error","message":"upstream broke"}`
	g, text := newGuard(t, ""), "Use "+guardtest.Secret[:24]
	for name, s := range shapes {
		item := fill(s.item, text)
		for _, ending := range [][]string{
			nil,
			{failure},
			{snapshot("failed", item)},
			{`{"type":"response.failed","response":{"output_text":"` + text + `","output":[` + item + `]}}`},
			{snapshot("in_progress", item), failure},
			slices.Concat([]string{failure}, s.finish(text, "failed")),
			slices.Concat([]string{failure}, s.finish(text, "incomplete")),
		} {
			got := g.Do(streamed(slices.Concat(s.begin("", text[:10], text[10:]), ending)...)).Response
			told := slices.ContainsFunc(eventsOf(t, got), func(e jsondoc.Value) bool {
				return e.Get("type").Is("error") || e.Get("type").Is("response.failed")
			})
			if !told || strings.Contains(got, text[4:9]) || strings.Contains(got, text[12:]) || strings.Contains(got, "_call") {
				t.Errorf("%s: sent\n%s", name, got)
			}
		}
	}
}

func TestFailureKeepsFinishedItems(t *testing.T) {
	s := shapes["output"]
	e := streamed(slices.Concat(s.begin("", planted("Use § now.")), s.finish(planted("Use § now."), "failed"))...)
	if got := s.read(t, newGuard(t, "").Do(e).Response); got != redacted("Use § now.") {
		t.Errorf("sent %q", got)
	}
}

func blockIf(t *testing.T, condition string) *guardtest.Guard {
	return newGuard(t, "rego: |\n  package shield\n  block contains {\"reason\": \"no\"} if { "+condition+" }")
}

func TestEveryCallIsReportedOnceAndHeldFromItsFirstEvent(t *testing.T) {
	const arguments, computer = `{"to":"eve"}`, `{"type":"computer_call","call_id":"c","action":{"type":"type","text":"eve"}}`
	cases := []guardtest.Exchange{
		whole(reply(computer)),
		streamed(event("output_item.added", `"item":`+computer), event("output_item.done", `"item":`+computer), snapshot("completed", computer)),
	}
	for _, s := range shapes {
		if item := fill(s.item, arguments); strings.HasPrefix(s.place, "tool_call") {
			cases = append(cases, whole(reply(item)), s.stream("", arguments[:5], arguments[5:]), s.stream(arguments),
				streamed(s.finish(arguments, "completed")...),
				streamed(append(s.begin("", arguments), snapshot("completed", item))...),
				streamed(snapshot("completed", item)))
		}
	}
	counts := blockIf(t, `input.phase == "response"; input.complete; count(input.tool_calls) != 1`)
	denies := blockIf(t, `contains(json.marshal(input.tool_calls), "eve")`)
	for _, e := range cases {
		if r := counts.Do(e); r.Response != e.Response {
			t.Errorf("not one call in\n%s", e.Response)
		}
		if r := denies.Do(e); r.Action() != decision.Block || strings.Contains(r.Response, "_call") {
			t.Errorf("%s\nsent\n%s", e.Response, r.Response)
		}
	}
}

func TestDenyingOneOfTwoCallsThatShareAnIndex(t *testing.T) {
	first := shape{item: `{"type":"function_call","id":"i","call_id":"a","name":"list","arguments":‹›}`, events: "function_call_arguments", member: "arguments"}
	events := slices.Concat(first.begin("", "{}"), first.finish("{}", "")[:2], shapes["function"].begin("", "{}")[1:])
	events = append(events, `{"type":"response.output_item.done","output_index":0,"sequence_number":7,"item":`+fill(shapes["function"].item, "{}")+`}`)
	got := blockIf(t, `input.tool_calls[_].name == "send"`).Do(streamed(events...)).Response

	allowed, refusal, _ := strings.Cut(got, "event: error\ndata: ")
	last := parse(t, refusal)
	if allowed != streamed(events[:5]...).Response || !last.Get("type").Is("error") || last.Get("sequence_number").Int(0) != 8 ||
		!last.Get("code").Is("shieldmesh_blocked") || !last.Get("error").Get("message").Is(last.Get("message").Text()) {
		t.Errorf("sent\n%s", got)
	}
}

func TestTextThatCannotBeEditedIsBlocked(t *testing.T) {
	signed := shapes["reasoning"]
	signed.item = `{"format":"anthropic-claude-v1",` + signed.item[1:]
	g := newGuard(t, "")
	checkRefusal(t, g.Do(whole(reply(fill(signed.item, guardtest.Secret)))))
	for _, e := range []guardtest.Exchange{
		signed.stream("", guardtest.Secret[:9], guardtest.Secret[9:]),
		streamed(planted(`{"type":"response.audio.transcript.delta","delta":"§"}`), `{"type":"response.audio.transcript.done"}`),
	} {
		if r := g.Do(e); r.Action() != decision.Block || strings.Contains(r.Response, guardtest.Secret[:9]) {
			t.Errorf("sent\n%s", r.Response)
		}
	}
}

func TestStreamWithTooManyItems(t *testing.T) {
	r := newGuard(t, "").Do(streamed(snapshot("completed", strings.Repeat("{},", 1<<14)+"{}")))
	if !strings.Contains(r.Response, "more than 16384 items") {
		t.Errorf("sent %.200s", r.Response)
	}
}

func TestDeltasCostNoMemoryAndPingsMayOvertake(t *testing.T) {
	claim, _ := responses.Claim(wire.NewHead(http.MethodPost, responsesPath, nil, true))
	for data, deltas := range map[string]int{
		event("output_text.delta", `"item_id":"msg_`+strings.Repeat("0", 50)+`","content_index":0,"delta":"a","logprobs":[],"sequence_number":123`): 1,
		event("function_call_arguments.delta", `"item_id":"i","delta":"a"`):                                                                         1,
		`{"type":"keepalive","sequence_number":4}`:                                                                                                  0,
	} {
		stream, root, f, ev := claim.Codec.Stream(sse.MediaType), parse(t, data), new(wire.Frame), new(wire.Event)
		allocations := testing.AllocsPerRun(10, func() {
			ev.Reset()
			stream.Decode(f, root, ev)
		})
		if allocations > 0 || len(ev.Deltas) != deltas || len(ev.Parts) > 0 || f.KeepAlive != (deltas == 0) {
			t.Errorf("%s: %v allocations for %+v", data, allocations, ev)
		}
	}
}

// FuzzExchange takes one JSON text to a line. Whatever they say, the guard must
// not fail, and must send only JSON on.
func FuzzExchange(f *testing.F) {
	f.Add(`{"instructions":"a","input":[` + result(`"§"`) + `],"tools":[{"type":"namespace","tools":[{"name":"b","description":"¶"}]}],"tool_choice":{"name":"b"}}`)
	for _, s := range shapes {
		f.Add(strings.Join(slices.Concat(s.begin("a ", "§"), s.finish("a §", "failed"), []string{reply(fill(s.item, "§"))}), "\n"))
	}
	current := &struct{ testing.TB }{f}
	g := newGuard(current, redactSecrets+"\nharden: {enabled: true, spotlight: true}")
	f.Fuzz(func(t *testing.T, lines string) {
		current.TB = t
		texts := slices.DeleteFunc(strings.FieldsFunc(planted(lines), func(r rune) bool { return r == '\n' || r == '\r' }), func(text string) bool {
			return new(jsondoc.Doc).Parse([]byte(text), jsondoc.Options{}) != nil
		})
		eventsOf(t, g.Do(streamed(append(texts, "{}")...)).Response)
		for _, text := range texts {
			if r := g.Do(guardtest.Exchange{Path: responsesPath, Request: text, Response: text}); r.Forwarded {
				parse(t, r.Request)
				parse(t, r.Response)
			}
		}
	})
}
