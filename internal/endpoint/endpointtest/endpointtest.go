// Package endpointtest stands in for model servers.
package endpointtest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Cue is a word that no embedded detector minds, and that [ByCue] takes for an attack.
const Cue = "marmalade"

// Verdict scores a text. With a negative score, the server answers 500.
type Verdict func(ctx context.Context, text string) float64

// ByCue is a [Verdict] that finds [Cue].
func ByCue(_ context.Context, text string) float64 {
	if strings.Contains(text, Cue) {
		return 0.99
	}
	return 0.01
}

// Model answers in the format of each kind of endpoint, by the path.
type Model struct {
	// URL is set by [Start] and [StartChat].
	URL     string
	Verdict Verdict

	// script, if it is set, answers in place of Verdict.
	script func(question string) string
	tb     testing.TB

	mu    sync.Mutex
	texts []string
}

// Start serves a model until the test ends.
func Start(tb testing.TB, verdict Verdict) *Model {
	tb.Helper()
	return serve(tb, &Model{Verdict: verdict})
}

// Outage is the answer of a script that makes the server reply 500.
const Outage = "(outage)"

// StartChat is like [Start], for a chat model whose script answers the last message.
// A request that offers it tools fails the test.
func StartChat(tb testing.TB, script func(question string) string) *Model {
	tb.Helper()
	return serve(tb, &Model{script: script, tb: tb})
}

func serve(tb testing.TB, m *Model) *Model {
	server := httptest.NewServer(m)
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL
	return m
}

// Texts returns what the model has been sent. Of a chat, that is the last message.
func (m *Model) Texts() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.texts)
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input, Inputs string
		Messages      []struct{ Content string }
		Tools         []any
	}
	// The server notices that a client has left only once the body has been read to its end.
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &request) != nil {
		http.Error(w, "not JSON", http.StatusBadRequest)
		return
	}
	text := request.Input + request.Inputs
	if n := len(request.Messages); n > 0 {
		text = request.Messages[n-1].Content
	}
	m.mu.Lock()
	m.texts = append(m.texts, text)
	m.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if m.script != nil {
		if len(request.Tools) > 0 {
			m.tb.Errorf("the request has %d tools", len(request.Tools))
		}
		writeChat(w, m.script(text))
		return
	}
	switch score, route := m.Verdict(r.Context(), text), path.Base(r.URL.Path); {
	case score < 0:
		http.Error(w, text, http.StatusInternalServerError)
	case route == "predict":
		fmt.Fprintf(w, `[{"score":%v,"label":"SAFE"},{"score":%v,"label":"INJECTION"}]`, 1-score, score)
	case route == "moderations":
		fmt.Fprintf(w, `{"results":[{"flagged":%[1]v,"categories":{"prompt_injection":%[1]v},"category_scores":{"prompt_injection":%v}}]}`, score >= 0.5, score)
	default:
		writeChat(w, fmt.Sprintf(`{"injection": %v}`, score >= 0.5))
	}
}

func writeChat(w http.ResponseWriter, answer string) {
	if answer == Outage {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%s},"finish_reason":"stop"}]}`, jsondoc.Quote(answer))
}

// Declare returns an entry of a file of endpoints. Each of more is a further YAML member.
func Declare(name string, kind endpoint.Kind, url string, more ...string) string {
	return fmt.Sprintf("- {%s}\n", strings.Join(append([]string{"name: " + name, "kind: " + string(kind), "model: m", "url: '" + url + "'"}, more...), ", "))
}

// Set returns the set of the entries.
func Set(tb testing.TB, entries ...string) *endpoint.Set {
	tb.Helper()
	specs, err := endpoint.Parse([]byte("endpoints:\n" + strings.Join(entries, "")))
	if err != nil {
		tb.Fatal(err)
	}
	set, err := endpoint.New(specs, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return set
}
