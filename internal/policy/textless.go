package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
)

// maxTextlessItems bounds each list of a textless input.
const maxTextlessItems = 128

// Textless returns the input as JSON that is fit for a log. Arguments are null,
// annotations keep only their hints, long lists are cut, and every other string that
// a peer may have chosen goes through mask.
func (in *Input) Textless(mask func(string) string) json.RawMessage {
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
	return appendMasked(nil, term, mask)
}

// appendMasked appends a term as JSON. A nil mask leaves it as it is.
func appendMasked(out []byte, term *ast.Term, mask func(string) string) []byte {
	switch v := term.Value.(type) {
	case ast.String:
		if mask != nil {
			v = ast.String(mask(string(v)))
		}
		out, _ = jsontext.AppendQuote(out, v) // Invalid UTF-8, the only error, comes out as U+FFFD.
		return out
	case *ast.Array:
		out = append(out, '[')
		for i := range v.Len() {
			out = append(appendMasked(out, v.Elem(i), mask), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case ast.Object:
		out = append(out, '{')
		v.Foreach(func(name, value *ast.Term) { out = append(appendMember(out, name, value, mask), ',') })
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	default:
		return append(out, v.String()...)
	}
}

func appendMember(out []byte, name, value *ast.Term, mask func(string) string) []byte {
	if mask != nil {
		switch name, _ := name.Value.(ast.String); name {
		case "workload", "type", "kind", "surface", "api", "host":
			mask = nil
		case "arguments":
			value = ast.InternedNullTerm
		case "annotations":
			value = hintsOf(value)
		}
	}
	return appendMasked(append(appendMasked(out, name, nil), ':'), value, mask)
}

func hintsOf(annotations *ast.Term) *ast.Term {
	var hints []item
	for _, name := range []string{"readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"} {
		if hint := annotations.Get(key(name)); hint != nil {
			if is, ok := hint.Value.(ast.Boolean); ok {
				hints = append(hints, flag(name, bool(is)))
			}
		}
	}
	return ast.ObjectTerm(hints...)
}
