package main

import (
	"io"
	"net/http"
	"sync/atomic"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
)

// model is the stand-in provider. It gives whatever reply the scene has scripted.
type model struct {
	script   atomic.Pointer[http.HandlerFunc]
	received atomic.Pointer[[]byte]
}

// willAnswer scripts the next replies, and forgets the last request.
func (m *model) willAnswer(script http.HandlerFunc) {
	m.script.Store(&script)
	m.received.Store(nil)
}

// willSay scripts an unstreamed reply.
func (m *model) willSay(text string) {
	m.willAnswer(func(w http.ResponseWriter, _ *http.Request) { provider.WriteJSON(w, provider.Completion(text)) })
}

// request returns the body that reached the model, or nil if it was not called.
func (m *model) request() []byte {
	if body := m.received.Load(); body != nil {
		return *body
	}
	return nil
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	m.received.Store(&body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	(*m.script.Load())(w, r)
}
