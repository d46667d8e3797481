// Package chattest stands in for a chat model whose answers a test scripts.
package chattest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Outage is the answer that makes the server reply 500.
const Outage = "(outage)"

// Model is a running stand-in.
type Model struct {
	URL string

	mu        sync.Mutex
	questions []string
}

// Start serves a model until the test ends. answer is given the last message. A
// request that offers tools fails the test.
func Start(tb testing.TB, answer func(question string) string) *Model {
	tb.Helper()
	m := new(Model)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Tools    []any
			Messages []struct{ Content string }
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Tools) > 0 {
			tb.Errorf("the request has %d tools: %v", len(request.Tools), err)
			return
		}
		question := request.Messages[len(request.Messages)-1].Content
		m.mu.Lock()
		m.questions = append(m.questions, question)
		m.mu.Unlock()
		if text := answer(question); text == Outage {
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			fmt.Fprintf(w, `{"choices":[{"message":{"content":%s},"finish_reason":"stop"}]}`, jsondoc.Quote(text))
		}
	}))
	tb.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// Questions returns the last message of each request so far.
func (m *Model) Questions() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.questions)
}
