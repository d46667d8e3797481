package policy

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/shieldmesh/shieldmesh/policies"
)

func fullInput() *Input {
	return &Input{
		Phase: PhaseRequest, API: APIMCP, Host: "tools.example", Model: "m", Complete: true,
		Workload: Workload{Namespace: "ns", Name: "w", Labels: map[string]string{"app": "a"}, Principal: "spiffe://p"},
		Findings: []Finding{{
			ID: "f", Type: "secret", Kind: "k", Severity: "high", Score: 0.5, Surface: "tool_call", Tool: "t", Editable: true, Count: 2,
		}},
		ToolCalls: []ToolCall{{ID: "c", Name: "t", Arguments: []byte(`{"a":1}`)}},
		Tools:     []Tool{{Name: "t", Pin: "changed"}},
		MCP: &MCP{
			Server: "tools.example/mcp", Method: "tools/call", Tool: "t", Arguments: []byte(`{"a":2}`),
			Annotations: []byte(`{"readOnlyHint":true}`), Pin: "approved", InputSchemaKnown: true,
		},
	}
}

func unmarshal[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func inputJSON(t *testing.T, in *Input) any {
	t.Helper()
	term, err := inputTerm(t.Context(), in, readSet{{}: true})
	if err != nil {
		t.Fatal(err)
	}
	return unmarshal[any](t, toJSON(t, term))
}

func toJSON(t *testing.T, term *ast.Term) string {
	t.Helper()
	text, err := json.Marshal(ast.MustJSON(term.Value))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestInput(t *testing.T) {
	want := unmarshal[any](t, `{
		"version": "v1", "phase": "request", "api": "mcp", "host": "tools.example", "model": "m", "complete": true,
		"workload": {"namespace": "ns", "name": "w", "labels": {"app": "a"}, "principal": "spiffe://p"},
		"findings": [{"id": "f", "type": "secret", "kind": "k", "severity": "high", "score": 0.5,
			"surface": "tool_call", "tool": "t", "latest": false, "editable": true, "count": 2, "exception": "", "call": 0}],
		"tool_calls": [{"id": "c", "name": "t", "arguments": {"a": 1}}],
		"tools": [{"name": "t", "annotations": {}, "pin": "changed"}],
		"mcp": {"server": "tools.example/mcp", "method": "tools/call", "tool": "t", "arguments": {"a": 2},
			"annotations": {"readOnlyHint": true}, "pin": "approved", "input_schema_known": true, "output_schema_known": false}
	}`)
	if diff := cmp.Diff(want, inputJSON(t, fullInput())); diff != "" {
		t.Errorf("input (-want +got):\n%s", diff)
	}
}

// The schema allows no other fields and requires all of its own, so an input
// that is valid has exactly the fields that it describes.
func TestSchemaDescribesTheInput(t *testing.T) {
	schema := unmarshal[*jsonschema.Schema](t, policies.InputSchema)
	var checkExact func(s *jsonschema.Schema, optional int)
	checkExact = func(s *jsonschema.Schema, optional int) {
		if s.Items != nil {
			checkExact(s.Items, 0)
		}
		if len(s.Properties) > 0 && (s.AdditionalProperties == nil || len(s.Required)+optional != len(s.Properties)) {
			t.Errorf("%q is open, or has optional fields", s.Description)
		}
		for _, property := range s.Properties {
			checkExact(property, 0)
		}
	}
	checkExact(schema, len([]string{"mcp", "flow"}))
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, in := range []*Input{fullInput(), {Phase: PhaseResponse}, {Phase: PhaseResponse, Flow: fullFlow()}} {
		if err := resolved.Validate(inputJSON(t, in)); err != nil {
			t.Error(err)
		}
	}
}
