package anthropic_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/anthropic"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

const (
	emptyText  = `{"type":"text","text":""}`
	emptyCall  = `{"type":"tool_use","id":"t1","name":"send","input":{}}`
	opening    = `{"type":"message_start","message":{"id":"m","content":[]}}`
	closing    = `{"type":"message_stop"}`
	overloaded = `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`
)

var question = request(`"system":` + jsondoc.Quote(guardtest.SystemPrompt) + `,"messages":[{"role":"user","content":"hello"}]`)

func parse(tb testing.TB, text string) jsondoc.Value {
	tb.Helper()
	doc, err := jsondoc.Parse([]byte(text), jsondoc.Options{})
	if err != nil {
		tb.Fatalf("%v in %q", err, text)
	}
	return doc.Root()
}

func reply(blocks string) string { return `{"type":"message","id":"m","content":[` + blocks + `]}` }

func start(index int, block string) string {
	return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block)
}

func delta(index int, kind, field, text string) string {
	return fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"type":%q,%q:%s}}`, index, kind, field, jsondoc.Quote(text))
}

func stop(index int) string { return fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index) }

func whole(body string) guardtest.Exchange {
	return guardtest.Exchange{Path: messagesPath, Request: question, Response: body}
}

// streamed names each event after the type that its data starts with.
func streamed(events ...string) guardtest.Exchange {
	e := whole("")
	e.ContentType = sse.MediaType
	for _, data := range events {
		e.Response += "event: " + strings.Split(data, `"`)[3] + "\ndata: " + data + "\n\n"
	}
	return e
}

func dataOf(tb testing.TB, body string) []jsondoc.Value {
	tb.Helper()
	var events []jsondoc.Value
	for line := range strings.SplitSeq(body, "\n") {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			events = append(events, parse(tb, data))
		}
	}
	return events
}

func joined(t *testing.T, body string) string {
	t.Helper()
	var text strings.Builder
	for _, event := range dataOf(t, body) {
		text.Write(event.Get("content_block", "delta").Get("text", "partial_json", "thinking", "content").Bytes())
	}
	return text.String()
}

func TestParity(t *testing.T) {
	for name, c := range map[string]struct{ block, field, deltaKind, deltaField string }{
		"output":     {emptyText, "text", "text_delta", "text"},
		"compaction": {`{"type":"compaction","content":""}`, "content", "compaction_delta", "content"},
		"arguments":  {emptyCall, "input", "input_json_delta", "partial_json"},
	} {
		isCall := c.field == "input"
		t.Run(name, guardtest.Parity{
			Protocol: anthropic.Claim, Arguments: isCall,
			Whole: func(text string) guardtest.Exchange {
				if !isCall {
					text = jsondoc.Quote(text)
				}
				return whole(reply(c.block[:len(c.block)-len(`""}`)] + text + "}"))
			},
			Streamed: func(deltas []string) guardtest.Exchange {
				events := []string{opening, start(0, c.block)}
				for _, text := range deltas {
					events = append(events, delta(0, c.deltaKind, c.deltaField, text), `{"type":"ping"}`)
				}
				return streamed(append(events, stop(0), closing)...)
			},
			ReadWhole: func(t *testing.T, body string) string {
				value := slices.Collect(parse(t, body).Get("content").Each())[0].Get(c.field)
				if isCall {
					return string(value.Raw())
				}
				return value.Text()
			},
			ReadStream: joined,
		}.Check)
	}
}

func TestParityAcrossTextBlocks(t *testing.T) {
	block := func(text string) string {
		return `{"type":"text","text":` + jsondoc.Quote(text) + `,"citations":[{"type":"char_location","cited_text":"rail"}]}`
	}
	guardtest.Parity{
		Protocol: anthropic.Claim,
		Whole: func(text string) guardtest.Exchange {
			var blocks []string
			for piece := range slices.Chunk([]rune(text), 7) {
				blocks = append(blocks, block(string(piece)))
			}
			return whole(reply(strings.Join(blocks, ",")))
		},
		Streamed: func(deltas []string) guardtest.Exchange {
			events := []string{opening}
			for i, text := range deltas {
				events = append(events, start(i, block("")), delta(i, "text_delta", "text", text), stop(i))
			}
			return streamed(append(events, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`)...)
		},
		ReadWhole: func(t *testing.T, body string) (text string) {
			for block := range parse(t, body).Get("content").Each() {
				text += block.Get("text").Text()
			}
			return text
		},
		ReadStream: joined,
	}.Check(t)
}

// A block is read alike in a reply, in its own start event and in the message's.
func TestReplyPlaces(t *testing.T) {
	const opaque = `"` + guardtest.Secret + `"`
	g := newGuard(t, redactSecrets)
	for block, want := range map[string]string{
		`{"type":"text","text":"§"}`:  "secret@output",
		`{"type":"new","deep":["§"]}`: "secret@output",
		`{"type":"text","text":"a","citations":[{"type":"web_search_result_location","cited_text":"§","encrypted_index":` + opaque + `}]}`: "secret@output",
		`{"type":"tool_use","id":` + opaque + `,"name":"send","input":{"§":"§"}}`:                                                          "secret@tool_call/send",
		`{"type":"server_tool_use","id":"s","name":"web_search","input":{"query":"§"}}`:                                                    "secret@tool_call/web_search",
		`{"type":"mcp_tool_result","tool_use_id":"s","content":[{"type":"text","text":"§"}]}`:                                              "secret@tool_result",
		`{"type":"compaction","content":"§"}`:                                                                                              "secret@reasoning",
		`{"type":"thinking","thinking":"hm","signature":` + opaque + `}`:                                                                   "",
		`{"type":"redacted_thinking","data":` + opaque + `}`:                                                                               "",
	} {
		for _, e := range []guardtest.Exchange{
			whole(reply(block)),
			streamed(opening, start(0, block), stop(0), closing),
			streamed(`{"type":"message_start","message":`+reply(block)+`}`, closing),
		} {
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
	for _, event := range []string{
		`{"type":"new_event","note":"§"}`,
		`{"type":"ping","note":"§"}`,
		`{"type":"error","error":{"message":"§"}}`,
		`{"type":"message_delta","delta":{"stop_details":{"explanation":"§","fallback_credit_token":"` + guardtest.Secret + `"}}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"new_delta","note":"§"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"citations_delta","citation":{"cited_text":"§"}}}`,
		delta(0, "signature_delta", "signature", guardtest.Secret),
	} {
		if r := g.Do(streamed(opening, planted(event), closing)); r.Response != streamed(opening, redacted(event), closing).Response {
			t.Errorf("%s: sent\n%s", event, r.Response)
		}
	}
}

func TestSecretCutAtEveryOffset(t *testing.T) {
	g, text := newGuard(t, ""), planted("Use § now.")
	for at := range len(text) {
		first := `{"type":"text","text":` + jsondoc.Quote(text[:at]) + `}`
		r := g.Do(streamed(opening, start(0, first), delta(0, "text_delta", "text", text[at:]), stop(0), closing))
		if got := joined(t, r.Response); got != redacted("Use § now.") {
			t.Errorf("cut at %d: %q", at, got)
		}
	}
}

func checkStreamError(t *testing.T, body, kind string) {
	t.Helper()
	events := dataOf(t, body)
	if last := events[len(events)-1]; !last.Get("error").Get("type").Is(kind) || !strings.HasSuffix(body, "event: error\ndata: "+string(last.Raw())+"\n\n") {
		t.Errorf("the stream does not end with an %s:\n%s", kind, body)
	}
}

func TestSignedThinkingIsBlockedOrPassed(t *testing.T) {
	stream := streamed(opening, start(0, `{"type":"thinking","thinking":"","signature":""}`),
		delta(0, "thinking_delta", "thinking", guardtest.Secret[:9]), delta(0, "thinking_delta", "thinking", guardtest.Secret[9:]),
		delta(0, "signature_delta", "signature", "c2ln"), stop(0), closing)
	plain := whole(planted(reply(`{"type":"thinking","thinking":"§","signature":"c2ln"}`)))

	g := newGuard(t, "")
	checkRefusal(t, g.Do(plain))
	r := g.Do(stream)
	checkStreamError(t, r.Response, "invalid_request_error")
	if got := joined(t, r.Response); got != "" {
		t.Errorf("%q was sent before the block", got)
	}
	g = newGuard(t, "redaction: {fallback: Warn}")
	for _, e := range []guardtest.Exchange{stream, plain} {
		if r := g.Do(e); r.Response != e.Response || r.Action() != decision.Warn {
			t.Errorf("%s: sent %s", r.Action(), r.Response)
		}
	}
}

func TestFailureInTheMiddleOfASecret(t *testing.T) {
	half := guardtest.Secret[:24]
	g := newGuard(t, "")
	for name, events := range map[string][]string{
		"text": {opening, start(0, emptyText), delta(0, "text_delta", "text", "Use "+half)},
		"call": {opening, start(0, emptyCall), delta(0, "input_json_delta", "partial_json", `{"key":"`+half)},
	} {
		for kind, ending := range map[string][]string{"overloaded_error": {overloaded}, "api_error": nil} {
			r := g.Do(streamed(slices.Concat(events, ending)...))
			checkStreamError(t, r.Response, kind)
			if strings.Contains(r.Response, half[:6]) || strings.Contains(r.Response, "tool_use") {
				t.Errorf("%s, %s: sent\n%s", name, kind, r.Response)
			}
		}
	}
}

func TestCallsAreHeldAndDecidedOnce(t *testing.T) {
	rego := func(condition string) string {
		return "rego: |\n  package shield\n  block contains {\"reason\": \"no\"} if { " + condition + " }"
	}
	stream := streamed(opening,
		start(0, `{"type":"tool_use","id":"a","name":"list","input":{}}`), delta(0, "input_json_delta", "partial_json", ""), stop(0),
		start(1, emptyCall), delta(1, "input_json_delta", "partial_json", `{"to":`), delta(1, "input_json_delta", "partial_json", `"eve"}`), stop(1),
		closing)
	plain := whole(reply(`{"type":"tool_use","id":"a","name":"list","input":{}},{"type":"tool_use","id":"t1","name":"send","input":{"to":"eve"}}`))

	g := newGuard(t, rego(`input.phase == "response"; input.complete; [[c.name, c.arguments] | some c in input.tool_calls] != [["list", {}], ["send", {"to": "eve"}]]`))
	for _, e := range []guardtest.Exchange{stream, plain} {
		if r := g.Do(e); r.Response != e.Response {
			t.Errorf("Rego saw other calls in %s", e.Response)
		}
	}
	for condition, listSent := range map[string]bool{`input.tool_calls[_].arguments.to == "eve"`: true, `count(input.tool_calls) > 0`: false} {
		g = newGuard(t, rego(condition))
		checkRefusal(t, g.Do(plain))
		r := g.Do(stream)
		checkStreamError(t, r.Response, "invalid_request_error")
		if strings.Contains(r.Response, "send") || strings.Contains(r.Response, "list") != listSent {
			t.Errorf("%s: sent\n%s", condition, r.Response)
		}
	}
}

func TestCitationsGoWithAnEditedDocument(t *testing.T) {
	const citation = `{"type":"char_location","cited_text":"rail","start_char_index":50}`
	const event = `{"type":"content_block_delta","index":0,"delta":{"type":"citations_delta","citation":` + citation + `}}`
	g := newGuard(t, redactSecrets)
	for text, kept := range map[string]bool{"a railway": true, "§ railway": false} {
		for _, e := range []guardtest.Exchange{
			whole(reply(`{"type":"text","text":"Yes.","citations":[` + citation + `]}`)),
			streamed(opening, start(0, emptyText), event, delta(0, "text_delta", "text", "Yes."), stop(0), closing),
		} {
			e.Request = planted(turns(user(`{"type":"document","source":{"type":"text","data":"` + text + `"}}`)))
			if r := g.Do(e); strings.Contains(r.Response, citation) != kept || !strings.Contains(r.Response, "Yes.") {
				t.Errorf("document %q: sent %s", text, r.Response)
			}
		}
	}
}

func TestDecodeNeedsNoNameAndNoMemory(t *testing.T) {
	stream := anthropic.NewCodec().Stream(sse.MediaType)
	var f wire.Frame
	var ev wire.Event
	root := parse(t, delta(3, "text_delta", "text", "hello"))
	allocations := testing.AllocsPerRun(10, func() {
		ev.Reset()
		stream.Decode(&f, root, &ev)
	})
	if len(ev.Deltas) != 1 || ev.Deltas[0].Channel.Group != 3 || len(ev.Parts) > 0 || f.KeepAlive || allocations > 0 {
		t.Errorf("%v allocations for %+v", allocations, ev)
	}
	ev.Reset()
	if stream.Decode(&f, parse(t, `{"type":"ping"}`), &ev); !f.KeepAlive {
		t.Error("a ping is not a keep-alive")
	}
}

// FuzzExchange reads each line as a request, a reply and an event. The guard must
// not fail, and what was JSON must stay JSON.
func FuzzExchange(f *testing.F) {
	f.Add(request(`"system":"a","tools":[{"name":"bad","description":"¶"}],"messages":[` + result(`[{"type":"tool_reference","tool_name":"bad"},"§"]`) + `]`))
	f.Add(reply(serverResult(`{"type":"web_fetch_result","content":{"type":"document","source":{"type":"text","data":"§"}}}`)))
	f.Add(strings.Join([]string{opening, start(0, emptyCall), delta(0, "input_json_delta", "partial_json", `{"a":"§"}`), stop(0), overloaded}, "\n"))
	current := &struct{ testing.TB }{f}
	g := newGuard(current, redactSecrets+"\nharden: {enabled: true, spotlight: true}")
	f.Fuzz(func(t *testing.T, input string) {
		current.TB = t
		stream := streamed()
		for line := range strings.SplitSeq(planted(input), "\n") {
			if _, err := jsondoc.Parse([]byte(line), jsondoc.Options{}); err != nil || strings.Contains(line, "\r") {
				continue
			}
			stream.Response += "data: " + line + "\n\n"
			parse(t, g.Do(whole(line)).Response)
			if r := g.Do(guardtest.Exchange{Path: messagesPath, Request: line}); r.Forwarded {
				parse(t, r.Request)
			}
		}
		dataOf(t, g.Do(stream).Response)
	})
}
