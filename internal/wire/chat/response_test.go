package chat_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

// TestEveryTextOfAReplyIsRead sends each template as a reply, and as one event.
func TestEveryTextOfAReplyIsRead(t *testing.T) {
	g := newGuard(t, "")
	message := func(m string) string { return `{"choices":[{"index":0,"message":` + m + `,"finish_reason":"stop"}]}` }
	for name, c := range map[string]struct{ template, want string }{
		"content and refusal": {message(`{"content":"$","refusal":"$"}`), "output"},
		"unknown fields":      {`{"choices":[{"message":{"novel":["$"]},"novel":"$","finish_reason":"stop"}],"novel":{"$":1}}`, "output"},
		"unknown part":        {message(`{"content":[{"type":"novel","body":"$"}]}`), "output"},
		"calls":               {message(`{"tool_calls":[{"index":0,"function":{"name":"f","arguments":"[\"$\"]"}},{"index":1,"custom":{"name":"g","input":"$"}}]}`), "tool_call"},
		"legacy call":         {message(`{"function_call":{"name":"f","arguments":"[\"$\"]"}}`), "tool_call"},
		"rest of a call":      {message(`{"tool_calls":[{"function":{"name":"$","novel":"$"}}]}`), "output"},
		"Azure":               {`{"prompt_filter_results":[{"prompt_index":0}],"choices":[{"content_filter_results":{},"message":{"content":"$","context":{"citations":[{"content":"$"}]}},"finish_reason":"stop"}]}`, "output"},
		"Groq":                {message(`{"reasoning":"$","executed_tools":[{"arguments":"$","output":"$"}]}`), "output reasoning"},
		"Groq's error":        {`{"error":{"message":"failed","failed_generation":"$"}}`, "output"},
		"Mistral":             {message(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"$"}]},{"type":"text","text":"$"}]}`), "output reasoning"},
		"Mistral's error":     {`{"detail":[{"msg":"$"}]}`, "output"},
		"vLLM":                {`{"prompt_text":"$","choices":[{"message":{"reasoning":"$","reasoning_content":"$"},"finish_reason":"stop"}]}`, "output reasoning"},
		"Ollama":              {message(`{"content":"","reasoning":"$","tool_calls":[{"function":{"name":"f","arguments":{"a":"$"}}}]}`), "reasoning tool_call"},
		"OpenRouter":          {" " + message(`{"reasoning":"$","reasoning_details":[{"type":"reasoning.text","text":"$"},{"summary":"$"}]}`), "reasoning"},
		"DeepSeek":            {message(`{"content":null,"reasoning_content":"$"}`), "reasoning"},
		"Perplexity":          {`{"search_results":[{"snippet":"$"}],"choices":[]}`, "output"},
	} {
		t.Run(name, func(t *testing.T) {
			event := "data: " + strings.Replace(c.template, `"message":{`, `"delta":{`, 1) + "\n\n"
			for template, e := range map[string]gt.Exchange{c.template: gt.Chat(secret(c.template)), event: gt.ChatStream(secret(event))} {
				if r := g.Do(e); r.Response != redacted(template) || places(r) != c.want {
					t.Errorf("found in %q, want %q; got %s", places(r), c.want, r.Response)
				}
			}
		})
	}
}

func TestTextThatCannotBeEditedBlocksOrWarns(t *testing.T) {
	for _, message := range []string{
		`{"reasoning":"$","reasoning_details":[{"text":"$","signature":"c2ln"}]}`,
		`{"reasoning_details":[{"text":"$","format":"anthropic-claude-v1"}]}`,
		`{"content":[{"type":"thinking","thinking":"$","signature":"c2ln"}]}`,
		`{"audio":{"data":"AAAA","transcript":"$"}}`,
	} {
		for _, e := range []gt.Exchange{gt.Chat(gt.ChatReply(secret(message))), gt.ChatStream(gt.ChatEvent(secret(message)), gt.ChatFinish)} {
			if r := newGuard(t, "").Do(e); r.Action() != decision.Block || strings.Contains(r.Response, gt.Secret) {
				t.Errorf("%s: %s, with %s", message, r.Action(), r.Response)
			}
			if r := newGuard(t, "redaction: {fallback: Warn}").Do(e); !strings.Contains(r.Response, gt.Secret) {
				t.Errorf("%s was edited: %s", message, r.Response)
			}
		}
	}
}

func TestWhatSpellsOutEditedTextGoes(t *testing.T) {
	g := newGuard(t, "")
	const (
		clean  = `{"index":0,"message":{"content":"Hi"},"logprobs":{"content":[{"token":"Hi"}]},"finish_reason":"stop"}`
		before = `{"index":1,"message":{"content":"$","annotations":[{"end_index":40}]},"logprobs":{"content":[{"bytes":[103]}]},"token_ids":[7],"finish_reason":"stop"}`
		after  = `{"index":1,"message":{"content":"$","annotations":[]},"logprobs":null,"token_ids":null,"finish_reason":"stop"}`
	)
	whole := func(choice string) gt.Exchange { return gt.Chat(`{"choices":[` + clean + `,` + choice + `]}`) }
	stream := func(choice string) gt.Exchange {
		return gt.ChatStream("data: " + strings.ReplaceAll(whole(choice).Response, "message", "delta") + "\n\n")
	}
	for _, exchange := range []func(string) gt.Exchange{whole, stream} {
		if r := g.Do(exchange(secret(before))); r.Response != exchange(redacted(after)).Response {
			t.Errorf("got %s", r.Response)
		}
	}
}

func TestPartsThatAClientJoinsAreReadAsOne(t *testing.T) {
	parts := `{"content":[{"type":"text","text":"` + gt.Secret[:20] + `"},{"type":"text","text":"` + gt.Secret[20:] + `"}]}`
	r := newGuard(t, "").Do(gt.Chat(gt.ChatReply(parts)))
	if got := gt.Gather(t, r.Response, "choices.message.content.text"); got != "[REDACTED]" {
		t.Errorf("got %q", got)
	}
}
