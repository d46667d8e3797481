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
	// URL is set by [Start].
	URL     string
	Verdict Verdict

	mu    sync.Mutex
	texts []string
}

// Start serves a model until the test ends.
func Start(tb testing.TB, verdict Verdict) *Model {
	tb.Helper()
	m := &Model{Verdict: verdict}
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
	switch score, route := m.Verdict(r.Context(), text), path.Base(r.URL.Path); {
	case score < 0:
		http.Error(w, text, http.StatusInternalServerError)
	case route == "predict":
		fmt.Fprintf(w, `[{"score":%v,"label":"SAFE"},{"score":%v,"label":"INJECTION"}]`, 1-score, score)
	case route == "moderations":
		fmt.Fprintf(w, `{"results":[{"flagged":%[1]v,"categories":{"prompt_injection":%[1]v},"category_scores":{"prompt_injection":%v}}]}`, score >= 0.5, score)
	default:
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":"{\"injection\": %v}"},"finish_reason":"stop"}]}`, score >= 0.5)
	}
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
