package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/shieldmesh/shieldmesh/policies"
)

const (
	maxModuleBytes = 64 << 10
	moduleName     = "shield.rego"
)

var shieldPackage = ast.MustParseRef("data.shield")

var inputSchema = sync.OnceValues(func() (*ast.SchemaSet, error) {
	var schema any
	if err := json.Unmarshal([]byte(policies.InputSchema), &schema); err != nil {
		return nil, fmt.Errorf("reading the input schema: %w", err)
	}
	set := ast.NewSchemaSet()
	set.Put(ast.SchemaRootRef, schema)
	return set, nil
})

// compileModule gives the module a compiler of its own, which is what keeps it
// apart from the stock Rego and from other policies.
func compileModule(source string) (*module, error) {
	parsed, err := parseModule(source)
	if err != nil {
		return nil, err
	}
	schema, err := inputSchema()
	if err != nil {
		return nil, err
	}
	compiler := ast.NewCompiler().WithCapabilities(capabilities()).WithSchemas(schema)
	if compiler.Compile(map[string]*ast.Module{moduleName: parsed}); compiler.Failed() {
		return nil, explain(compiler.Errors)
	}
	compiled := compiler.Modules[moduleName]
	if err := checkDataRefs(compiled); err != nil {
		return nil, err
	}
	m := &module{reads: inputReads(compiled)}
	for _, name := range []setName{setBlock, setRedact, setWarn} {
		rules := rulesNamed(parsed, string(name))
		if len(rules) == 0 {
			continue
		}
		ref := shieldPackage.Append(key(string(name)))
		if err := checkSet(name, rules, compiler.TypeEnv.GetByRef(ref)); err != nil {
			return nil, err
		}
		q, err := prepare(compiler, ref)
		if err != nil {
			return nil, err
		}
		m.sets = append(m.sets, set{name: name, query: q})
	}
	if len(m.sets) == 0 {
		return nil, errorAt(parsed.Package.Location, "the module defines none of the sets block, redact and warn; %s", setHint)
	}
	return m, checkIgnoredRules(parsed, compiled)
}

const setHint = `to refuse a message, write: block contains {"reason": "..."} if { ... }`

func parseModule(source string) (*ast.Module, error) {
	if len(source) > maxModuleBytes {
		return nil, errorAt(nil, "the module has %d bytes, over the limit of %d", len(source), maxModuleBytes)
	}
	parsed, err := ast.ParseModuleWithOpts(moduleName, source, ast.ParserOptions{
		RegoVersion:  ast.RegoV1,
		Capabilities: capabilities(),
	})
	if err != nil {
		return nil, explain(err)
	}
	if !parsed.Package.Path.Equal(shieldPackage) {
		return nil, errorAt(parsed.Package.Location, `the module must start with "package shield"`)
	}
	return parsed, nil
}

// explain puts the first of OPA's errors on one line.
func explain(err error) *RegoError {
	first, ok := errors.AsType[*ast.Error](err)
	if all, many := errors.AsType[ast.Errors](err); many && len(all) > 0 {
		first, ok = all[0], true
	}
	if !ok {
		return errorAt(nil, "%v", err)
	}
	if name, ok := strings.CutPrefix(first.Message, "undefined function "); ok && ast.BuiltinMap[name] != nil {
		return errorAt(first.Location, "the builtin %s is not allowed in a policy", strings.TrimPrefix(name, "internal."))
	}
	switch details := first.Details.(type) {
	case *ast.RefErrInvalidDetail:
		if len(details.OneOf) > 0 {
			return errorAt(first.Location, "%s: the field %v is not one of %v", first.Message, details.Have, details.OneOf)
		}
	case *ast.ArgErrDetail, *ast.UnificationErrDetail:
		return errorAt(first.Location, "%s: %s", first.Message, strings.Join(strings.Fields(strings.Join(details.Lines(), "; ")), " "))
	}
	return errorAt(first.Location, "%s", first.Message)
}

func rulesNamed(m *ast.Module, name string) []*ast.Rule {
	return slices.DeleteFunc(slices.Clone(m.Rules), func(rule *ast.Rule) bool {
		return !rule.Head.Ref()[0].Equal(ast.VarTerm(name))
	})
}

// checkSet checks that rules define a set, and those members that are written out.
func checkSet(name setName, rules []*ast.Rule, inferred types.Type) error {
	_, isSet := inferred.(*types.Set)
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
	return nil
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
