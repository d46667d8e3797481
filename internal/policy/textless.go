package policy

import (
	"context"
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
)

// maxTextlessItems bounds each list of a textless input.
const maxTextlessItems = 128

// textlessInput has the shape of [inputTerm], but for the flow, which quotes arguments.
// Building terms only to encode them would cost more than the rest of a warning.
type textlessInput struct {
	Version   string           `json:"version"`
	Phase     string           `json:"phase"`
	API       string           `json:"api"`
	Host      string           `json:"host"`
	Model     string           `json:"model"`
	Complete  bool             `json:"complete"`
	Workload  textlessWorkload `json:"workload"`
	Findings  []Finding        `json:"findings"`
	ToolCalls []textlessCall   `json:"tool_calls"`
	Tools     []textlessTool   `json:"tools"`
	MCP       *textlessMCP     `json:"mcp,omitzero"`
}

type textlessWorkload struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels"`
	Principal string            `json:"principal"`
}

// null always encodes as that.
type null *struct{}

type textlessCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments null   `json:"arguments"`
}

type textlessTool struct {
	Name        string          `json:"name"`
	Annotations map[string]bool `json:"annotations"`
	Pin         string          `json:"pin"`
}

type textlessMCP struct {
	Server            string          `json:"server"`
	Method            string          `json:"method"`
	Tool              string          `json:"tool"`
	Arguments         null            `json:"arguments"`
	Annotations       map[string]bool `json:"annotations"`
	Pin               string          `json:"pin"`
	InputSchemaKnown  bool            `json:"input_schema_known"`
	OutputSchemaKnown bool            `json:"output_schema_known"`
}

var textlessOptions = jsonv2.JoinOptions(jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Textless returns the input as JSON that is fit for a log. Arguments are null,
// annotations keep only their hints, long lists are cut, and every other string that
// a peer may have chosen goes through mask.
func (in *Input) Textless(mask func(string) string) json.RawMessage {
	out := textlessInput{
		Version: InputVersion, Phase: in.Phase, API: in.API, Host: mask(in.Host), Model: mask(in.Model), Complete: in.Complete,
		Workload: textlessWorkload(in.Workload),
		Findings: firstItems(in.Findings, func(f Finding) Finding {
			f.Tool, f.Exception = mask(f.Tool), mask(f.Exception)
			return f
		}),
		ToolCalls: firstItems(in.ToolCalls, func(c ToolCall) textlessCall { return textlessCall{ID: mask(c.ID), Name: mask(c.Name)} }),
		Tools:     firstItems(in.Tools, func(t Tool) textlessTool { return textlessTool{mask(t.Name), hintsOf(t.Annotations), t.Pin} }),
	}
	if m := in.MCP; m != nil {
		out.MCP = &textlessMCP{
			Server: mask(m.Server), Method: mask(m.Method), Tool: mask(m.Tool), Annotations: hintsOf(m.Annotations), Pin: m.Pin,
			InputSchemaKnown: m.InputSchemaKnown, OutputSchemaKnown: m.OutputSchemaKnown,
		}
	}
	encoded, err := jsonv2.Marshal(&out, textlessOptions)
	if err != nil {
		return nil // Only a score of NaN has no JSON.
	}
	return encoded
}

func firstItems[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, min(len(items), maxTextlessItems))
	for i := range converted {
		converted[i] = convert(items[i])
	}
	return converted
}

func hintsOf(annotations []byte) map[string]bool {
	if len(annotations) == 0 {
		return nil
	}
	term, _ := parseJSON(context.Background(), annotations) // What does not parse is null.
	hints := map[string]bool{}
	for _, name := range []string{"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"} {
		if hint := term.Get(key(name)); hint != nil {
			if is, ok := hint.Value.(ast.Boolean); ok {
				hints[name] = bool(is)
			}
		}
	}
	return hints
}
