package gemini_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire/gemini"
)

const (
	streamPath = modelPath + ":streamGenerateContent"
	partsPath  = "candidates.content.parts."
	prompted   = `{"systemInstruction":{"parts":[{"text":"` + guardtest.SystemPrompt + `"}]},"contents":[]}`
	overloaded = `{"error":{"code":503,"message":"overloaded","status":"UNAVAILABLE"}}`
)

func candidate(parts, members string) string {
	return `{"candidates":[{"content":` + turn("model", parts) + members + `}],"responseId":"r1"}`
}
func chunk(parts string) string { return candidate(parts, "") }
func last(parts string) string  { return candidate(parts, `,"finishReason":"STOP"`) }
func text(s string) string      { return `{"text":` + jsondoc.Quote(s) + `}` }

func whole(reply string) guardtest.Exchange {
	return guardtest.Exchange{Path: wholePath, Request: prompted, Response: reply}
}

func events(chunks ...string) guardtest.Exchange {
	body := "data: " + strings.Join(chunks, "\r\n\r\ndata: ") + "\r\n\r\n"
	return guardtest.Exchange{Path: streamPath + "?alt=sse", Request: prompted, ContentType: "text/event-stream", Response: body}
}

func array(chunks ...string) guardtest.Exchange {
	return guardtest.Exchange{Path: streamPath, Request: prompted, Response: "[" + strings.Join(chunks, "\n,\r\n") + "\n]\n"}
}

var framings = map[string]func(...string) guardtest.Exchange{"events": events, "array": array}

// bytewise plants the fixture's secrets, and sends it one byte at a time.
func bytewise(g *guardtest.Guard, e guardtest.Exchange) *guardtest.Result {
	e.Response, e.Split = planted(e.Response), func() int { return 1 }
	return g.Do(e)
}

func opening(name string) string {
	return `{"functionCall":{"name":"` + name + `","willContinue":true},"thoughtSignature":"c2ln"}`
}

func argument(path, value string) string {
	return `{"functionCall":{"partialArgs":[{"jsonPath":` + jsondoc.Quote(path) + `,` + value + `}],"willContinue":true}}`
}

const closing = `{"functionCall":{}}`

func TestReplyText(t *testing.T) {
	g := newGuard(t, redactSecrets)
	for _, c := range []struct{ reply, place string }{
		{last(`{"text":"a § b","thoughtSignature":"c2ln"}`), "output"},
		{last(`{"text":"a «"},{"text":"hm","thought":true},{"text":"»","thoughtSignature":"c2ln"}`), "output"},
		{last(`{"text":"§","thought":true}`), "reasoning"},
		{last(`{"functionCall":{"name":"f","args":{"§":["§"]}},"thoughtSignature":"c2ln"}`), "tool_call/f"},
		{last(`{"toolCall":{"toolType":"SEARCH","args":{"q":"§"}}}`), "tool_call/SEARCH"},
		{last(`{"executable_code":{"code":"§"}}`), "tool_call/codeExecution"},
		{last(`{"codeExecutionResult":{"output":"§"}}`), "tool_result/codeExecution"},
		{last(`{"inlineData":{"mimeType":"text/plain","data":"¤"}}`), "output"},
		{last(`{"novel":{"a":"§"}}`), "output"},
		{candidate(``, `,"finishMessage":"§"`), "output"},
		{candidate(``, `,"groundingMetadata":{"webSearchQueries":["§"],"searchEntryPoint":{"sdkBlob":"¤"}}`), "output"},
		{`{"error":{"message":"§"}}`, "output"},
	} {
		for _, e := range []guardtest.Exchange{whole(c.reply), events(c.reply), array(c.reply)} {
			if r := bytewise(g, e); r.Response != redacted(e.Response) || places(r) != c.place {
				t.Errorf("%s\nbecame %s\nat %q, want %q", e.Response, r.Response, places(r), c.place)
			}
		}
	}
}

func TestOpaqueReplyFields(t *testing.T) {
	g := newGuard(t, "")
	reply := candidate(`{"text":"","thoughtSignature":"§"},{"inlineData":{"mimeType":"image/png","data":"§"}}`,
		`,"continuationToken":"§","groundingMetadata":{"googleMapsWidgetContextToken":"§"}`)
	for _, e := range []guardtest.Exchange{whole(reply), events(reply), array(reply)} {
		if r := bytewise(g, e); r.Response != planted(e.Response) || places(r) != "image@output" {
			t.Errorf("got %s with %q", r.Response, places(r))
		}
	}
}

func TestWhatCannotBeRedactedBlocks(t *testing.T) {
	g := newGuard(t, "")
	for _, e := range []guardtest.Exchange{
		whole(last(`{"audioTranscription":{"text":"§"}}`)),
		events(chunk(`{"audioTranscription":{"text":"«"}}`), last(`{"audioTranscription":{"text":"»"}}`)),
		events(chunk(opening("f")), chunk(argument("$.§", `"boolValue":true`)), last(closing)),
	} {
		if r := bytewise(g, e); r.Action() != decision.Block || strings.Contains(r.Response, planted("«")) {
			t.Errorf("got %s", r.Response)
		}
	}
}

func TestDependentsGoWithAnEdit(t *testing.T) {
	const quotes = `,"logprobsResult":{"chosenCandidates":[{"token":"»"}]},"citationMetadata":{"citations":[{"endIndex":9}]},` +
		`"groundingMetadata":{"groundingSupports":[{"segment":{"endIndex":9,"text":"»"}}]},"finishReason":1`
	g := newGuard(t, "")
	for name, frame := range framings {
		want := frame(chunk(text("[REDACTED]")), candidate(text(""), `,"groundingMetadata":{"groundingSupports":[]},"finishReason":1`))
		if r := bytewise(g, frame(chunk(text("«")), candidate(text("»"), quotes))); r.Response != want.Response {
			t.Errorf("%s: got %s", name, r.Response)
		}
	}
	if r := bytewise(g, whole(candidate(text("§"), quotes))); strings.Contains(r.Response, planted("»")) {
		t.Errorf("a quote is left in %s", r.Response)
	}
	if clean := candidate(text("Fine."), quotes); bytewise(g, whole(clean)).Response != planted(clean) {
		t.Error("a clean reply lost its citations")
	}
}

func TestCandidatesStayApart(t *testing.T) {
	e := events(candidate(text("«"), `,"index":1,"finishReason":0`), last(text("Fine.")), candidate(text("»"), `,"index":1,"finishReason":"STOP"`))
	if r := bytewise(newGuard(t, ""), e); r.Response != redacted(e.Response) {
		t.Errorf("got %s", r.Response)
	}
}

func TestCallsReachRegoOnceAndWhole(t *testing.T) {
	const want = `[["a",{"n":1}],["b",{"city":"Chur","o.k":true,"stops":[{"at":1.5},null]}],["c",{}],["d",{"x":""}]]`
	g := newGuard(t, `rego: |
  package shield
  warn contains {"reason": json.marshal([[c.name, c.arguments] | some c in input.tool_calls])} if {
    input.complete
    input.phase == "response"
  }`)
	for name, frame := range framings {
		e := frame(
			chunk(`{"functionCall":{"name":"a","args":{"n":1}}}`), chunk(opening("b")),
			chunk(argument("$.city", `"stringValue":"Ch","willContinue":true`)), chunk(argument("$.city", `"stringValue":"ur"`)),
			chunk(argument("$.stops[0].at", `"numberValue":1.5`)), chunk(argument("$.stops[1]", `"nullValue":"NULL_VALUE"`)),
			chunk(argument("$['o.k']", `"boolValue":true`)), chunk(closing+","+opening("c")), chunk(opening("d")),
			last(argument("$.x", `"stringValue":""`)),
		)
		r := bytewise(g, e)
		reasons := r.Records[len(r.Records)-1].Policies[0].Reasons
		if r.Response != e.Response || len(reasons) != 1 || reasons[0].Reason != want {
			t.Errorf("%s: Rego saw %+v", name, reasons)
		}
	}
}

func TestBlockedCallNeverLeaves(t *testing.T) {
	g := newGuard(t, "rego: |\n  package shield\n  block contains {\"reason\": \"no\"} if input.tool_calls[_].arguments.to == \"all\"")
	call := []string{chunk(opening("mail")), chunk(argument("$.to", `"stringValue":"a"`)), chunk(argument("$.to", `"stringValue":"ll"`)), last(closing)}
	for name, frame := range framings {
		for finish, chunks := range map[string][]string{"": call, "SAFETY": append([]string{chunk(`{"functionCall":{"name":"look"}}`)}, call...)} {
			body := bytewise(g, frame(chunks...)).Response
			if strings.Contains(body, "mail") || guardtest.Gather(t, body, "error.status") != "INVALID_ARGUMENT" ||
				guardtest.Gather(t, body, "candidates.finishReason") != finish || name == "events" && strings.Contains(body, "\n\n") {
				t.Errorf("%s: got %s", name, body)
			}
		}
	}
}

func TestFailureInsideASecret(t *testing.T) {
	g := newGuard(t, "")
	bare := events(chunk(text("Key: «")))
	bare.Response += "{\n  \"error\": {\"message\": \"overloaded\"}\n}\n"
	if body := bytewise(g, bare).Response; strings.Contains(body, planted("«")) || !strings.Contains(body, "overloaded") {
		t.Errorf("got %s", body)
	}
	unclosed, torn := array(chunk(text("Key: «"))), array(chunk(text("Key: «")), chunk(text("»")))
	unclosed.Response, torn.Response = strings.TrimSuffix(unclosed.Response, "\n]\n"), torn.Response[:len(torn.Response)-9]
	call := []string{chunk(opening("f")), chunk(argument("$.k", `"stringValue":"«"`)), overloaded}
	for _, e := range []guardtest.Exchange{
		events(chunk(text("Key: «")), overloaded), array(chunk(text("Key: «")), overloaded),
		events(call...), array(call...), events(chunk(text("Key: «"))), unclosed, torn,
	} {
		if body := bytewise(g, e).Response; strings.Contains(body, planted("«")) || guardtest.Gather(t, body, "error.status") == "" {
			t.Errorf("%s\nbecame %s", e.Response, body)
		}
	}
}

func TestArrayElementLeavesAsItCloses(t *testing.T) {
	first := "\ufeff [" + chunk(`{"text":"Hm ]}","thought":true},{"functionCall":{"name":"f"}}`)
	e := array()
	e.Response = first + "," + last(text("Done.")) + "]"
	if r := bytewise(newGuard(t, ""), e); r.Pieces[len(first)-1] != first || r.Response != e.Response {
		t.Errorf("got %q", r.Pieces)
	}
}

func TestTextParity(t *testing.T) {
	read := func(t *testing.T, body string) string { return guardtest.Gather(t, body, partsPath+"text") }
	for name, frame := range framings {
		for _, mark := range []string{"", `,"thought":true`} {
			part := func(s string) string { return `{"text":` + jsondoc.Quote(s) + mark + `}` }
			t.Run(name+mark, guardtest.Parity{
				Protocol: gemini.Claim, ReadWhole: read, ReadStream: read,
				Whole: func(s string) guardtest.Exchange {
					runes := []rune(s)
					return whole(last(part(string(runes[:len(runes)/2])) + "," + part(string(runes[len(runes)/2:]))))
				},
				Streamed: func(deltas []string) guardtest.Exchange {
					var chunks []string
					for _, delta := range deltas {
						chunks = append(chunks, chunk(part(delta)))
					}
					return frame(append(chunks, last(text("")))...)
				},
			}.Check)
		}
	}
}

func TestArgumentsParity(t *testing.T) {
	readAt := func(path string) func(*testing.T, string) string {
		return func(t *testing.T, body string) string {
			return `{"note":` + jsondoc.Quote(guardtest.Gather(t, body, partsPath+"functionCall."+path)) + `,"n":12345678901234567890}`
		}
	}
	guardtest.Parity{
		Protocol: gemini.Claim, Arguments: true, ReadWhole: readAt("args.note"), ReadStream: readAt("partialArgs.stringValue"),
		Whole: func(s string) guardtest.Exchange {
			return whole(last(`{"functionCall":{"name":"f","args":` + s + `}}`))
		},
		Streamed: func(deltas []string) guardtest.Exchange {
			var arguments struct{ Note string }
			if err := json.Unmarshal([]byte(strings.Join(deltas, "")), &arguments); err != nil {
				t.Fatal(err)
			}
			chunks := []string{chunk(opening("f"))}
			for piece := range slices.Chunk([]rune(arguments.Note), len(deltas[0])) {
				chunks = append(chunks, chunk(argument("$.note", `"stringValue":`+jsondoc.Quote(string(piece)))))
			}
			return events(append(chunks, last(closing))...)
		},
	}.Check(t)
}
