// Package schema validates JSON against JSON Schemas that may come from a hostile
// server, in bounded time and memory.
package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
)

// ErrTooCostly is wrapped by the error for a schema or an instance that would
// take too much work. It says nothing of whether the instance is valid.
var ErrTooCostly = errors.New("too costly to check against the schema")

var (
	errExternal    = errors.New("the schema refers to another document")
	errUnexplained = errors.New("a keyword fails in a value that is too large to say where")
	errDynamic     = errors.New("the schema has $recursiveRef, or a $dynamicRef with several targets")
)

// rootURL is where the library takes a schema to be. Nothing is ever loaded.
const rootURL = "schema://self/root"

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	root *jsonschema.Schema
}

// Compile reads a schema of draft 7 or 2020-12. Without a $schema that names a
// draft, it is of the later one if it can be. Formats, and patterns outside RE2,
// are not asserted. No error quotes more of the schema than a plain name.
func Compile(raw []byte) (*Schema, error) {
	root, err := compile(raw)
	if err != nil {
		return nil, err
	}
	nodes := reachable(root)
	if err := checkChains(nodes); err != nil {
		return nil, err
	}
	relaxAroundIgnoredPatterns(nodes)
	for _, node := range nodes {
		node.Format = nil
		if node.DynamicRef != nil {
			// It has one target, and a search would trip over the nodes that we add.
			node.DynamicRef.Anchor = ""
		}
		replaceComparisons(node)
	}
	return &Schema{root}, nil
}

func compile(raw []byte) (*jsonschema.Schema, error) {
	if len(raw) > maxSchemaBytes {
		return nil, tooCostly("the schema has over %d KiB", maxSchemaBytes>>10)
	}
	doc, err := decode("the schema", raw)
	if err != nil {
		return nil, err
	}
	size := schemaSize{anchors: map[string]int{}}
	if err := size.check(doc); err != nil {
		return nil, err
	}
	if object, ok := doc.(map[string]any); ok {
		if draft, _ := object["$schema"].(string); !strings.Contains(draft, "//json-schema.org/draft") {
			delete(object, "$schema")
		}
	}
	patterns := patternSet{compiled: map[string]*pattern{}}
	root, err := compileAs(jsonschema.Draft2020, doc, &patterns)
	if _, invalid := errors.AsType[*jsonschema.SchemaValidationError](err); invalid {
		if older, olderErr := compileAs(jsonschema.Draft7, doc, &patterns); olderErr == nil {
			root, err = older, nil
		}
	}
	if patterns.size > maxPatternSize {
		return nil, tooCostly("the schema's patterns need over %d instructions", maxPatternSize)
	}
	if err != nil {
		return nil, explainCompile(err)
	}
	return root, checkReferences(root, size.anchors)
}

func compileAs(draft *jsonschema.Draft, doc any, patterns *patternSet) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.UseLoader(nil) // The default one reads files.
	compiler.UseRegexpEngine(patterns.compile)
	if err := compiler.AddResource(rootURL, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(rootURL)
}

// Validate returns nil, an error that wraps [ErrTooCostly], or a clause such as
// `the keyword "type" fails at /properties/count`. No error quotes the instance.
func (s *Schema) Validate(instance []byte) error {
	value, err := decode("the value", instance)
	if err != nil {
		return err
	}
	steps, err := countSteps(s.root, value, len(instance))
	if err != nil {
		return err
	}
	if steps > maxExplainedSteps {
		// Under "not", the library keeps no tree of errors.
		if negated := (jsonschema.Schema{Not: s.root}); negated.Validate(value) == nil {
			return errUnexplained
		}
		return nil
	}
	err = s.root.Validate(value)
	if breach, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return explainBreach(breach)
	}
	return err
}

func decode(what string, raw []byte) (any, error) {
	value, err := jsonvalue.Decode(raw)
	if errors.Is(err, jsonvalue.ErrTooDeep) {
		return nil, tooCostly("%s is %v", what, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is %w", what, err)
	}
	return value, nil
}

func tooCostly(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrTooCostly, fmt.Sprintf(format, args...))
}
