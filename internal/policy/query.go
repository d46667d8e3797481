package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// RegoError is a fault in a policy's Rego, found when compiling or evaluating it.
type RegoError struct {
	// Line counts from 1 within the module. It is 0 if no one line is at fault.
	Line    int
	Message string
}

func (e *RegoError) Error() string {
	if e.Line == 0 {
		return "rego: " + e.Message
	}
	return fmt.Sprintf("rego line %d: %s", e.Line, e.Message)
}

func errorAt(loc *ast.Location, format string, args ...any) *RegoError {
	err := &RegoError{Message: fmt.Sprintf(format, args...)}
	if loc != nil {
		err.Line = loc.Row
	}
	return err
}

const resultVar ast.Var = "result"

// query is a prepared query for one set. It runs on OPA's evaluator directly,
// which spares each call a goroutine, a transaction and a copy of the result.
type query struct {
	compiler *ast.Compiler
	body     ast.Body
	// store is empty, so txn can stay open. Rules with dotted names consult it.
	store storage.Store
	txn   storage.Transaction
}

func prepare(compiler *ast.Compiler, set ast.Ref) (*query, error) {
	body, err := compiler.QueryCompiler().Compile(ast.NewBody(
		ast.Equality.Expr(ast.NewTerm(resultVar), ast.NewTerm(set)),
	))
	if err != nil {
		return nil, fmt.Errorf("preparing %v: %w", set, err)
	}
	store := inmem.New()
	txn, err := store.NewTransaction(context.Background())
	if err != nil {
		return nil, fmt.Errorf("preparing %v: %w", set, err)
	}
	return &query{compiler: compiler, body: body, store: store, txn: txn}, nil
}

// members evaluates the set. When a builtin fails, it returns the members that
// were found all the same, and the error.
func (q *query) members(ctx context.Context, input *ast.Term) (members []*ast.Term, err error) {
	defer func() {
		// The panic's value may quote the input.
		if recover() != nil {
			members, err = nil, &RegoError{Message: "the evaluator panicked"}
		}
	}()
	cancel := topdown.NewCancel()
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, cancel.Cancel)()
	}
	var failures []topdown.Error
	err = topdown.NewQuery(q.body).
		WithCompiler(q.compiler).
		WithBuiltins(meteredBuiltins()).
		WithStore(q.store).
		WithTransaction(q.txn).
		WithInput(input).
		WithCancel(cancel).
		WithMetrics(metrics.NoOp()).
		WithBuiltinErrorList(&failures).
		Iter(ctx, func(result topdown.QueryResult) error {
			set, ok := result[resultVar].Value.(ast.Set)
			if !ok {
				return &RegoError{Message: "block, redact and warn must be sets"}
			}
			members = set.Slice()
			return nil
		})
	if err == nil && len(failures) > 0 {
		err = &failures[0]
	}
	if err != nil && cancel.Cancelled() {
		return members, interrupted(ctx)
	}
	if failure, ok := errors.AsType[*topdown.Error](err); ok {
		return members, withoutOperands(failure)
	}
	return members, err
}

func interrupted(ctx context.Context) error {
	return fmt.Errorf("evaluating Rego: %w", ctx.Err())
}

// withoutOperands rewords OPA's error, whose message may quote inspected text.
func withoutOperands(err *topdown.Error) *RegoError {
	name, _, _ := strings.Cut(err.Message, ":")
	if ast.BuiltinMap[name] == nil {
		name = "a builtin"
	}
	switch err.Code {
	case codeOverBudget:
		return errorAt(err.Location, "%s: %v", name, errOverBudget)
	case topdown.TypeErr:
		return errorAt(err.Location, "%s got an operand of the wrong type", name)
	case topdown.BuiltinErr:
		return errorAt(err.Location, "%s failed on its operands", name)
	case topdown.ConflictErr:
		return errorAt(err.Location, "a rule, a function or an object's key has more than one value")
	default:
		return errorAt(err.Location, "evaluation failed (%s)", err.Code)
	}
}
