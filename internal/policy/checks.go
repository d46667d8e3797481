package policy

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"
)

// These checks refuse modules that OPA accepts, but that would not do what
// their author meant.

func rulesNamed(m *ast.Module, name string) []*ast.Rule {
	return slices.DeleteFunc(slices.Clone(m.Rules), func(rule *ast.Rule) bool {
		return !rule.Head.Ref()[0].Equal(ast.VarTerm(name))
	})
}

// checkSet checks that rules define a set, and its members as far as they are
// written out or their type is known.
func checkSet(name setName, rules []*ast.Rule, inferred types.Type) error {
	setType, isSet := inferred.(*types.Set)
	for _, rule := range rules {
		if !isSet || len(rule.Head.Ref()) > 1 {
			return errorAt(rule.Location, `%s must be a set; write: %[1]s contains {"reason": "..."} if { ... }`, name)
		}
		if rule.Head.RuleKind() != ast.MultiValue {
			continue
		}
		if err := checkMember(name, rule.Head.Key); err != nil {
			return errorAt(rule.Location, "%v", err)
		}
	}
	member := sampleOf(setType.Of())
	if _, isString := setType.Of().(types.String); isString {
		member = ast.StringTerm("reason")
	}
	if err := checkMember(name, member); err != nil {
		return errorAt(rules[0].Location, "%v", err)
	}
	return nil
}

// sampleOf returns a term of the type, with variables for strings and for
// whatever the type leaves open.
func sampleOf(t types.Type) *ast.Term {
	switch t := t.(type) {
	case types.Number:
		return ast.InternedTerm(0)
	case types.Boolean:
		return ast.InternedTerm(true)
	case *types.Array:
		return ast.ArrayTerm()
	case *types.Set:
		return ast.SetTerm()
	case *types.Object:
		if t.DynamicProperties() != nil {
			break
		}
		var items []item
		for _, property := range t.StaticProperties() {
			name, _ := property.Key.(string)
			items = append(items, field(name, sampleOf(property.Value)))
		}
		return ast.ObjectTerm(items...)
	}
	return ast.VarTerm("unknown")
}

// checkDataRefs refuses references that could only ever be undefined.
func checkDataRefs(compiled *ast.Module) error {
	var err error
	for _, rule := range compiled.Rules {
		ast.WalkRefs(rule, func(ref ast.Ref) bool {
			if err != nil || !ref.HasPrefix(ast.DefaultRootRef) {
				return false
			}
			if len(ref) < 3 || !ref.HasPrefix(shieldPackage) || !definesRule(compiled, ref[2]) {
				err = errorAt(ref[0].Location, "%v is undefined: a policy sees only its input and its own rules", ref)
			}
			return false
		})
	}
	return err
}

func definesRule(m *ast.Module, name *ast.Term) bool {
	s, ok := name.Value.(ast.String)
	return ok && len(rulesNamed(m, string(s))) > 0
}

// checkIgnoredRules refuses the entry points of other Rego hosts, unless the
// module uses them itself: their author expects them to have an effect.
func checkIgnoredRules(parsed, compiled *ast.Module) error {
	for _, name := range []string{"allow", "deny", "violation"} {
		rules := rulesNamed(parsed, name)
		used := false
		ast.WalkRefs(compiled, func(ref ast.Ref) bool {
			used = used || ref.HasPrefix(shieldPackage.Append(key(name)))
			return used
		})
		if len(rules) > 0 && !used {
			return errorAt(rules[0].Location, "%s has no effect, as only block, redact and warn are read; %s", name, setHint)
		}
	}
	return nil
}

// checkEvery finds mistyped fields under "every", whose variable OPA leaves
// without a type. It compiles a copy in which each is a comprehension.
func checkEvery(parsed *ast.Module, schema *ast.SchemaSet) error {
	rewritten, found := parsed.Copy(), false
	ast.WalkExprs(rewritten, func(expr *ast.Expr) bool {
		if every, ok := expr.Terms.(*ast.Every); ok {
			found = true
			in := ast.Member.Call(every.Value, every.Domain)
			if every.Key != nil {
				in = ast.MemberWithKey.Call(every.Key, every.Value, every.Domain)
			}
			some := ast.NewExpr(&ast.SomeDecl{Symbols: []*ast.Term{in}}).SetLocation(expr.Location)
			body := ast.NewBody(append([]*ast.Expr{some}, every.Body...)...)
			expr.Terms = ast.ArrayComprehensionTerm(ast.BooleanTerm(true), body).SetLocation(expr.Location)
		}
		return false
	})
	if !found {
		return nil
	}
	for _, err := range runCompiler(rewritten, schema).Errors {
		if err.Code == ast.TypeErr {
			return explain(err)
		}
	}
	return nil
}
