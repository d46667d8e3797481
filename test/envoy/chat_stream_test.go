package envoy

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// accumulate returns what the SDK makes of a streamed reply.
func (s *site) accumulate() (openai.ChatCompletion, error) {
	var whole openai.ChatCompletionAccumulator
	events := s.sdk().NewStreaming(s.t.Context(), prompt(question))
	defer events.Close()
	for events.Next() {
		if !whole.AddChunk(events.Current()) {
			s.t.Errorf("the SDK rejects %s", events.Current().RawJSON())
		}
	}
	return whole.ChatCompletion, events.Err()
}

// callEvents streams a call of the tool deploy, whose arguments come in fragments.
func callEvents(fragments ...string) []string {
	events := []string{choiceEvent(0, `{"tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":"deploy","arguments":""}}]}`, "null")}
	for _, fragment := range fragments {
		events = append(events, choiceEvent(0, `{"tool_calls":[{"index":0,"function":{"arguments":`+quote(fragment)+`}}]}`, "null"))
	}
	return events
}

var callEnd = choiceEvent(0, `{}`, `"tool_calls"`) + "data: [DONE]\n\n"

func TestStreamIsTheSameHoweverItIsCut(t *testing.T) {
	t.Parallel()
	clean := join(chatEvents("At 7:15, ", "Grüezi ", "🚂", " ghp", "_ is a prefix."))
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		for sent, want := range map[string]string{
			clean:                   clean,
			crlf(clean):             crlf(clean),
			join(keyEvents()):       redactedKeyEvents(),
			crlf(join(keyEvents())): crlf(redactedKeyEvents()),
		} {
			for _, size := range []int{1, 61, len(sent)} {
				var pieces []string
				for piece := range slices.Chunk([]byte(sent), size) {
					pieces = append(pieces, string(piece))
				}
				serve(t, inMode(t, mode), defaults, stream(pieces)).ask(question).want(t, http.StatusOK, want)
			}
		}
	})
}

func TestStreamWithALengthIsEdited(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		// A client that asked for a stream does not check its label.
		for _, label := range []string{eventStream, "application/json", "text/plain"} {
			s := serve(t, inMode(t, mode), defaults, answer(http.StatusOK, join(keyEvents()), "Content-Type", label))
			s.ask(question).want(t, http.StatusOK, redactedKeyEvents())
		}
	})
}

func TestTextFlowsBeforeTheUpstreamFinishes(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		model := newFeed(streamStart, delta("The key is "))
		s := serve(t, inMode(t, mode), defaults, model.handler())
		reply := s.openChat()
		reply.until("The key is ")
		model.send(delta(secretHead), delta(secretTail), delta(", keep it safe."), delta("\nBye.\n"))
		reply.until(redacted)
		model.end(streamEnd)
		reply.finish().want(t, http.StatusOK, join(chatEvents("The key is ", redacted, "", ", keep it safe.", "\nBye.\n")))
		s.decided("response", decision.Redact, "secret-output")
	})
}

func TestEachChoiceIsRedactedOnItsOwn(t *testing.T) {
	t.Parallel()
	text := func(index int, text string) string { return choiceEvent(index, `{"content":`+quote(text)+`}`, "null") }
	// Choice 0 ends in a key, so its text is held right up to its finish event.
	events := func(head, tail string) []string {
		return []string{
			choiceEvent(0, `{"role":"assistant"}`, "null"), choiceEvent(1, `{"role":"assistant"}`, "null"),
			text(0, "Use "), text(0, head), text(1, "Ask "), text(0, tail), text(1, "the owner."),
			choiceEvent(1, `{}`, `"length"`), streamEnd,
		}
	}
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), defaults, stream(events(secretHead, secretTail)))
		s.ask(question).want(t, http.StatusOK, join(events(redacted, "")))

		whole, err := s.accumulate()
		if err != nil || len(whole.Choices) != 2 || whole.Usage.TotalTokens != 640 {
			t.Fatalf("got %+v, %v", whole, err)
		}
		for i, want := range []string{"assistant: Use " + redacted + " (stop)", "assistant: Ask the owner. (length)"} {
			choice := whole.Choices[i]
			if got := string(choice.Message.Role) + ": " + choice.Message.Content + " (" + choice.FinishReason + ")"; got != want {
				t.Errorf("choice %d is %q, want %q", i, got, want)
			}
		}
	})
}

func TestBlockEndsAStreamWithAnErrorEvent(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, inMode(t, mode), blocking, stream(keyEvents()))
		if _, err := s.accumulate(); err == nil || !strings.Contains(err.Error(), blockedCode) {
			t.Errorf("the SDK reports %v", err)
		}
		reply := s.ask(question)
		reply.wantRefusal(t, http.StatusOK, `data: {"error":`, blockedCode)
		if strings.Contains(reply.body, "keep it safe") || strings.Contains(reply.body, "[DONE]") {
			t.Errorf("the stream goes on after the block: %q", reply.body)
		}
	})
}

func TestBlockCancelsTheUpstreamInDuplex(t *testing.T) {
	t.Parallel()
	model := newFeed(streamStart, delta(secret), delta(" and so on\n"))
	s := serve(t, inMode(t, stack.Duplex), blocking, model.handler())
	s.ask(question).wantRefusal(t, http.StatusOK, blockedCode)
	await(t, model.done, "the upstream to lose its client")
}

func TestToolCallsAreHeldUntilComplete(t *testing.T) {
	t.Parallel()
	preamble := streamStart + delta("Deploying now.\n")
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		t.Run("allowed", func(t *testing.T) {
			events := preamble + join(callEvents(`{"tar`, `get":"sta`, `ging"}`)) + callEnd
			serve(t, inMode(t, mode), blocking, stream([]string{events})).ask(question).want(t, http.StatusOK, events)
		})
		t.Run("refused", func(t *testing.T) {
			call := callEvents(`{"tar`, `get":"produ`, `ction"}`)
			model := newFeed(preamble + join(call[:3]))
			reply := serve(t, inMode(t, mode), blocking, model.handler()).openChat()
			reply.until("Deploying now.")
			model.end(call[3], callEnd)
			whole := reply.finish()
			whole.wantRefusal(t, http.StatusOK, "production is off limits")
			if strings.Contains(whole.body, "tool_calls") {
				t.Errorf("part of the call got through: %q", whole.body)
			}
		})
		t.Run("redacted", func(t *testing.T) {
			events := slices.Concat([]string{preamble}, callEvents(`{"token":"`+secretHead, secretTail+`"}`), []string{callEnd})
			whole, err := serve(t, inMode(t, mode), defaults, stream(events)).accumulate()
			if err != nil || len(whole.Choices) != 1 || len(whole.Choices[0].Message.ToolCalls) != 1 {
				t.Fatalf("got %+v, %v", whole, err)
			}
			if call := whole.Choices[0].Message.ToolCalls[0].Function; call.Name != "deploy" || call.Arguments != `{"token":"`+redacted+`"}` {
				t.Errorf("got %s(%s)", call.Name, call.Arguments)
			}
		})
	})
}
