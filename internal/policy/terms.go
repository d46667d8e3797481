package policy

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"
)

// item is a key of a Rego object, and its value.
type item = [2]*ast.Term

func key(name string) *ast.Term               { return ast.StringTerm(name) }
func field(name string, value *ast.Term) item { return item{key(name), value} }
func text(name, value string) item            { return field(name, ast.StringTerm(value)) }
func flag(name string, value bool) item       { return field(name, ast.InternedTerm(value)) }

// textOf returns a string field of an object, or "".
func textOf(object *ast.Term, name string) string {
	if term := object.Get(key(name)); term != nil {
		if s, ok := term.Value.(ast.String); ok {
			return string(s)
		}
	}
	return ""
}

func arrayOf[T any](values []T, term func(T) *ast.Term) *ast.Term {
	terms := make([]*ast.Term, len(values))
	for i, value := range values {
		terms[i] = term(value)
	}
	return ast.ArrayTerm(terms...)
}

// inputTerm builds the parts of the input that are read. JSON that is over a
// limit is null in it, and comes with an error.
func inputTerm(ctx context.Context, in *Input, reads readSet) (*ast.Term, error) {
	var firstErr error
	parsed := func(data []byte, parent, name string) item {
		if !reads.has(parent, name) {
			return field(name, ast.InternedNullTerm)
		}
		term, err := parseJSON(ctx, data)
		if firstErr == nil {
			firstErr = err
		}
		return field(name, term)
	}
	items := []item{
		text("version", InputVersion),
		text("phase", in.Phase),
		text("api", in.API),
		text("host", in.Host),
		text("model", in.Model),
		flag("complete", in.Complete),
	}
	if reads.hasAny("workload") {
		items = append(items, field("workload", workloadTerm(in.Workload)))
	}
	if reads.hasAny("findings") {
		items = append(items, field("findings", arrayOf(in.Findings, findingTerm)))
	}
	if reads.hasAny("tool_calls") {
		items = append(items, field("tool_calls", arrayOf(in.ToolCalls, func(c ToolCall) *ast.Term {
			return ast.ObjectTerm(text("id", c.ID), text("name", c.Name), parsed(c.Arguments, "tool_calls", "arguments"))
		})))
	}
	if reads.hasAny("tools") {
		items = append(items, field("tools", arrayOf(in.Tools, func(t Tool) *ast.Term {
			return ast.ObjectTerm(text("name", t.Name), parsed(t.Annotations, "tools", "annotations"), text("pin", t.Pin))
		})))
	}
	if m := in.MCP; m != nil && reads.hasAny("mcp") {
		items = append(items, field("mcp", ast.ObjectTerm(
			text("server", m.Server),
			text("method", m.Method),
			text("tool", m.Tool),
			parsed(m.Arguments, "mcp", "arguments"),
			parsed(m.Annotations, "mcp", "annotations"),
			text("pin", m.Pin),
			flag("input_schema_known", m.InputSchemaKnown),
			flag("output_schema_known", m.OutputSchemaKnown),
		)))
	}
	if in.Flow != nil && reads.hasAny("flow") {
		items = append(items, field("flow", flowTerm(in.Flow)))
	}
	return ast.ObjectTerm(items...), firstErr
}

func workloadTerm(w Workload) *ast.Term {
	labels := make([]item, 0, len(w.Labels))
	for name, value := range w.Labels {
		labels = append(labels, text(name, value))
	}
	return ast.ObjectTerm(
		text("namespace", w.Namespace),
		text("name", w.Name),
		field("labels", ast.ObjectTerm(labels...)),
		text("principal", w.Principal),
	)
}

func findingTerm(f Finding) *ast.Term {
	return ast.ObjectTerm(
		text("id", f.ID),
		text("type", f.Type),
		text("kind", f.Kind),
		text("severity", f.Severity),
		field("score", ast.FloatNumberTerm(f.Score)),
		text("surface", f.Surface),
		text("tool", f.Tool),
		flag("latest", f.Latest),
		flag("editable", f.Editable),
		field("count", ast.InternedTerm(f.Count)),
		text("exception", f.Exception),
		field("call", ast.InternedTerm(f.Call)),
	)
}
