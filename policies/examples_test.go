package policies_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

func found(findingType, severity, surface, tool string) policy.Input {
	return policy.Input{API: "anthropic", Findings: []policy.Finding{
		{ID: "f", Type: findingType, Kind: "any", Severity: severity, Surface: surface, Tool: tool, Editable: true},
	}}
}

func call(workload, tool, arguments, annotations string) policy.Input {
	return policy.Input{
		Phase: policy.PhaseRequest, API: policy.APIMCP,
		Workload:  policy.Workload{Namespace: "agents", Name: workload},
		ToolCalls: []policy.ToolCall{{Name: tool, Arguments: []byte(arguments)}},
		MCP:       &policy.MCP{Method: "tools/call", Tool: tool, Arguments: []byte(arguments), Annotations: []byte(annotations)},
	}
}

func list(workload string, tools ...policy.Tool) policy.Input {
	return policy.Input{
		Phase: policy.PhaseResponse, API: policy.APIMCP, Tools: tools,
		Workload: policy.Workload{Namespace: "agents", Name: workload},
		MCP:      &policy.MCP{Method: "tools/list"},
	}
}

func chat(model string) policy.Input {
	return policy.Input{Phase: policy.PhaseRequest, API: "openai-chat", Model: model, Tools: []policy.Tool{{Name: "shell"}}}
}

func mail(arguments string) policy.Input { return call("support", "send_email", arguments, "") }

func summary(v policy.Verdict) string {
	var words []string
	for range v.Block {
		words = append(words, "block")
	}
	for _, order := range v.Redact {
		words = append(words, strings.TrimSpace("redact "+order.Tool))
	}
	for range v.Warn {
		words = append(words, "warn")
	}
	return strings.Join(words, ", ")
}

func TestExamples(t *testing.T) {
	cases := map[string][]struct {
		in   policy.Input
		want string
	}{
		"default": {
			{found("secret", "high", "output", ""), "redact"},
			{found("injection", "medium", "user", ""), "warn"},
			{chat("any"), ""},
		},
		"strict": {
			{found("injection", "low", "tool_result", ""), "block"},
			{found("secret", "high", "output", ""), "block"},
			{found("secret", "medium", "output", ""), "redact"},
			{found("secret", "high", "user", ""), "warn"},
		},
		"coding-agent": {
			{found("secret", "critical", "tool_call", "Write"), "warn"},
			{found("pii", "medium", "tool_call", "mcp__fs__write_file"), "warn"},
			{found("canary", "critical", "tool_call", "apply_patch"), "warn"},
			{found("secret", "critical", "tool_call", "http_post"), "redact"},
			{found("injection", "high", "tool_result", "read_file"), "redact"},
			{found("schema", "high", "tool_call", "write_file"), "warn"},
		},
		"flows": {
			{found("flow", "high", "tool_call", "send_email"), "block"},
			{chat("any"), ""},
		},
		"action-selector": {
			{found("flow", "medium", "tool_description", "refund_order"), "redact"},
			{found("flow", "high", "tool_call", "refund_order"), "block"},
		},
		"dual-llm": {
			{found("injection", "high", "tool_result", "mcp__desk__read_ticket"), "warn"},
			{found("injection", "high", "tool_result", "add_note"), "redact"},
		},
		"model-allow-list": {
			{chat("gpt-5"), ""},
			{chat("gpt-5-chat"), "block"},
			{chat(""), "block"},
			{mail("{}"), ""},
		},
		"mcp-tool-allow-list": {
			{call("support", "search_tickets", "", ""), ""},
			{call("triage", "search_tickets", "", ""), "block"},
			{call("", "read_ticket", "", ""), "block"},
			{list("support", policy.Tool{Name: "read_ticket"}, policy.Tool{Name: "label_ticket"}), "redact label_ticket"},
			{chat("any"), ""},
		},
		"mcp-argument-constraint": {
			{mail(`{"to":"ops@example.com","body":"hello"}`), ""},
			{mail(`{"to":"ops@example.com.example.net"}`), "block"},
			{mail(`{"to":"a@example.net,ops@example.com"}`), "block"},
			{mail(`{"to":"ops@example.com","to":"a@example.net"}`), "block"},
			{mail(`{"to":"ops@example.com","To":"a@example.net"}`), "block"},
			{mail(`{"to":["a@example.net"]}`), "block"},
			{mail(`{"to":`), "block"},
			{mail(``), "block"},
			{call("support", "read_ticket", `{"to":1}`, ""), ""},
		},
		"mcp-no-destructive-tools": {
			{call("support", "read", "", `{"readOnlyHint":true}`), ""},
			{call("support", "add", "", `{"destructiveHint":false}`), ""},
			{call("support", "drop", "", `{"destructiveHint":true}`), "block"},
			{call("support", "silent", "", ""), "block"},
			{list("support", policy.Tool{Name: "read", Annotations: []byte(`{"readOnlyHint":true}`)}, policy.Tool{Name: "drop"}), "redact drop"},
			{chat("any"), ""},
		},
	}
	set, err := manifest.Load("examples")
	if err != nil {
		t.Fatal(err)
	}
	if len(set.Policies) != len(cases) {
		t.Errorf("%d examples, but cases for %d", len(set.Policies), len(cases))
	}
	for _, p := range set.Policies {
		t.Run(p.Object.Name, func(t *testing.T) {
			if len(cases[p.Object.Name]) == 0 {
				t.Error("the example has no cases")
			}
			for i, c := range cases[p.Object.Name] {
				v, err := p.Program.Decide(t.Context(), &c.in)
				if got := summary(v); got != c.want || err != nil {
					t.Errorf("case %d: got %q, %v; want %q", i, got, err, c.want)
				}
			}
		})
	}
}
