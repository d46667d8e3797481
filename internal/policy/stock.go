package policy

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/policies"
)

const (
	// graceEvaluations are made in each decision even after the deadline, so
	// that another policy's slow Rego cannot take away the default actions.
	graceEvaluations = 32

	maxAnswers       = 8192
	maxQuestionBytes = 512
)

// stock is the stock Rego, which all programs share. Traffic keeps raising the
// same few questions, so it remembers its answers.
type stock struct {
	query, breaches *query

	mu      sync.RWMutex
	answers map[question]answer
}

// question is all that the stock Rego is told, and so all that its answer
// can depend on.
type question struct {
	rules                                      *ast.Term
	phase, api                                 string
	findingType, kind, severity, surface, tool string
	latest, editable                           bool
}

// answer is the action for a finding, and its order but for the finding's ID.
type answer struct {
	action v1alpha1.Action
	order  Order
}

var sharedStock = sync.OnceValues(func() (*stock, error) {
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
	q, err := prepare(compiler, ast.MustParseRef("data.stock.orders"))
	if err != nil {
		return nil, err
	}
	breaches, err := prepare(compiler, ast.MustParseRef("data.stock.breaches"))
	if err != nil {
		return nil, err
	}
	return &stock{query: q, breaches: breaches, answers: map[question]answer{}}, nil
})

// decideStock adds the orders of the policy's rules and of the defaults to v.
func (p *Program) decideStock(ctx context.Context, in *Input, v *Verdict) error {
	var lastErr error
	evaluations := 0
	for i := range in.Findings {
		f := &in.Findings[i]
		if f.Exception != "" {
			continue
		}
		q := question{
			rules: p.rules, phase: in.Phase, api: in.API,
			findingType: f.Type, kind: f.Kind, severity: f.Severity, surface: f.Surface,
			latest: f.Latest, editable: f.Editable,
		}
		if p.matchesTools {
			q.tool = f.Tool
		}
		a, known := p.stock.recall(q)
		if !known {
			if evaluations++; evaluations > graceEvaluations && ctx.Err() != nil {
				lastErr = ctx.Err()
				continue
			}
			var err error
			if a, err = p.stock.evaluate(context.WithoutCancel(ctx), q); err != nil {
				lastErr = err
				continue
			}
			p.stock.remember(q, a)
		}
		v.add(a, f.ID)
	}
	if lastErr != nil {
		return fmt.Errorf("evaluating the stock Rego: %w", lastErr)
	}
	return nil
}

func (s *stock) recall(q question) (answer, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	a, known := s.answers[q]
	return a, known
}

func (s *stock) remember(q question, a answer) {
	size := 0
	for _, name := range []*string{&q.phase, &q.api, &q.findingType, &q.kind, &q.severity, &q.surface, &q.tool} {
		if size += len(*name); size > maxQuestionBytes {
			return
		}
		// The name may be a slice of a whole body.
		*name = strings.Clone(*name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.answers) >= maxAnswers {
		clear(s.answers)
	}
	s.answers[q] = a
}

func (s *stock) evaluate(ctx context.Context, q question) (answer, error) {
	orders, err := s.query.members(ctx, stockInput(q.rules, q.phase, q.api, ast.ObjectTerm(
		text("id", ""),
		text("type", q.findingType),
		text("kind", q.kind),
		text("severity", q.severity),
		text("surface", q.surface),
		text("tool", q.tool),
		flag("latest", q.latest),
		flag("editable", q.editable),
	)))
	return answerOf(orders), err
}

func stockInput(rules *ast.Term, phase, api string, findings ...*ast.Term) *ast.Term {
	items := []item{text("phase", phase), text("api", api), field("findings", ast.ArrayTerm(findings...))}
	if rules != nil {
		items = append(items, field("rules", rules))
	}
	return ast.ObjectTerm(items...)
}

// answerOf reads the stock Rego's orders for one finding.
func answerOf(orders []*ast.Term) answer {
	if len(orders) == 0 {
		return answer{action: v1alpha1.ActionAllow}
	}
	outcome := orders[0].Get(key("outcome"))
	return answer{
		action: v1alpha1.Action(textOf(outcome, "action")),
		order: Order{
			Rule:   textOf(outcome, "rule"),
			Reason: textOf(orders[0], "reason"),
			Scope:  Scope(textOf(outcome, "scope")),
		},
	}
}

func (v *Verdict) add(a answer, finding string) {
	a.order.Finding = finding
	switch a.action {
	case v1alpha1.ActionBlock:
		v.Block = append(v.Block, a.order)
	case v1alpha1.ActionRedact:
		v.Redact = append(v.Redact, a.order)
	case v1alpha1.ActionWarn:
		v.Warn = append(v.Warn, a.order)
	case v1alpha1.ActionAllow:
	}
}
