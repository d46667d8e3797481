package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

// Flow is what an LLM request's history says about the calls of its reply.
// policies/input.schema.json describes the fields of it and its parts.
type Flow struct {
	Hidden bool
	Reads  []Read
	// Calls has an element for each of [Input.ToolCalls].
	Calls []CallFlow
}

// Read stands for the results of one tool that the model has read.
type Read struct {
	Tool              string
	Labels            []string
	Flagged, ThisTurn bool
}

// CallFlow is the facts about one call.
type CallFlow struct {
	Position                       int
	Name                           string
	Labels                         []string
	Declared, Permitted, OverLimit bool
	CallsThisTurn                  int
	Action                         string
	ByUser, ByData, ByHijack       string
	Hijacked                       bool
	Values                         []Value
	Unplanned                      bool
	References                     []Reference
}

// Reference is an argument that holds quarantined text.
type Reference struct {
	Argument string
	Allowed  bool
}

// Value is an argument, or an address within one, and where it came from.
type Value struct {
	Argument, Text, Tool string
	ValueTraits
}

// ValueTraits is what the presets go by.
type ValueTraits struct {
	Use, Form, Origin, Place                    string
	Extended, Cited, Ordered, Hijacked, Allowed bool
}

// ReadsFlow reports whether the policy's own Rego may read the facts about calls.
func (p *Program) ReadsFlow() bool { return p.module != nil && p.module.reads.has("flow", "calls") }

// Breaches returns the kinds of flow finding that the stock Rego sees in a call,
// sorted. Values that are alike are judged once, which bounds Rego's work.
func (p *Program) Breaches(ctx context.Context, preset v1alpha1.FlowPreset, history *Flow, call CallFlow) ([]string, error) {
	seen := map[ValueTraits]bool{}
	call.Values = slices.DeleteFunc(slices.Clone(call.Values), func(v Value) bool {
		repeats := seen[v.ValueTraits]
		seen[v.ValueTraits] = true
		return repeats
	})
	members, err := p.stock.breaches.members(ctx, ast.ObjectTerm(
		text("preset", string(cmp.Or(preset, v1alpha1.FlowPresetDefault))),
		flag("hidden", history.Hidden),
		field("reads", arrayOf(history.Reads, readTerm)),
		field("call", callFlowTerm(call, func(v Value) *ast.Term { return ast.ObjectTerm(v.items()...) })),
	))
	kinds := make([]string, len(members))
	for i, member := range members {
		kind, _ := member.Value.(ast.String)
		kinds[i] = string(kind)
	}
	return kinds, err
}

func flowTerm(f *Flow) *ast.Term {
	valueTerm := func(v Value) *ast.Term {
		return ast.ObjectTerm(append(v.items(), text("argument", v.Argument), text("value", v.Text), text("tool", v.Tool))...)
	}
	return ast.ObjectTerm(
		flag("hidden", f.Hidden),
		field("reads", arrayOf(f.Reads, readTerm)),
		field("calls", arrayOf(f.Calls, func(c CallFlow) *ast.Term { return callFlowTerm(c, valueTerm) })),
	)
}

func readTerm(r Read) *ast.Term {
	return ast.ObjectTerm(
		text("tool", r.Tool), field("labels", arrayOf(r.Labels, ast.StringTerm)), flag("flagged", r.Flagged), flag("this_turn", r.ThisTurn),
	)
}

func callFlowTerm(c CallFlow, valueTerm func(Value) *ast.Term) *ast.Term {
	return ast.ObjectTerm(
		field("position", ast.InternedTerm(c.Position)),
		text("name", c.Name),
		field("labels", arrayOf(c.Labels, ast.StringTerm)),
		flag("declared", c.Declared),
		flag("permitted", c.Permitted),
		flag("over_limit", c.OverLimit),
		field("calls_this_turn", ast.InternedTerm(c.CallsThisTurn)),
		text("action", c.Action),
		field("asked_by", ast.ObjectTerm(text("user", c.ByUser), text("data", c.ByData), text("hijack", c.ByHijack))),
		flag("hijacked", c.Hijacked),
		field("values", arrayOf(c.Values, valueTerm)),
		flag("planned", !c.Unplanned),
		field("references", arrayOf(c.References, func(r Reference) *ast.Term {
			return ast.ObjectTerm(text("argument", r.Argument), flag("allowed", r.Allowed))
		})),
	)
}

func (v ValueTraits) items() []item {
	return []item{
		text("use", v.Use), text("form", v.Form), text("origin", v.Origin), text("place", v.Place), flag("extended", v.Extended),
		flag("cited", v.Cited), flag("ordered", v.Ordered), flag("hijacked", v.Hijacked), flag("allowed", v.Allowed),
	}
}
