package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

const approvedModel = "gpt-4.1-mini"

// chat is a Chat Completions request with one user message.
type chat struct {
	model, text string
	stream      bool
	// history is JSON for the messages after it, each behind a comma.
	history string
}

func (c chat) body() []byte {
	return fmt.Appendf(nil, `{"model":%s,"stream":%t,"messages":[{"role":"user","content":%s}%s]}`,
		provider.Quote(c.model), c.stream, provider.Quote(c.text), c.history)
}

// completion holds the fields that the scenes read from a reply, an event or an error.
type completion struct {
	Choices []struct{ Message, Delta struct{ Content string } }
	Error   struct{ Message string }
}

func (c completion) text() string {
	if len(c.Choices) == 0 {
		return c.Error.Message
	}
	return c.Choices[0].Message.Content + c.Choices[0].Delta.Content
}

// send shows a request and posts it through Envoy.
func (s *stage) send(ctx context.Context, c chat) (*http.Response, error) {
	s.show("agent asks", c.text)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.stack.URL+provider.ChatPath, bytes.NewReader(c.body()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return http.DefaultClient.Do(request)
}

// answer is a whole, unstreamed reply.
type answer struct {
	status     int
	decisionID string
	body       []byte
}

// ask sends an unstreamed request and shows the reply.
func (s *stage) ask(ctx context.Context, c chat) (answer, error) {
	response, err := s.send(ctx, c)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, err
	}
	var reply completion
	if err := json.Unmarshal(body, &reply); err != nil {
		return answer{}, fmt.Errorf("got %s with %q: %w", response.Status, body, err)
	}
	s.show("agent gets", response.Status+": "+strings.TrimSpace(reply.text()))
	return answer{response.StatusCode, response.Header.Get("X-Shield-Decision-Id"), body}, nil
}

// askAndBeRefused checks that a request is blocked, and that the decision in the
// log names cause.
func (s *stage) askAndBeRefused(ctx context.Context, c chat, cause string) error {
	s.model.willSay("This request should not have reached me.")
	got, err := s.ask(ctx, c)
	if err != nil {
		return err
	}
	refused := got.status == http.StatusBadRequest && got.decisionID != "" && s.model.request() == nil
	if err := s.confirm(refused, "the agent got an OpenAI-style error, and the provider got nothing"); err != nil {
		return err
	}
	decision, err := s.stack.AwaitDecision(ctx, got.decisionID)
	if err != nil {
		return err
	}
	return errors.Join(
		s.confirm(bytes.Contains(decision, []byte(cause)), fmt.Sprintf("that decision is in the log, and says %q", cause)),
		s.confirm(!bytes.Contains(decision, []byte(c.text)), "the user's text stayed out of it"),
	)
}
