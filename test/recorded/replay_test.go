//go:build recorded

package recorded

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

var enforcingModes = []stack.Mode{stack.Duplex, stack.Buffered, stack.Streamed, stack.StreamedResponse}

// outcome is what became of a recording.
type outcome struct {
	*recording
	// forwarded is the request that reached the upstream, if one did.
	forwarded *string
	status    int
	reply     string
	decisions []decision.Record
}

// replay sends each recording through a new stack, both ways in seeded pieces.
// Each has a Host of its own, by which the upstream and the decisions know it.
func replay(t *testing.T, mode stack.Mode, policy string, recordings []recording) []*outcome {
	var mu sync.Mutex
	outcomes, byHost := make([]*outcome, len(recordings)), map[string]int{}
	for i := range recordings {
		outcomes[i], byHost[hostOf(i)] = &outcome{recording: &recordings[i]}, i
	}
	s := harness.Start(t, policy, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // A refused request, whose headers had gone ahead.
		}
		i := byHost[r.Host]
		mu.Lock()
		outcomes[i].forwarded = new(string(body))
		mu.Unlock()
		recordings[i].answer(w, i)
	}), stack.Options{
		Mode: mode, Destination: stack.NoDestination, Edit: dropProviderRoutes,
		FilterFlags: []string{"--log-allowed", "--rego-timeout", "20s"},
	})

	client := &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: time.Minute}
	defer client.CloseIdleConnections()
	for i, o := range outcomes {
		if err := o.send(client, s.URL, i); err != nil {
			t.Fatalf("%s: %v", o.Source, err)
		}
	}

	// Decisions may be written after the client has its reply.
	for waiting, deadline := true, time.Now().Add(30*time.Second); waiting && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		lines, err := s.Decisions()
		harness.Must(t, err)
		for _, o := range outcomes {
			o.decisions = nil
		}
		for _, line := range lines {
			var record decision.Record
			harness.Must(t, json.Unmarshal(line, &record))
			o := outcomes[byHost[record.Host]]
			o.decisions = append(o.decisions, record)
		}
		waiting = slices.ContainsFunc(outcomes, func(o *outcome) bool { return !o.decidedIn("response") && o.action() != decision.Block })
	}
	mu.Lock()
	defer mu.Unlock()
	return outcomes
}

func hostOf(i int) string { return fmt.Sprintf("recording%d.test", i) }

// dropProviderRoutes leaves only the routes that keep a path and its Host as they are.
func dropProviderRoutes(b stack.Bootstrap) {
	b.VirtualHost()["routes"] = slices.DeleteFunc(b.Routes(), func(route stack.Object) bool {
		return route.Get("route")["prefix_rewrite"] != nil
	})
}

func (o *outcome) send(client *http.Client, url string, i int) error {
	var body []io.Reader
	for _, piece := range cut(o.Request, i) {
		body = append(body, io.LimitReader(strings.NewReader(piece), int64(len(piece))))
	}
	request, err := http.NewRequest(o.Method, url+o.Path, io.MultiReader(body...))
	if err != nil {
		return err
	}
	request.Host = hostOf(i)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	o.status, o.reply = response.StatusCode, string(reply)
	return err
}

func (r *recording) answer(w http.ResponseWriter, seed int) {
	w.Header()["Content-Type"] = nil // Or net/http would guess one.
	if r.ContentType != "" {
		w.Header().Set("Content-Type", r.ContentType)
	}
	w.WriteHeader(r.Status)
	for _, piece := range cut(r.Response, seed) {
		_, _ = io.WriteString(w, piece)
		_ = http.NewResponseController(w).Flush()
	}
}

// cut splits text at up to 32 seeded places, with no regard for its content.
func cut(text string, seed int) []string {
	rng := rand.New(rand.NewPCG(uint64(seed), uint64(len(text))))
	ends := []int{len(text)}
	for range rng.IntN(33) {
		ends = append(ends, rng.IntN(len(text)+1))
	}
	slices.Sort(ends)
	var pieces []string
	start := 0
	for _, end := range ends {
		if end > start {
			pieces, start = append(pieces, text[start:end]), end
		}
	}
	return pieces
}

func (o *outcome) decidedIn(phase string) bool {
	return slices.ContainsFunc(o.decisions, func(r decision.Record) bool { return r.Phase == phase && r.API == o.API })
}

func (o *outcome) action() decision.Action {
	action := decision.Allow
	for _, record := range o.decisions {
		action = decision.Stronger(action, record.Action)
	}
	return action
}

func (o *outcome) findings() []decision.Finding {
	var findings []decision.Finding
	for _, record := range o.decisions {
		for _, p := range record.Policies {
			findings = append(findings, p.Findings...)
		}
	}
	return findings
}
