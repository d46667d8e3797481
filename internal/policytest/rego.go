package policytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/shieldmesh/shieldmesh/internal/manifest"
)

// source is a Rego module, whose lines are those of its file.
type source struct{ file, text string }

// runRego runs a file of unit tests with OPA's own tester.
func (o *Options) runRego(ctx context.Context, file string) ([]Result, error) {
	text, err := manifest.ReadText(file)
	if err != nil {
		return nil, err
	}
	subject, err := o.subjectOf(file)
	if err != nil {
		return nil, err
	}
	modules := map[string]*ast.Module{}
	for _, s := range []source{subject, {file, strings.ReplaceAll(text, "\r\n", "\n")}} {
		if modules[s.file], err = ast.ParseModuleWithOpts(s.file, s.text, ast.ParserOptions{RegoVersion: ast.RegoV1}); err != nil {
			return nil, err
		}
	}
	offline := ast.CapabilitiesForThisVersion()
	offline.AllowNet = []string{}
	outcomes, err := tester.NewRunner().SetStore(inmem.New()).SetModules(modules).
		SetCompiler(ast.NewCompiler().WithCapabilities(offline).WithEnablePrintStatements(true)).
		RaiseBuiltinErrors(true). // As in the filter.
		CapturePrintOutput(true).EnableTracing(true).RunTests(ctx, nil)
	if err != nil {
		return nil, err
	}
	var all []*tester.Result
	for outcome := range outcomes {
		all = append(all, outcome)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s:1: no rule's name starts with test_", file)
	}
	slices.SortFunc(all, func(a, b *tester.Result) int { return a.Location.Compare(b.Location) })
	var results []Result
	for _, outcome := range all {
		if o.picks(outcome.Name) {
			results = append(results, resultOf(outcome))
		}
	}
	return results, nil
}

// subjectOf returns the module that NAME_test.rego tests: NAME.rego, or that of a manifest.
// It looks beside the tests, and then one directory up.
func (o *Options) subjectOf(file string) (source, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), "_test")
	regoFile, paths := nearby(file, name+".rego"), o.Policies
	if manifestFile := nearby(file, name+".yaml", name+".yml", name+".json"); len(paths) == 0 && manifestFile != "" {
		paths = []string{manifestFile}
	}
	set, err := manifest.Load(paths...)
	if err != nil {
		return source{}, err
	}
	all := slices.DeleteFunc(set.Policies, func(p manifest.Policy) bool { return !p.Program.HasRego() })
	candidates := slices.DeleteFunc(slices.Clone(all), func(p manifest.Policy) bool {
		source, _ := p.RegoPlace()
		return p.Object.Name != name && strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)) != name
	})
	if i := slices.IndexFunc(candidates, func(p manifest.Policy) bool { return p.Object.Name == name }); i >= 0 {
		candidates = candidates[i : i+1]
	}
	if regoFile != "" {
		module, err := manifest.ReadRego(regoFile)
		if err == nil && len(candidates) == 1 && strings.TrimSpace(candidates[0].Object.Spec.Rego) != strings.TrimSpace(module) {
			err = candidates[0].ErrorAt("spec.rego", fmt.Errorf("differs from %s; bring it up to date with shieldctl rego embed", regoFile))
		}
		return source{regoFile, module}, err
	}
	if len(candidates) == 0 {
		candidates = all
	}
	if len(candidates) != 1 {
		return source{}, fmt.Errorf("%s: found %d modules to test; it takes %s.rego, or one policy with Rego in %[3]s.yaml or --policy, or the one named %[3]s",
			file, len(candidates), name)
	}
	place, linesBefore := candidates[0].RegoPlace()
	return source{place, strings.Repeat("\n", linesBefore) + candidates[0].Object.Spec.Rego}, nil
}

func nearby(file string, names ...string) string {
	for _, dir := range []string{filepath.Dir(file), filepath.Join(filepath.Dir(file), "..")} {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) && path != file {
				return path
			}
		}
	}
	return ""
}

func resultOf(outcome *tester.Result) Result {
	r := Result{Name: outcome.Name, Place: placeOf(outcome.Location), Passed: outcome.Pass(), Skipped: outcome.Skip}
	if r.Passed || r.Skipped {
		return r
	}
	difference := Difference{r.Place, "the test is false or undefined"}
	if fault, ok := errors.AsType[*topdown.Error](outcome.Error); ok {
		difference = Difference{placeOf(cmp.Or(fault.Location, outcome.Location)), fault.Message}
	} else if outcome.Error != nil {
		difference.Message = outcome.Error.Error()
	} else if event := lastFailure(outcome); event != nil {
		difference = Difference{placeOf(event.Location), "does not hold: " + strings.Join(strings.Fields(string(event.Location.Text)), " ") + operands(event)}
	}
	r.Differences = []Difference{difference}
	for line := range strings.Lines(string(outcome.Output)) {
		r.Notes = append(r.Notes, "printed: "+strings.TrimSuffix(line, "\n"))
	}
	return r
}

// lastFailure returns the furthest expression of the test's own rule that failed, or nil.
func lastFailure(outcome *tester.Result) (last *topdown.Event) {
	first := outcome.Location
	lastRow := first.Row + strings.Count(string(first.Text), "\n")
	for _, event := range outcome.Trace {
		at := event.Location
		if event.Op == topdown.FailOp && event.HasExpr() && at != nil && at.File == first.File && first.Row <= at.Row && at.Row <= lastRow &&
			(last == nil || at.Row >= last.Location.Row) {
			last = event
		}
	}
	return last
}

// operands returns the values of a comparison that failed, if both are known.
func operands(event *topdown.Event) string {
	expr, _ := event.Node.(*ast.Expr)
	if !expr.IsEquality() && !expr.Operator().Equal(ast.Equal.Ref()) || expr.Negated || len(expr.Operands()) != 2 {
		return ""
	}
	var sides []any
	for _, term := range expr.Operands() {
		value := term.Value
		if _, isVariable := value.(ast.Var); isVariable && event.Locals != nil {
			value = event.Locals.Get(value)
		}
		if value == nil || !ast.IsConstant(value) {
			return ""
		}
		sides = append(sides, value)
	}
	return fmt.Sprintf(" (%v is not %v)", sides...)
}

func placeOf(at *ast.Location) string { return fmt.Sprintf("%s:%d", at.File, at.Row) }
