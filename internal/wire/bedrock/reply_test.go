package bedrock_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire/bedrock"
)

const (
	prompted  = `{"system":[{"text":"` + guardtest.SystemPrompt + `"}],"messages":[]}`
	invoked   = `{"anthropic_version":"v","system":"` + guardtest.SystemPrompt + `","messages":[]}`
	blockStop = `contentBlockStop {}`
	stop      = `messageStop {"stopReason":"end_turn"}`
	throttled = `!throttlingException {"message":"slow down"}`
	startText = `chunk {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`
)

func reply(blocks, members string) string {
	return `{"output":{"message":` + message("assistant", blocks) + `}` + members + `}`
}

func whole(body string) guardtest.Exchange {
	return guardtest.Exchange{Path: qwen + "/converse", Request: prompted, Response: planted(body)}
}

func delta(members string) string { return `contentBlockDelta {"delta":{` + members + `},"p":"abc"}` }

func startCall(name string) string {
	return `contentBlockStart {"start":{"toolUse":{"toolUseId":"t1","name":"` + name + `"}}}`
}

func input(piece string) string { return delta(`"toolUse":{"input":` + jsondoc.Quote(piece) + `}`) }

func inBlock1(event string) string { return strings.Replace(event, `{`, `{"contentBlockIndex":1,`, 1) }

func textChunk(piece string) string {
	return `chunk {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":` + jsondoc.Quote(piece) + `}}`
}

// stream returns an exchange, sent a byte at a time, with events as in [encode].
func stream(events ...string) guardtest.Exchange {
	e := guardtest.Exchange{Path: qwen + "/converse-stream", Request: prompted, ContentType: eventStreamType, Split: func() int { return 1 }}
	if strings.HasPrefix(events[0], "chunk") {
		e.Path, e.Request = claude+"/invoke-with-response-stream", invoked
	}
	for _, event := range events {
		e.Response += encode(planted(event))
	}
	return e
}

func TestReplyText(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, c := range []struct {
		blocks, place string
		events        []string
	}{
		{`{"text":"a § b"}`, "output", []string{delta(`"text":"a «"`), delta(`"text":"» b"`)}},
		{
			`{"text":"«"},{"reasoningContent":{"reasoningText":{"text":"Hm"}}},{"citationsContent":{"content":[{"text":"»"}]}}`, "output",
			[]string{delta(`"text":"«"`), blockStop, delta(`"reasoningContent":{"text":"Hm"}`), blockStop, inBlock1(delta(`"text":"»"`))},
		},
		{
			`{"reasoningContent":{"reasoningText":{"text":"§"}}}`, "reasoning",
			[]string{delta(`"reasoningContent":{"text":"«"}`), delta(`"reasoningContent":{"text":"»"}`)},
		},
		{`{"toolUse":{"name":"f","input":{"§":"§"}}}`, "tool_call/f", []string{startCall("f"), input(`{"k":"«`), input(`»"}`)}},
		{
			`{"toolUse":{"toolUseId":"t1","name":"f"}},{"toolResult":{"toolUseId":"t1","content":[{"json":["§"]}]}}`, "tool_result/f",
			[]string{startCall("f"), blockStop, `contentBlockStart {"start":{"toolResult":{"toolUseId":"t1"}}}`, delta(`"toolResult":[{"json":["§"]}]`)},
		},
		{`{"novel":["§"]}`, "output", []string{delta(`"novel":"§"`), `novelEvent {"a":["§"]}`, `metadata {"novel":"§"}`}},
	} {
		body := reply(c.blocks, "")
		if r := g.Do(whole(body)); r.Response != redacted(body) || place(r) != c.place {
			t.Errorf("%s\nbecame %s\nat %q, want %q", body, r.Response, place(r), c.place)
		}
		events := slices.Concat(c.events, []string{blockStop, stop})
		r := g.Do(stream(events...))
		if got := decode(t, r.Response); got != redacted(strings.Join(events, "\n")) || place(r) != c.place {
			t.Errorf("%s\nbecame %s\nat %q, want %q", events, got, place(r), c.place)
		}
	}
}

func TestOpaqueDeltas(t *testing.T) {
	e := stream(delta(`"reasoningContent":{"signature":"§"}`), delta(`"reasoningContent":{"redactedContent":"§"}`),
		delta(`"image":{"source":{"bytes":"§"}}`), stop)
	if r := newGuard(t, "").Do(e); r.Response != e.Response || place(r) != "image@output" {
		t.Errorf("got %s with %q", decode(t, r.Response), place(r))
	}
}

func TestSignedReasoningBlocks(t *testing.T) {
	exchanges := []guardtest.Exchange{whole(reply(`{"reasoningContent":{"reasoningText":{"text":"§","signature":"c2ln"}}}`, ""))}
	for _, model := range []string{claude, "/model/arn%3Aaws%3Abedrock%3A%3A1%3Aapplication-inference-profile%2Fa1"} {
		e := stream(delta(`"reasoningContent":{"text":"«"}`), delta(`"reasoningContent":{"text":"»"}`), blockStop, stop)
		e.Path = model + "/converse-stream"
		exchanges = append(exchanges, e)
	}
	for _, e := range exchanges {
		if r := newGuard(t, "").Do(e); r.Action() != decision.Block || strings.Contains(r.Response, planted("«")) {
			t.Errorf("%s: got %q", e.Path, r.Response)
		}
	}
}

func TestTraceGoesWithAnEdit(t *testing.T) {
	const trace = `"trace":{"guardrail":{"modelOutput":["§"],"outputAssessments":{"g":[{"match":"»"}]}}}`
	g := newGuard(t, "")
	if r := g.Do(whole(reply(`{"text":"§"}`, ","+trace))); r.Response != reply(`{"text":"[REDACTED]"}`, `,"trace":{"guardrail":{}}`) {
		t.Errorf("got %s", r.Response)
	}
	r := g.Do(stream(delta(`"text":"§"`), stop, `metadata {`+trace+`}`))
	if got := decode(t, r.Response); !strings.HasSuffix(got, `metadata {"trace":{"guardrail":{}}}`) {
		t.Errorf("got %s", got)
	}
}

func TestCitationsGoWithTheirDocument(t *testing.T) {
	const citation = `{"location":{"documentChar":{"start":50,"end":54}},"sourceContent":[{"text":"Fine"}]}`
	g := newGuard(t, redactSecrets)
	for document, kept := range map[string]bool{"Fine": true, "§ Fine": false} {
		for _, e := range []guardtest.Exchange{
			whole(reply(`{"citationsContent":{"content":[{"text":"Yes"}],"citations":[`+citation+`]}}`, "")),
			stream(delta(`"citation":`+citation), delta(`"text":"Yes"`), stop),
		} {
			e.Request = planted(asked(`{"document":{"name":"d","source":{"text":"` + document + `"}}}`))
			if body := g.Do(e).Response; strings.Contains(body, citation) != kept || !strings.Contains(body, "Yes") {
				t.Errorf("%s: got %q", document, body)
			}
		}
	}
}

func TestParallelCalls(t *testing.T) {
	g := newGuard(t, `rego: |
  package shield
  block contains {"reason": "no"} if input.tool_calls[_].arguments.to == "all"
  block contains {"reason": "miscounted"} if { input.complete; input.phase == "response"; count(input.tool_calls) != 2 }`)
	calls := func(to string) guardtest.Exchange {
		return stream(startCall("look"), blockStop, inBlock1(startCall("mail")), inBlock1(input(`{"to":"`)), inBlock1(input(to+`"}`)),
			`contentBlockStop {"contentBlockIndex":1}`, stop)
	}
	if e := calls("one"); g.Do(e).Response != e.Response {
		t.Error("allowed calls were changed")
	}
	want := startCall("look") + "\n" + blockStop + "\n" + `!validationException {"message":"Blocked by ShieldMesh: no`
	if got := decode(t, g.Do(calls("all")).Response); !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestFailureInsideASecret(t *testing.T) {
	open := delta(`"text":"Key: «"`)
	corrupt, torn := stream(open, delta(`"text":"»"`), stop), stream(open, stop)
	corrupt.Response, torn.Response = strings.Replace(corrupt.Response, planted("»"), planted("«"), 1), torn.Response[:len(torn.Response)-1]
	g := newGuard(t, "")
	for _, c := range []struct {
		exchange guardtest.Exchange
		want     string
	}{
		{stream(open, throttled), throttled},
		{stream(startCall("f"), input(`{"k":"«`), throttled), throttled},
		{stream(startText, textChunk("Key: «"), throttled), throttled},
		{stream(open), "!serviceUnavailableException"},
		{stream(startText, textChunk("Key: «")), "!serviceUnavailableException"},
		{corrupt, "wrong checksum"},
		{torn, "ends within a frame"},
	} {
		if got := decode(t, g.Do(c.exchange).Response); strings.Contains(got, planted("«")) || !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestParity(t *testing.T) {
	for name, c := range map[string]struct {
		// In block and event, $ stands for the text as a JSON string.
		block, event, wholePath, streamPath string
	}{
		"output": {`{"text":$}`, delta(`"text":$`), "text", "delta.text"},
		"reasoning": {
			`{"reasoningContent":{"reasoningText":{"text":$}}}`, delta(`"reasoningContent":{"text":$}`),
			"reasoningContent.reasoningText.text", "delta.reasoningContent.text",
		},
	} {
		t.Run(name, guardtest.Parity{
			Protocol: bedrock.Claim,
			Whole:    func(text string) guardtest.Exchange { return whole(reply(fill(c.block, text)[0], "")) },
			Streamed: func(deltas []string) guardtest.Exchange {
				return stream(append(fill(c.event, deltas...), blockStop, stop)...)
			},
			ReadWhole: func(t *testing.T, body string) string {
				return guardtest.Gather(t, body, "output.message.content."+c.wholePath)
			},
			ReadStream: gatherEvents(c.streamPath),
		}.Check)
	}

	before, after, _ := strings.Cut(reply(`{"toolUse":{"name":"f","input":$}}`, ""), "$")
	t.Run("arguments", guardtest.Parity{
		Protocol: bedrock.Claim, Arguments: true, ReadStream: gatherEvents("delta.toolUse.input"),
		Whole:     func(text string) guardtest.Exchange { return whole(before + text + after) },
		ReadWhole: func(_ *testing.T, body string) string { return body[len(before) : len(body)-len(after)] },
		Streamed: func(deltas []string) guardtest.Exchange {
			return stream(slices.Concat([]string{startCall("f")}, fill(delta(`"toolUse":{"input":$}`), deltas...), []string{blockStop, stop})...)
		},
	}.Check)

	t.Run("invoke", guardtest.Parity{
		Protocol: bedrock.Claim, ReadStream: gatherEvents("delta.text"),
		Whole: func(text string) guardtest.Exchange {
			return guardtest.Exchange{Path: claude + "/invoke", Request: invoked, Response: fill(`{"content":[{"type":"text","text":$}]}`, text)[0]}
		},
		ReadWhole: func(t *testing.T, body string) string { return guardtest.Gather(t, body, "content.text") },
		Streamed: func(deltas []string) guardtest.Exchange {
			events := []string{startText}
			for _, piece := range deltas {
				events = append(events, textChunk(piece))
			}
			return stream(append(events, `chunk {"type":"message_stop"}`)...)
		},
	}.Check)
}

func fill(template string, texts ...string) []string {
	var filled []string
	for _, text := range texts {
		filled = append(filled, strings.Replace(template, "$", jsondoc.Quote(text), 1))
	}
	return filled
}

func gatherEvents(path string) func(*testing.T, string) string {
	return func(t *testing.T, body string) string {
		var text strings.Builder
		for event := range strings.Lines(decode(t, body)) {
			_, payload, _ := strings.Cut(event, " ")
			text.WriteString(guardtest.Gather(t, payload, path))
		}
		return text.String()
	}
}
