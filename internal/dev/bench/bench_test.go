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
	for name, size := range map[string][2]int{
		"chat": {1950, 2400}, "mcp": {400, 700}, "history": {400_000, 420_000}, "stream": {500, 1000},
		"output": {100_000, 115_000}, "output-x10": {1_000_000, 1_150_000}, "tools": {45_000, 55_000}, "tools-x10": {450_000, 550_000},
	} {
		w, requests := workloads[name], make(chan []byte, 1)
		target := direct(t, func(rw http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			requests <- body
			r.Body = io.NopCloser(bytes.NewReader(body))
			standIn(workloads)(rw, r)
		})
		seen := map[string]bool{}
		for range 5 {
			var reply bytes.Buffer
			if err := target.exchange(t.Context(), w, &reply); err != nil {
				t.Fatal(err)
			}
			request := <-requests
			if !json.Valid(request) || len(request) < size[0] || len(request) > size[1] {
				t.Fatalf("%s: the request is not JSON of %v bytes: it has %d", name, size, len(request))
			}
			if seen[string(request)] || seen[reply.String()] {
				t.Fatalf("%s: a request or a reply came twice", name)
			}
			seen[string(request)], seen[reply.String()] = true, true
			if deltas := strings.Count(reply.String(), `"delta":{"content"`); deltas != w.deltas {
				t.Fatalf("%s: got %d deltas", name, deltas)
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
		for _, w := range []*workload{workloads["chat"], workloads["mcp"], workloads["history"], workloads["stream"]} {
			if err := direct(t, handler).exchange(t.Context(), w, new(bytes.Buffer)); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: got %v, want %q", w.name, err, want)
			}
		}
	}
}

func TestSummaryPairsTheRoundsAndJudgesTheirMedian(t *testing.T) {
	rounds := func(perSecond ...float64) *contender {
		c := new(contender)
		for _, value := range perSecond {
			c.rounds = append(c.rounds, sample{perSecond: value})
		}
		return c
	}
	echo, filter := rounds(200, 400, 100), rounds(100, 300, 90)
	ratios := filter.ratiosTo(echo, throughput)
	for want, r := range map[string]row{
		"0.75 of echo 0.50-0.90 at least 0.75 met":   {values: ratios, goal: atLeast(0.75)},
		"0.75 of echo 0.50-0.90 at least 0.8 MISSED": {values: ratios, goal: atLeast(0.8)},
		"0.75 of echo 0.50-0.90 at most 0.7 MISSED":  {values: ratios, goal: atMost(0.7)},
		"- at most 12 not measured":                  {values: filter.ratiosTo(echo, processorTime), goal: atMost(12)},
	} {
		var out strings.Builder
		r.format = "%.2f of echo"
		if err := summarise(&out, []row{r}); err != nil || !strings.HasSuffix(strings.Join(strings.Fields(out.String()), " "), want) {
			t.Errorf("got %v and\n%s\nwant a row %q", err, &out, want)
		}
	}
}

func TestEveryExperimentRunsThroughEnvoy(t *testing.T) {
	var out strings.Builder
	s := settings{duration: time.Millisecond, rounds: 1, connections: 1, policies: 10, streams: 10, stack: stack.Options{Mode: stack.Duplex}}
	if err := run(t.Context(), s, &out); err != nil {
		t.Fatal(err)
	}
	_, summary, _ := strings.Cut(out.String(), "\nWork ")
	if goals := strings.Count(summary, " at least ") + strings.Count(summary, " at most "); goals != 14 {
		t.Errorf("%d goals in:\n%s", goals, &out)
	}
}
