package policy

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// maxTextlessItems bounds each list of a textless input.
const maxTextlessItems = 128

// Textless returns the input as JSON that is fit for a log. Arguments are null,
// annotations keep only their hints, long lists are cut, and every other string that
// a peer may have chosen goes through mask.
func (in *Input) Textless(mask func(string) string) (json.RawMessage, error) {
	bare := *in
	bare.Flow = nil // It quotes arguments.
	bare.Findings = in.Findings[:min(len(in.Findings), maxTextlessItems)]
	bare.Tools = in.Tools[:min(len(in.Tools), maxTextlessItems)]
	bare.ToolCalls = slices.Clone(in.ToolCalls[:min(len(in.ToolCalls), maxTextlessItems)])
	for i := range bare.ToolCalls {
		bare.ToolCalls[i].Arguments = nil
	}
	if in.MCP != nil {
		bare.MCP = new(*in.MCP)
		bare.MCP.Arguments = nil
	}
	term, _ := inputTerm(context.Background(), &bare, readSet{{}: true}) // What does not parse is null.
	value, err := ast.JSON(term.Value)
	if err != nil {
		return nil, err
	}
	return json.Marshal(withoutText("", value, mask))
}

func withoutText(name string, value any, mask func(string) string) any {
	switch name {
	case "workload", "type", "kind", "surface", "api", "host":
		return value
	case "arguments":
		return nil
	case "annotations":
		all, _ := value.(map[string]any)
		hints := map[string]bool{}
		for _, hint := range []string{"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"} {
			if is, ok := all[hint].(bool); ok {
				hints[hint] = is
			}
		}
		return hints
	}
	switch v := value.(type) {
	case string:
		return mask(v)
	case []any:
		value = v[:min(len(v), maxTextlessItems)]
		for i := range min(len(v), maxTextlessItems) {
			v[i] = withoutText(name, v[i], mask)
		}
	case map[string]any:
		for key, member := range v {
			v[key] = withoutText(key, member, mask)
		}
	}
	return value
}
