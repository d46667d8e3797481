package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

const policy = `apiVersion: shieldmesh.io/v1alpha1
kind: ShieldPolicy
metadata: {name: models}
spec:
  rego: |
    package shield

    block contains {"reason": "retired model"} if input.model == "old"
`

func TestGuardsAnUpstreamUntilInterrupted(t *testing.T) {
	completion := provider.Completion("Hello.")
	mux := http.NewServeMux()
	mux.HandleFunc(provider.ChatPath, func(w http.ResponseWriter, _ *http.Request) { provider.WriteJSON(w, completion) })
	upstream := httptest.NewServer(mux)
	defer upstream.Close()
	policyFile := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(policyFile, []byte(policy), 0o600); err != nil {
		t.Fatal(err)
	}

	binary, err := stack.Build(t.Context(), "./internal/dev/run")
	if err != nil {
		t.Fatal(err)
	}
	var decisions bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binary, "--upstream", upstream.URL+"/v1/", "--port", "0", "--policy", policyFile)
	cmd.Stdout = &decisions
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	endpoint := printedBaseURL(t, stderr) + "/chat/completions"

	chat := func(model string) (int, []byte, error) {
		response, err := http.Post(endpoint, "application/json",
			strings.NewReader(`{"model":"`+model+`","messages":[{"role":"user","content":"Hi."}]}`))
		if err != nil {
			return 0, nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return response.StatusCode, body, err
	}
	if status, body, err := chat("new"); !bytes.Equal(body, completion) {
		t.Errorf("a clean call got %d %q, %v", status, body, err)
	}
	if status, body, err := chat("old"); status != http.StatusBadRequest {
		t.Errorf("a call against the policy got %d %q, %v", status, body, err)
	}

	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(stderr)
	if err := cmd.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v\n%s", err, rest)
	}
	if !strings.Contains(decisions.String(), "retired model") {
		t.Errorf("standard output lacks the decision: %q", &decisions)
	}
	if _, _, err := chat("new"); err == nil {
		t.Error("Envoy outlived the program")
	}
}

func printedBaseURL(t *testing.T, output io.Reader) string {
	var seen strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &seen)); lines.Scan(); {
		if _, base, ok := strings.Cut(lines.Text(), "export OPENAI_BASE_URL="); ok {
			return base
		}
	}
	t.Fatalf("no base URL in:\n%s", &seen)
	return ""
}
