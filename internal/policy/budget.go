package policy

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

const (
	// maxBuiltBytes bounds what the metered builtins make in one evaluation.
	maxBuiltBytes  = 128 << 20
	meteredPrefix  = "metered_"
	codeOverBudget = "over_budget"
)

var errOverBudget = fmt.Errorf("the builtins would make more than %d MiB of values", maxBuiltBytes>>20)

// budget is the bytes that an evaluation has left.
type budget struct{ left int }

type budgetKey struct{}

func withBudget(ctx context.Context) context.Context {
	return context.WithValue(ctx, budgetKey{}, &budget{left: maxBuiltBytes})
}

// meteredBuiltins has a twin of each builtin in growth, which draws on the budget.
var meteredBuiltins = sync.OnceValue(func() map[string]*topdown.Builtin {
	twins := map[string]*topdown.Builtin{}
	for name, estimate := range growth {
		decl := *ast.BuiltinMap[name]
		decl.CanSkipBctx = false // The budget is in the context.
		twins[meteredName(name)] = &topdown.Builtin{Decl: &decl, Func: meter(&decl, estimate)}
	}
	return twins
})

func meteredName(name string) string { return meteredPrefix + strings.ReplaceAll(name, ".", "_") }

// meter refuses a call whose result might not fit, and charges the others for
// what they really made.
func meter(decl *ast.Builtin, estimate estimator) topdown.BuiltinFunc {
	call := topdown.GetBuiltin(decl.Name)
	return func(bctx topdown.BuiltinContext, operands []*ast.Term, iter func(*ast.Term) error) error {
		b, _ := bctx.Context.Value(budgetKey{}).(*budget) // Every module runs with one.
		if b.left <= 0 || estimate(operands[:decl.Decl.Arity()]) > float64(b.left) {
			b.left = 0
			return &topdown.Error{Code: codeOverBudget, Message: decl.Name, Location: bctx.Location}
		}
		return call(bctx, operands, func(result *ast.Term) error {
			b.left -= sizeOf(result)
			return iter(result)
		})
	}
}

// meterCalls turns the module's calls of builtins that make large values into
// calls of their twins.
func meterCalls(compiled *ast.Module) error {
	var err error
	ast.WalkExprs(compiled, func(expr *ast.Expr) bool {
		for _, with := range expr.With {
			for _, side := range []*ast.Term{with.Target, with.Value} {
				if name := side.String(); growth[name] != nil {
					err = errorAt(expr.Location, `the builtin %s is not allowed after "with" or "as"`, name)
				}
			}
		}
		if terms, isCall := expr.Terms.([]*ast.Term); isCall && growth[terms[0].String()] != nil {
			terms[0] = ast.RefTerm(ast.VarTerm(meteredName(terms[0].String())))
		}
		return false
	})
	return err
}
