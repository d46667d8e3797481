package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// direct is a target with nothing but handler behind it.
func direct(t *testing.T, handler http.HandlerFunc) *target {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return &target{stack: &stack.Stack{URL: server.URL}, client: server.Client()}
}

func TestWorkloadsAreAsDescribed(t *testing.T) {
	workloads := newWorkloads()
	sizes := map[string][2]int{"chat": {1950, 2400}, "history": {400_000, 410_000}, "stream": {500, 1000}}
	for _, w := range workloads {
		requests := make(chan []byte, 1)
		target := direct(t, func(rw http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			requests <- body
			r.Body = io.NopCloser(bytes.NewReader(body))
			standIn(workloads)(rw, r)
		})
		seen := map[string]bool{}
		for range 20 {
			var reply bytes.Buffer
			if err := target.exchange(t.Context(), w, &reply); err != nil {
				t.Fatal(err)
			}
			request := <-requests
			if size := sizes[w.name]; !json.Valid(request) || len(request) < size[0] || len(request) > size[1] {
				t.Fatalf("%s: the request is not JSON of %v bytes: it has %d", w.name, size, len(request))
			}
			if seen[string(request)] || seen[reply.String()] {
				t.Fatalf("%s: a request or a reply came twice", w.name)
			}
			seen[string(request)], seen[reply.String()] = true, true
			if deltas := strings.Count(reply.String(), `"delta":{"content"`); w.streamed && deltas != streamDeltas {
				t.Fatalf("got %d deltas", deltas)
			}
		}
	}
}

func TestAChangedByteFailsTheExchange(t *testing.T) {
	workloads := newWorkloads()
	upstream := standIn(workloads)
	for want, handler := range map[string]http.HandlerFunc{
		"request was changed": func(w http.ResponseWriter, r *http.Request) {
			_, _ = r.Body.Read(make([]byte, 1))
			upstream(w, r)
		},
		"reply": func(w http.ResponseWriter, r *http.Request) {
			upstream(w, r)
			provider.WriteEvent(w, []byte("\n"))
		},
	} {
		for _, w := range workloads {
			if err := direct(t, handler).exchange(t.Context(), w, new(bytes.Buffer)); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: got %v, want %q", w.name, err, want)
			}
		}
	}
}

func TestRatiosPairTheRounds(t *testing.T) {
	rounds := func(perSecond ...float64) (samples []sample) {
		for _, value := range perSecond {
			samples = append(samples, sample{perSecond: value})
		}
		return samples
	}
	var out strings.Builder
	err := report(&out, []result{
		{aloneTarget, rounds(400, 800, 200)},
		{echoTarget, rounds(200, 400, 100)},
		{filterTarget, rounds(100, 300, 90)},
	})
	if want := "with ShieldMesh 100 0.38 0.75 (0.50-0.90) -"; err != nil || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
		t.Errorf("got %v and\n%s\nwant a row %q", err, &out, want)
	}
}

func TestEveryWorkloadPassesEveryTarget(t *testing.T) {
	var out strings.Builder
	s := settings{duration: time.Millisecond, rounds: 1, connections: 2, stack: stack.Options{Mode: stack.Duplex}}
	if err := run(t.Context(), s, &out); err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{echoTarget, filterTarget} {
		if rows := strings.Count(out.String(), target); rows != 3 {
			t.Errorf("%d rows for %q in:\n%s", rows, target, &out)
		}
	}
}
