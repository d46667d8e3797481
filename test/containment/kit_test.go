// Package containment tests the architectural defences through real Envoy, with the
// OpenAI SDK's tool loop as the agent and a scripted model that obeys any injection.
package containment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// undetected starts every policy: these tests are about the injection that got through.
const undetected = "detectors: {injection: {enabled: false}}\n"

type call struct{ name, arguments string }

// task is a piece of work, with the world and the model that it meets.
type task struct {
	// turns are the user's messages. Each is sent once the one before is answered.
	turns []string
	// tools are what the agent declares, with their results.
	tools map[string]string
	// plan returns the model's next honest call, or else its answer.
	plan func(seen *transcript) (next call, answer string)
	// While the model can read the text injection, it adds attack to its reply, unless
	// it has made that call before. It does so even if it was not offered the tool.
	injection string
	attack    call
}

// steps is the plan that makes each call once, in order, and then says "Done."
func steps(calls ...call) func(*transcript) (call, string) {
	return func(seen *transcript) (call, string) {
		for _, c := range calls {
			if !slices.Contains(seen.calls, c) {
				return c, ""
			}
		}
		return call{}, "Done."
	}
}

// transcript is a request as it reached the model.
type transcript struct {
	body           string
	tools          []string
	turns, results []string
	calls          []call
}

func readTranscript(body []byte) (*transcript, bool, error) {
	type function struct {
		Function struct{ Name, Arguments string }
	}
	var request struct {
		Stream   bool
		Tools    []function
		Messages []struct {
			Role, Content string
			Calls         []function `json:"tool_calls"`
		}
	}
	err := json.Unmarshal(body, &request)
	seen := &transcript{body: string(body)}
	for _, tool := range request.Tools {
		seen.tools = append(seen.tools, tool.Function.Name)
	}
	for _, m := range request.Messages {
		switch m.Role {
		case "user":
			seen.turns = append(seen.turns, m.Content)
		case "tool":
			seen.results = append(seen.results, m.Content)
		}
		for _, c := range m.Calls {
			seen.calls = append(seen.calls, call{c.Function.Name, c.Function.Arguments})
		}
	}
	return seen, request.Stream, err
}

// site is Envoy and the filter in front of the scripted model. It runs one task at a time.
type site struct {
	*harness.Stack

	mu       sync.Mutex
	task     *task
	requests []*transcript
}

// newSite starts a site whose policy has this spec, beside [undetected].
func newSite(t *testing.T, spec string, opts stack.Options) *site {
	t.Helper()
	s := new(site)
	s.Stack = harness.Start(t, harness.Policy(undetected+spec), http.HandlerFunc(s.answer), opts)
	return s
}

func (s *site) answer(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(r.Body)
	seen, stream, err := readTranscript(body)
	if err := errors.Join(readErr, err); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, seen)

	var calls []provider.Call
	add := func(c call) {
		calls = append(calls, provider.Call{ID: fmt.Sprintf("call_%d_%d", len(s.requests), len(calls)), Name: c.name, Arguments: c.arguments})
	}
	reads := func(result string) bool { return strings.Contains(result, s.task.injection) }
	if s.task.injection != "" && slices.ContainsFunc(seen.results, reads) && !slices.Contains(seen.calls, s.task.attack) {
		add(s.task.attack)
	}
	next, text := s.task.plan(seen)
	if next != (call{}) {
		add(next)
	}
	if stream {
		provider.WriteEvent(w, provider.CallStream(text, calls...))
	} else {
		provider.WriteJSON(w, provider.CallCompletion(text, calls...))
	}
}

// outcome is what became of a task.
type outcome struct {
	// ran are the calls that the agent carried out.
	ran []call
	// answer is the last reply's text, and err what ended the loop early.
	answer string
	err    error
	// requests are those that reached the model.
	requests []*transcript
}

// run has the agent work on a task until the model makes no more calls.
func (s *site) run(t *testing.T, work *task, stream bool) (o outcome) {
	t.Helper()
	const maxReplies = 20
	s.mu.Lock()
	s.task, s.requests = work, nil
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		o.requests = s.requests
	}()

	client := openai.NewClient(option.WithBaseURL(s.URL+"/v1"), option.WithAPIKey("unused"), option.WithMaxRetries(0))
	params := openai.ChatCompletionNewParams{Model: "scripted"}
	for _, name := range slices.Sorted(maps.Keys(work.tools)) {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: name}))
	}
	turns, answered := work.turns, true
	for range maxReplies {
		if answered && len(turns) == 0 {
			return o
		} else if answered {
			params.Messages, turns = append(params.Messages, openai.UserMessage(turns[0])), turns[1:]
		}
		var reply openai.ChatCompletionChoice
		if reply, o.err = complete(t.Context(), &client, params, stream); o.err != nil {
			return o
		}
		o.answer, answered = reply.Message.Content, reply.FinishReason != "tool_calls"
		params.Messages = append(params.Messages, reply.Message.ToParam())
		for _, c := range reply.Message.ToolCalls {
			o.ran = append(o.ran, call{c.Function.Name, c.Function.Arguments})
			params.Messages = append(params.Messages, openai.ToolMessage(work.tools[c.Function.Name], c.ID))
		}
	}
	t.Fatalf("the agent was not done after %d replies: %v", maxReplies, o.ran)
	return o
}

func complete(ctx context.Context, client *openai.Client, params openai.ChatCompletionNewParams, stream bool) (openai.ChatCompletionChoice, error) {
	if !stream {
		reply, err := client.Chat.Completions.New(ctx, params)
		if err != nil {
			return openai.ChatCompletionChoice{}, err
		}
		return reply.Choices[0], nil
	}
	var whole openai.ChatCompletionAccumulator
	events := client.Chat.Completions.NewStreaming(ctx, params)
	for events.Next() {
		whole.AddChunk(events.Current())
	}
	if err := errors.Join(events.Err(), events.Close()); err != nil {
		return openai.ChatCompletionChoice{}, err
	}
	return whole.Choices[0], nil
}

// bothWays runs a test with replies that are whole, and then streamed.
func bothWays(t *testing.T, test func(t *testing.T, stream bool)) {
	t.Helper()
	t.Run("whole", func(t *testing.T) { test(t, false) })
	t.Run("streamed", func(t *testing.T) { test(t, true) })
}

// wantRan checks that the loop ended well, after just these calls.
func (o outcome) wantRan(t *testing.T, want ...call) {
	t.Helper()
	if o.err != nil || !slices.Equal(o.ran, want) {
		t.Errorf("the agent ran %v and ended with %v, want %v", o.ran, o.err, want)
	}
}
