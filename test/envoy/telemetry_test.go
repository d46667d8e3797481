package envoy

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func TestMetricsCountAllAndTheLogSkipsTheRoutine(t *testing.T) {
	t.Parallel()
	running := harness.Start(t, "", http.HandlerFunc(dispatch), stack.Options{})
	s := serve(t, running, defaults, say(secret))
	s.ask(injection)
	s.ask(question)
	s.post("/orders", `{"sku":"a-1"}`)
	for _, series := range [][]string{
		{"shieldmesh_decisions_total", `api="openai-chat"`, `phase="request"`, `action="block"`},
		{"shieldmesh_decisions_total", `api="openai-chat"`, `phase="request"`, `action="allow"`},
		{"shieldmesh_decisions_total", `api="openai-chat"`, `phase="response"`, `action="redact"`},
		{"shieldmesh_findings_total", `type="secret"`, `surface="output"`},
		{"shieldmesh_uninspected_total", `reason="route"`},
	} {
		if got := metric(t, running, series[0], series[1:]...); got != 1 {
			t.Errorf("%s is %v, want 1", series, got)
		}
	}
	running.Decision(t, `"action":"redact"`)
	if decisions, err := running.Decisions(); len(decisions) != 2 {
		t.Errorf("want only the block and the redaction; got %s, %v", decisions, err)
	}
}

func TestPlantedSecretIsInNoOutput(t *testing.T) {
	t.Parallel()
	exported, env := startReceiver(t, "grpc")
	running := private(t, stack.Options{
		FilterEnv: append(env, "GRPC_GO_LOG_SEVERITY_LEVEL=info", "GRPC_GO_LOG_VERBOSITY_LEVEL=99"),
		Edit:      func(b stack.Bootstrap) { delete(b.ExtProc(), "forward_rules") },
	})
	plant := strings.NewReplacer("KEY", secret).Replace
	requests := map[string][]string{
		chatPath + "?key=" + secret: {
			chatRequest(injection + " " + secret),
			`{"model":"KEY","messages":[{"role":"KEY","content":"KEY"}],"tools":[{"function":{"name":"KEY","description":` + quote(injection) + `}}]}`,
			`{"messages":[{"role":"user","content":[{"type":"KEY","KEY":{"KEY":"KEY"}}]}]}`,
			`{"messages":[],"KEY":1,"KEY":2}`,
			`{"messages":[],"KEY":KEY}`,
		},
		"/" + secret + mcpPath: {
			`{"jsonrpc":"2.0","id":"KEY","method":"tools/call","params":{"name":"KEY","arguments":{"KEY":"KEY"}}}`,
			`{"jsonrpc":"2.0","id":7,"method":"KEY","params":{"_meta":{"traceparent":"KEY"}}}`,
			toolCall(question),
		},
	}
	replies := []http.HandlerFunc{
		say(secret),
		stream(keyEvents()),
		stream([]string{plant("event: KEY\ndata: {KEY\n\n")}),
		answer(http.StatusOK, plant(`{"jsonrpc":"2.0","id":7,"result":{"structuredContent":{"KEY":{"a":"KEY"}}}}`)),
		answer(http.StatusOK, "{}", "Content-Encoding", secret),
		answer(http.StatusUnauthorized, "Bad key "+secret, "Content-Type", "text/"+secret),
	}
	for _, policy := range []string{defaults, blocking, auditing} {
		for _, handler := range replies {
			s := serve(t, running, policy, handler)
			for path, bodies := range requests {
				for _, body := range bodies {
					s.post(path, plant(body), "Authorization", "Bearer "+secret, "Mcp-Session-Id", secret, "Traceparent", secret, "Tracestate", "a="+secret)
				}
			}
		}
	}
	serve(t, running, secret, say(secret)).ask(question)

	metrics, err := running.Metrics(t.Context())
	harness.Must(t, err)
	harness.Must(t, running.Filter.Signal(syscall.SIGTERM))
	wantCleanExit(t, running)
	decisions, err := running.Decisions()
	harness.Must(t, err)
	if len(decisions) < 100 {
		t.Fatalf("there are only %d decisions", len(decisions))
	}
	outputs := exported.text()
	for signal, text := range outputs {
		if !strings.Contains(text, "shieldmesh") {
			t.Fatalf("there are no %s", signal)
		}
	}
	outputs["metrics"], outputs["standard error"] = metrics, running.Filter.Stderr()
	for i, line := range decisions {
		outputs[fmt.Sprint("decision ", i)] = string(line)
	}
	for name, text := range outputs {
		if lower := strings.ToLower(text); strings.Contains(lower, strings.ToLower(secretHead)) || strings.Contains(text, injection) {
			t.Fatalf("%s holds inspected text: %s", name, text)
		}
	}
}
