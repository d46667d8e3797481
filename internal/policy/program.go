package policy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

// Program is a compiled policy. It is immutable and safe for concurrent use.
type Program struct {
	stock *stock
	// rules is spec.rules as the stock Rego reads it, or nil.
	rules *ast.Term
	// matchesTools is true if a rule looks at a finding's tool.
	matchesTools bool
	// module is spec.rego, or nil.
	module *module
}

// Compile prepares the rules and the Rego of spec, and keeps no reference to
// it. A fault in the Rego is a [*RegoError].
func Compile(spec *v1alpha1.ShieldPolicySpec) (*Program, error) {
	var (
		p   Program
		err error
	)
	if p.stock, err = sharedStock(); err != nil {
		return nil, err
	}
	if len(spec.Rules) > 0 {
		if p.rules, err = rulesTerm(spec.Rules); err != nil {
			return nil, err
		}
		p.matchesTools = slices.ContainsFunc(spec.Rules, func(r v1alpha1.Rule) bool { return len(r.Match.Tools) > 0 })
	}
	if source := spec.Rego; strings.TrimSpace(source) != "" {
		if p.module, err = withinDeadline(func() (*module, error) { return compileModule(source) }); err != nil {
			return nil, err
		}
	}
	return &p, nil
}

// HasRego reports whether the policy has Rego of its own. Without any, Decide
// reads only the Phase, API and Findings of its input.
func (p *Program) HasRego() bool { return p.module != nil }

// Decide gives the policy's verdict on one message.
//
// An error never cancels a verdict: with one, the Verdict still holds every
// order that was reached, and the caller must carry them out. Errors hold no
// inspected text, and wrap ctx's error if that is their cause.
func (p *Program) Decide(ctx context.Context, in *Input) (Verdict, error) {
	if len(in.Findings) == 0 && p.module == nil {
		return Verdict{}, nil
	}
	var v Verdict
	err := p.decideStock(ctx, in, &v)
	if p.module != nil {
		err = errors.Join(err, p.module.decide(ctx, in, &v))
	}
	for _, orders := range [][]Order{v.Block, v.Redact, v.Warn} {
		slices.SortFunc(orders, compareOrders)
	}
	return v, err
}

func compareOrders(a, b Order) int {
	return cmp.Or(
		cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Finding, b.Finding),
		cmp.Compare(a.Tool, b.Tool),
		cmp.Compare(a.Scope, b.Scope),
		cmp.Compare(a.Reason, b.Reason),
	)
}
