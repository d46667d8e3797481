package policy

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/policies"
)

// stockBatch is how many findings the stock Rego decides between two looks at
// the deadline. The first batch always runs, so that a deadline used up by
// another policy's Rego cannot take away the default actions.
const stockBatch = 32

// stockQuery is shared by all programs, which pass their rules as input.
var stockQuery = sync.OnceValues(func() (*query, error) {
	names, err := fs.Glob(policies.Stock, "stock/*.rego")
	if err != nil {
		return nil, fmt.Errorf("listing the stock Rego: %w", err)
	}
	sources := make(map[string]string, len(names))
	for _, name := range names {
		source, err := policies.Stock.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("reading the stock Rego: %w", err)
		}
		sources[name] = string(source)
	}
	compiler, err := ast.CompileModules(sources)
	if err != nil {
		return nil, fmt.Errorf("compiling the stock Rego: %w", err)
	}
	return prepare(compiler, ast.MustParseRef("data.stock.orders"))
})

// decideStock adds the orders of the policy's rules and of the defaults to v.
func (p *Program) decideStock(ctx context.Context, in *Input, v *Verdict) error {
	decided := 0
	for batch := range slices.Chunk(in.Findings, stockBatch) {
		if decided > 0 && ctx.Err() != nil {
			return interrupted(ctx)
		}
		orders, err := p.stock.members(context.WithoutCancel(ctx), p.stockInput(in, batch))
		if err != nil {
			return fmt.Errorf("evaluating the stock Rego: %w", err)
		}
		for _, order := range orders {
			v.addStock(order)
		}
		decided += len(batch)
	}
	return nil
}

func (p *Program) stockInput(in *Input, findings []Finding) *ast.Term {
	items := []item{
		text("phase", in.Phase),
		text("api", in.API),
		field("findings", arrayOf(findings, findingTerm)),
	}
	if p.rules != nil {
		items = append(items, field("rules", p.rules))
	}
	return ast.ObjectTerm(items...)
}

func (v *Verdict) addStock(member *ast.Term) {
	outcome := member.Get(key("outcome"))
	order := Order{
		Rule:    textOf(outcome, "rule"),
		Reason:  textOf(member, "reason"),
		Finding: textOf(member, "finding"),
		Scope:   Scope(textOf(outcome, "scope")),
	}
	switch v1alpha1.Action(textOf(outcome, "action")) {
	case v1alpha1.ActionBlock:
		v.Block = append(v.Block, order)
	case v1alpha1.ActionRedact:
		v.Redact = append(v.Redact, order)
	default:
		v.Warn = append(v.Warn, order)
	}
}

// rulesTerm gives rules the form that policies/stock/rules.rego describes.
func rulesTerm(rules []v1alpha1.Rule) (*ast.Term, error) {
	var terms []*ast.Term
	for i, rule := range rules {
		name := rule.Name
		if name == "" {
			name = fmt.Sprintf("rules[%d]", i)
		}
		switch rule.Action {
		case v1alpha1.ActionBlock, v1alpha1.ActionRedact, v1alpha1.ActionWarn, v1alpha1.ActionAllow:
		default:
			return nil, fmt.Errorf("rules[%d]: unknown action %q", i, rule.Action)
		}
		terms = append(terms, ast.ObjectTerm(
			text("name", name),
			text("action", string(rule.Action)),
			field("match", matchTerm(rule.Match)),
		))
	}
	if terms == nil {
		return nil, nil //nolint:nilnil // No rules is no term.
	}
	return ast.ArrayTerm(terms...), nil
}

func matchTerm(m v1alpha1.Match) *ast.Term {
	var items []item
	if len(m.Types) > 0 {
		items = append(items, field("types", arrayOf(m.Types, ast.StringTerm)))
	}
	if len(m.Surfaces) > 0 {
		items = append(items, field("surfaces", arrayOf(m.Surfaces, ast.StringTerm)))
	}
	if m.MinSeverity != "" {
		items = append(items, text("min_severity", m.MinSeverity))
	}
	if len(m.Kinds) > 0 {
		items = append(items, text("kinds", globsPattern(m.Kinds)))
	}
	if len(m.Tools) > 0 {
		items = append(items, text("tools", globsPattern(m.Tools)))
	}
	return ast.ObjectTerm(items...)
}

// globsPattern joins globs into a regular expression, which gives only "*" a
// meaning and takes linear time on the names that a server chooses.
func globsPattern(globs []string) string {
	patterns := make([]string, len(globs))
	for i, glob := range globs {
		literals := strings.Split(glob, "*")
		for j, literal := range literals {
			literals[j] = regexp.QuoteMeta(literal)
		}
		patterns[i] = strings.Join(literals, ".*")
	}
	return "(?s)^(?:" + strings.Join(patterns, "|") + ")$"
}
