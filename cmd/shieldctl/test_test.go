package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/tester"
	"sigs.k8s.io/yaml"

	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	oldModelRego = "package shield\n\nblock contains \"too old\" if {\n\tinput.model == \"old\"\n}\n"
	oldModelTest = `package shield_test

import data.shield

test_old if count(shield.block) == 1 with input as {"model": "old"}

test_new if {
	blocks := shield.block with input as {"model": "new"}
	count(blocks) == 0
}
`
	ticketsPin = `apiVersion: shieldmesh.io/v1alpha1
kind: MCPServerPin
metadata: {name: tickets}
spec:
  url: http://tickets.tools/mcp
  tools:
  - name: read
    digests: ["v1:sha256:0000000000000000000000000000000000000000000000000000000000000000"]
`
	supportCases = `policies: [../support.yaml]
cases:
- name: an old model
  url: https://api.openai.com/v1/chat/completions
  request: {model: old, messages: [{role: user, content: Hello}]}
  expect: {action: Block, rules: [rego], findings: [], client: {contains: [too old]}}

- name: a secret across deltas
  url: https://api.openai.com/v1/chat/completions
  request: '{"messages": [{"role": "user", "content": "Hello"}]}'
  response: |
    data: {"choices":[{"index":0,"delta":{"content":"Use HEAD"}}]}

    data: {"choices":[{"index":0,"delta":{"content":"TAIL now"},"finish_reason":"stop"}]}

    data: [DONE]
  expect:
    action: redact
    findings: [{type: secret, surface: output}]
    client: {absent: [HEADTAIL], contains: ["Use [REDACTED] now"]}
---
policies: [../support.yaml]
cases:
- name: a call to a tool that has changed
  given: [{api: mcp, url: "http://tickets.tools/mcp", surface: tool_description, tool: read, text: Reads a ticket.}]
  api: mcp
  url: http://tickets.tools/mcp
  surface: tool_call
  tool: read
  text: '{"id": 7}'
  expect: {action: block, findings: [{type: pin, kind: changed}]}
`
)

func withSecret(text string) string {
	return strings.NewReplacer("HEAD", gt.Secret[:9], "TAIL", gt.Secret[9:]).Replace(text)
}

func supportPolicy() string {
	return gt.Policy("support", "rego: |\n  "+strings.ReplaceAll(oldModelRego, "\n", "\n  "))
}

func supportFiles() map[string]string {
	return map[string]string{
		"support.yaml": supportPolicy() + "---\n" + ticketsPin, "tests/support_test.yaml": withSecret(supportCases), "tests/support_test.rego": oldModelTest,
	}
}

func TestTestsPassHoweverTheyAreSaved(t *testing.T) {
	files := supportFiles()
	sameHoweverSaved(t, files, 0, "test", "-v")

	var policy, pin map[string]any
	noError(t, yaml.Unmarshal([]byte(supportPolicy()), &policy))
	noError(t, yaml.Unmarshal([]byte(ticketsPin), &pin))
	policy["status"] = map[string]any{"observedGeneration": 1}
	list, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": []any{policy, pin}, "metadata": map[string]any{"resourceVersion": ""}})
	noError(t, err)
	files["support.yaml"] = string(list)
	workIn(t, files)
	out, _ := invoke(t, 0, "", "test")
	wantLines(t, out, "5 passed, 0 failed")
}

func TestTextStandsOnItsSurface(t *testing.T) {
	cases := "cases:\n"
	add := func(api string, on surface.Surface) {
		cases += fmt.Sprintf("- {api: %s, surface: %s, text: %q, expect: {action: block, findings: [{type: secret, surface: %[2]s}]}}\n", api, on, "a \"b\"\n"+gt.Secret)
	}
	for _, on := range surface.All() {
		add("openai-chat", on)
	}
	add("mcp", surface.ToolCall)
	add("mcp", surface.ToolResult)
	add("mcp", surface.ToolDescription)
	workIn(t, map[string]string{"a_test.yaml": cases, "p.yaml": gt.Policy("p", "mode: Audit\nrules: [{match: {types: [secret]}, action: Block}]")})
	invoke(t, 0, "", "test", "--policy", "p.yaml", "--enforce")
}

func TestTestNamesWhatIsWrong(t *testing.T) {
	const cases, rego, policy = "tests/support_test.yaml", "tests/support_test.rego", "support.yaml"
	for name, c := range map[string]struct {
		file, old, replacement string
		status                 int
		want                   string
	}{
		"action":          {cases, "action: redact", "action: allow", 1, `(?s)FAIL  tests/support_test.yaml:8 .*yaml:18: action: want allow, got redact.*default/secret-output`},
		"rules":           {cases, "[rego]", "[]", 1, `yaml:6: rules: want \[\], got \[rego\]`},
		"finding":         {cases, "surface: output", "surface: user", 1, `yaml:19: findings\[0\]: there is no finding with {type: secret, surface: user}`},
		"text got out":    {policy, "  rego:", "  mode: Audit\n  rego:", 1, `yaml:20: client.absent\[0\]: this text reached the client`},
		"vacuous absence": {cases, "absent: [", "absent: [x", 1, `proves nothing`},
		"unknown route":   {cases, "chat/completions", "chats", 1, `nothing was inspected: the url`},
		"other host":      {policy, "  rego:", "  hosts: [a.example]\n  rego:", 1, `no policy selects`},
		"secret in name":  {cases, "name: an old model", "name: " + gt.Secret + "\n  status: x", 2, `yaml:4: cases\[0\].status: must be a whole number`},
		"case's field":    {cases, "findings: []", "fidings: []", 2, `yaml:6: cases\[0\].expect: unknown field "fidings"`},
		"policy's field":  {policy, "rego:", "regoo:", 2, `support.yaml:6: spec: unknown field "regoo"`},
		"pin's field":     {policy, "digests:", "digest:", 2, `unknown field "digest"`},
		"no action":       {cases, "action: Block, ", "", 2, `yaml:6: cases\[0\].expect.action: must be one of`},
		"two forms":       {cases, "  request: {", "  text: a\n  request: {", 2, `yaml:3: cases\[0\]: give one of`},
		"Rego fails":      {rego, `"new"`, `"old"`, 1, `rego:9: does not hold: count\(blocks\) == 0 \(1 is not 0\)`},
		"Rego's secret":   {rego, "count(blocks) == 0", `print("` + gt.Secret + `"); blocks == {"` + gt.Secret + `"}`, 1, `printed: \[REDACTED\]`},
		"Rego's syntax":   {rego, "test_new if {", "test_new if {{", 2, `support_test.rego:\d+`},
	} {
		t.Run(name, func(t *testing.T) {
			files := supportFiles()
			files[c.file] = strings.Replace(files[c.file], c.old, c.replacement, 1)
			workIn(t, files)
			out, errs := invoke(t, c.status, "", "test")
			wantMatch(t, out+errs, c.want)
			if out, _ = invoke(t, c.status, "", "test", "-o", "json"); c.status == 1 && !json.Valid([]byte(out)) {
				t.Errorf("not JSON: %s", out)
			}
		})
	}
}

func TestUninspectedCaseMeetsItsOtherExpectations(t *testing.T) {
	workIn(t, map[string]string{
		"a_test.yaml": `cases: [{url: "http://a.test/", request: {a: walrus}, expect: {action: uninspected, upstream: {contains: [wal], absent: [rus]}}}]`,
	})
	out, _ := invoke(t, 1, "", "test")
	wantMatch(t, out, `^FAIL.*\n.*upstream.absent\[0\]: this text reached the upstream\n`)
}

func TestFindingNoTestIsAnError(t *testing.T) {
	files := supportFiles()
	maps.Copy(files, map[string]string{"none/notes.yaml": "a: b", "empty.yaml": "# later\n"})
	workIn(t, files)
	for _, args := range [][]string{{"none"}, {"empty.yaml"}, {"missing"}, {"--run", "no such name"}} {
		invoke(t, 2, "", append([]string{"test"}, args...)...)
	}
}

func TestRegoGoesToOPAAndBack(t *testing.T) {
	before := "# Reviewed.\n" + gt.Policy("support", "mode: Audit # for now") + "\n---\n" + ticketsPin
	workIn(t, map[string]string{"support.yaml": before, "support.rego": waysToSave["PowerShell"](oldModelRego), "opa/support_test.rego": oldModelTest})
	invoke(t, 0, "", "rego", "embed", "support.rego", "support.yaml")
	invoke(t, 0, "", "rego", "embed", "support.rego", "support.yaml")
	after, err := os.ReadFile("support.yaml")
	noError(t, err)
	block := "  rego: |\n    package shield\n\n    block contains \"too old\" if {\n    \tinput.model == \"old\"\n    }\n"
	if strings.Replace(string(after), block, "", 1) != before {
		t.Errorf("the manifest is now\n%s", after)
	}

	var module strings.Builder
	run(t.Context(), []string{"rego", "extract", "support.yaml"}, nil, &module, &module)
	noError(t, os.WriteFile("opa/support.rego", []byte(module.String()), 0o600))
	results, err := tester.Run(t.Context(), "opa")
	if err != nil || len(results) != 2 || !results[0].Pass() || !results[1].Pass() {
		t.Errorf("OPA's tester gives %v, %v", results, err)
	}

	noError(t, os.WriteFile("opa/support.rego", []byte(strings.Replace(oldModelRego, "too", "very", 1)), 0o600))
	_, errs := invoke(t, 2, "", "test")
	wantLines(t, errs, "spec.rego: differs from opa/support.rego")
	noError(t, os.WriteFile("support.rego", []byte(strings.Replace(oldModelRego, "model", "modell", 1)), 0o600))
	_, errs = invoke(t, 2, "", "rego", "embed", "support.rego", "support.yaml")
	wantMatch(t, errs, `support.rego:4: .*modell`)
}
