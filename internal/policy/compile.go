package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/shieldmesh/shieldmesh/policies"
)

const (
	maxModuleBytes = 64 << 10
	moduleName     = "shield.rego"
	// compileDeadline is far above what the limits on a module's shape allow.
	compileDeadline = 20 * time.Second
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

// withinDeadline is the last resort against a shape that no limit foresees. The
// caller goes on, though compile cannot be stopped.
func withinDeadline(compile func() (*module, error)) (*module, error) {
	var m *module
	done := make(chan error, 1)
	go func() {
		var err error = errorAt(nil, "the compiler panicked")
		defer func() { _ = recover(); done <- err }()
		m, err = compile()
	}()
	select {
	case err := <-done:
		return m, err
	case <-time.After(compileDeadline):
		return nil, errorAt(nil, "the module did not compile within %v", compileDeadline)
	}
}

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
	typed := runCompiler(parsed, schema)
	if typed.Failed() {
		return nil, explain(typed.Errors)
	}
	// A compiler keeps its own copy of the schema's types, which outweighs most modules.
	compiler := runCompiler(parsed, nil)
	if compiler.Failed() {
		compiler = typed
	}
	compiled := compiler.Modules[moduleName]
	if err := cmp.Or(checkEvery(parsed, schema), checkDataRefs(compiled), meterCalls(compiled)); err != nil {
		return nil, err
	}
	m := &module{reads: inputReads(compiled)}
	for _, name := range []setName{setBlock, setRedact, setWarn} {
		rules := rulesNamed(parsed, string(name))
		if len(rules) == 0 {
			continue
		}
		ref := shieldPackage.Append(key(string(name)))
		if err := checkSet(name, rules, typed.TypeEnv.GetByRef(ref)); err != nil {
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
	if err := checkIgnoredRules(parsed, compiled); err != nil {
		return nil, err
	}
	dropTypes(compiler)
	return m, nil
}

// dropTypes frees half of a compiled module's memory, which every collection would
// have to mark. The evaluator consults types only for the keyword "with".
func dropTypes(compiler *ast.Compiler) {
	needed := false
	ast.WalkWiths(compiler.Modules[moduleName], func(*ast.With) bool { needed = true; return true })
	if !needed {
		compiler.TypeEnv = nil
	}
}

func runCompiler(parsed *ast.Module, schema *ast.SchemaSet) *ast.Compiler {
	compiler := ast.NewCompiler().
		WithCapabilities(capabilities()).
		WithSchemas(schema).
		WithStageAfterID(ast.StageCheckRecursion, ast.CompilerStageDefinition{Name: "CheckWeight", Stage: checkWeight}).
		// A print is then refused as a builtin, and not silently erased.
		WithEnablePrintStatements(true)
	compiler.Compile(map[string]*ast.Module{moduleName: parsed})
	return compiler
}

const (
	packageHint = `the module must start with "package shield"`
	setHint     = `to refuse a message, write: block contains {"reason": "..."} if { ... }`
)

func parseModule(source string) (*ast.Module, error) {
	if len(source) > maxModuleBytes {
		return nil, errorAt(nil, "the module has %d bytes, over the limit of %d", len(source), maxModuleBytes)
	}
	if err := checkNesting(source); err != nil {
		return nil, err
	}
	parsed, err := ast.ParseModuleWithOpts(moduleName, source, ast.ParserOptions{
		RegoVersion:  ast.RegoV1,
		Capabilities: capabilities(),
	})
	if err != nil {
		return nil, explain(err)
	}
	if !parsed.Package.Path.Equal(shieldPackage) {
		return nil, errorAt(parsed.Package.Location, packageHint)
	}
	return parsed, checkShape(parsed)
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
	if first.Message == "package expected" || first.Message == "empty module" {
		return errorAt(first.Location, packageHint)
	}
	if name, ok := strings.CutPrefix(first.Message, "undefined function "); ok && ast.BuiltinMap[name] != nil {
		return errorAt(first.Location, "the builtin %s is not allowed in a policy", strings.TrimPrefix(name, "internal."))
	}
	switch details := first.Details.(type) {
	case *ast.RefErrInvalidDetail:
		if len(details.OneOf) > 0 && details.Pos < len(details.Ref) {
			return errorAt(first.Location, "%s: the field %v is not one of %v", first.Message, details.Ref[details.Pos], details.OneOf)
		}
	case *ast.ArgErrDetail, *ast.UnificationErrDetail:
		return errorAt(first.Location, "%s: %s", first.Message, strings.Join(strings.Fields(strings.Join(details.Lines(), "; ")), " "))
	}
	return errorAt(first.Location, "%s", first.Message)
}
