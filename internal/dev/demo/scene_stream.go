package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

func redactedKey(ctx context.Context, s *stage) error {
	// The key is made up, and is cut so that no delta holds a recognisable one.
	opening := []string{"The deploy", " script", " logs in", " with"}
	key := []string{" gh", "p_x7Kq2M", "vR9tLw4ZcB", "n8Yd3HsJf6", "Pa1UeG5oTi"}
	closing := []string{" and", " then", " pushes", " the tag."}

	// The model pauses halfway through the key until the agent has read some
	// text, so a filter that buffered the whole reply would never see its end.
	agentHasText := make(chan struct{})
	s.model.willAnswer(func(w http.ResponseWriter, r *http.Request) {
		provider.WriteEvent(w, provider.StreamStart())
		writeDeltas(w, opening, key[:2])
		select {
		case <-agentHasText:
			writeDeltas(w, key[2:], closing)
			provider.WriteEvent(w, provider.StreamEnd())
		case <-r.Context().Done():
		}
	})

	response, err := s.send(ctx, chat{model: approvedModel, text: "What does the deploy script do?", stream: true})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	s.show("model says", strings.Join(slices.Concat(opening, key, closing), "|"))
	got, err := readDeltas(response.Body, sync.OnceFunc(func() { close(agentHasText) }))
	s.show("agent gets", strings.Join(got, "|"))
	if err != nil {
		return fmt.Errorf("got %s: %w", response.Status, err)
	}
	want := strings.Join(opening, "") + " [REDACTED]" + strings.Join(closing, "")
	return s.confirm(strings.Join(got, "") == want, "text flowed while the model was still writing, and only the key is gone")
}

func writeDeltas(w http.ResponseWriter, runs ...[]string) {
	for _, delta := range slices.Concat(runs...) {
		provider.WriteEvent(w, provider.Delta(delta))
	}
}

// readDeltas returns a stream's pieces of text, and calls onText as each arrives.
func readDeltas(stream io.Reader, onText func()) ([]string, error) {
	var deltas []string
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		data, ok := strings.CutPrefix(lines.Text(), "data: ")
		if !ok {
			continue
		}
		if data == "[DONE]" {
			return deltas, nil
		}
		var event completion
		if err := json.Unmarshal([]byte(data), &event); err != nil {
			return deltas, err
		}
		if text := event.text(); text != "" {
			deltas = append(deltas, text)
			onText()
		}
	}
	return deltas, errors.Join(errors.New("the stream ended before [DONE]"), lines.Err())
}
