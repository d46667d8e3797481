package chat_test

import (
	"strings"
	"testing"

	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire/chat"
)

// place is a message or a delta with $ for its text, and the path to that text.
type place struct{ template, path string }

var argumentsPlace = place{`{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":$}}]}`, "tool_calls.function.arguments"}

func (p place) whole(text string) gt.Exchange {
	return gt.Chat(gt.ChatReply(strings.ReplaceAll(p.template, "$", jsondoc.Quote(text))))
}

func (p place) streamed(deltas []string) gt.Exchange {
	return gt.ChatStream(gt.ChatEvents(p.template, deltas...), gt.ChatFinish)
}

func (p place) read(member string) func(*testing.T, string) string {
	return func(t *testing.T, body string) string { return gt.Gather(t, body, "choices."+member+"."+p.path) }
}

func TestStreamedEqualsUnstreamed(t *testing.T) {
	for _, p := range []place{
		{`{"content":$}`, "content"},
		{`{"content":[{"type":"text","text":$}]}`, "content.text"},
		{`{"content":"","reasoning_content":$}`, "reasoning_content"},
		{`{"reasoning":$,"reasoning_details":[{"index":0,"text":$}]}`, "reasoning_details.text"},
		{`{"content":[{"type":"thinking","thinking":[{"type":"text","text":$}]}]}`, "content.thinking.text"},
		argumentsPlace,
	} {
		t.Run(p.path, gt.Parity{
			Protocol: chat.Claim, Whole: p.whole, Streamed: p.streamed,
			ReadWhole: p.read("message"), ReadStream: p.read("delta"), Arguments: p == argumentsPlace,
		}.Check)
	}
}

// TestSecretAcrossEvents fills in <, | and > with three pieces of a secret.
func TestSecretAcrossEvents(t *testing.T) {
	g := newGuard(t, "")
	choice := func(members string) string { return `data: {"choices":[{` + members + `}]}` + "\n\n" }
	call := func(members, arguments string) string {
		return gt.ChatEvent(`{"tool_calls":[{` + members + `,"arguments":"` + arguments + `"}}]}`)
	}
	const stop, failure = `,"finish_reason":"stop"`, "event: error\ndata: {}\n\n"
	for name, c := range map[string]struct{ before, after string }{
		"completions": {before: choice(`"text":"<"`) + choice(`"text":"|>"`) + gt.ChatDone},
		"interleaved choices": {before: choice(`"index":1,"delta":{"content":"<"}`) + choice(`"index":0,"delta":{"content":"<"}`) +
			choice(`"index":1,"delta":{"content":"|>"}`+stop) + choice(`"index":0,"delta":{"content":"|"}`) + choice(`"index":0,"delta":{"content":">"}`+stop)},
		"interleaved calls": {before: call(`"index":0,"function":{"name":"f"`, `[\"<`) + call(`"index":1,"function":{"name":"g"`, `[\"<|`) +
			call(`"index":0,"function":{"name":null`, `|>\"]`) + call(`"index":1,"function":{"name":""`, `>\"]`) + gt.ChatFinish},
		"calls that share an index": {before: call(`"index":0,"id":"a","function":{"name":"f"`, `[\"<|>\"]`) +
			call(`"index":0,"id":"b","function":{"name":"f"`, `[\"<`) + call(`"index":0,"id":"c","function":{"name":""`, `|>\"]`) + gt.ChatFinish},
		"Azure": {before: `data: {"choices":[],"prompt_filter_results":[]}` + "\n\n" + choice(`"delta":{"content":"<"}`) +
			choice(`"content_filter_results":{},"finish_reason":""`) + choice(`"delta":{"content":"|>"}`+stop)},
		"OpenRouter":                 {before: ": PROCESSING\n\n" + choice(`"delta":{"content":"<"}`) + ": PROCESSING\n\n" + choice(`"delta":{"content":"|>"}`) + gt.ChatFinish},
		"reasoning, then the answer": {before: gt.ChatEvents(`{"reasoning":$}`, "<", "|>") + gt.ChatEvents(`{"content":$}`, "<|", ">") + gt.ChatFinish},
		"Perplexity": {before: strings.ReplaceAll(choice(`"delta":{"content":"a <"},"message":{"content":"a <"}`)+
			choice(`"delta":{"content":"|"},"message":{"content":"a <|"}`)+choice(`"delta":{"content":"> b"},"message":{"content":"a <|> b"}`)+
			choice(`"delta":{"content":""},"message":{"content":"a <|> b"}`+stop), "\n", "\r\n")},
		"message that repeats its delta": {before: choice(`"delta":{"content":"<"},"message":{"content":"<"}`) +
			choice(`"delta":{"content":"|"},"message":{"content":"|"}`) + choice(`"delta":{"content":">"},"message":{"content":">"}`+stop)},
		"message only at the end": {before: choice(`"delta":{"content":"<|>"}`) + choice(`"delta":{},"message":{"content":"<|>"}`+stop)},
		"message that starts late": {
			choice(`"delta":{"content":"A long start, longer than the secret is: "}`) + choice(`"delta":{"content":"<|>"},"message":{"content":"<|>"}`+stop),
			choice(`"delta":{"content":"A long start, longer than the secret is: "}`) + choice(`"delta":{"content":"<|>"},"message":{"content":""}`+stop),
		},
		"message that goes on after an error": {
			choice(`"delta":{"content":"Hi. "},"message":{"content":"Hi. "}`) + failure + choice(`"delta":{"content":"<|>"},"message":{"content":"Hi. <|>"}`+stop),
			choice(`"delta":{"content":"Hi. "},"message":{"content":"Hi. "}`) + failure + choice(`"delta":{"content":"<|>"},"message":{"content":""}`+stop),
		},
		"logprobs": {
			choice(`"delta":{"content":"<"},"logprobs":{"token":"<"}`) + choice(`"delta":{"content":"|>"},"logprobs":{"token":"|>"}`+stop),
			choice(`"delta":{"content":"<"},"logprobs":null`) + choice(`"delta":{"content":"|>"},"logprobs":null`+stop),
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.after == "" {
				c.after = c.before
			}
			want := strings.NewReplacer("<", "[REDACTED]", "|", "", ">", "").Replace(c.after)
			for cut := 1; cut < len(gt.Secret)-2; cut++ {
				e := gt.ChatStream(strings.NewReplacer("<", gt.Secret[:cut], "|", gt.Secret[cut:cut+2], ">", gt.Secret[cut+2:]).Replace(c.before))
				e.Split = func() int { return cut }
				if got := g.Do(e).Response; got != want {
					t.Fatalf("cut at %d:\n%s\nwant\n%s", cut, got, want)
				}
			}
		})
	}
}

func TestReasoningDoesNotHoldUpTheAnswer(t *testing.T) {
	start := gt.ChatEvent(`{"reasoning":"maybe gh"}`) + gt.ChatEvent(`{"content":"Yes.\n\n"}`)
	e := gt.ChatStream(start, gt.ChatFinish)
	e.Request, e.Split = `{"messages":[]}`, func() int { return len(start) }
	if got := newGuard(t, "").Do(e).Pieces[0]; got != start {
		t.Errorf("before the end, %q left", got)
	}
}

func TestErrorsOfEachDialectArePassedOn(t *testing.T) {
	for _, failure := range []string{
		"event: error\ndata: {\"message\":\"busy\"}\n\n", "event: error\ndata: busy\n\n",
		`data: {"error":{"code":502}}` + "\n\n", `data: {"choices":[{"delta":{},"finish_reason":"error"}]}` + "\n\n",
	} {
		r := newGuard(t, "").Do(gt.ChatStream(gt.ChatEvent(`{"content":"key `+gt.Secret[:30]+`"}`), failure))
		if want := gt.ChatEvent(`{"content":"key "}`) + failure; r.Response != want {
			t.Errorf("got %q, want %q", r.Response, want)
		}
	}
}
