package policy

import (
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// OPA cannot be interrupted while it compiles, so the shapes on which it takes
// cubic or exponential time are refused beforehand.
const (
	// maxNesting counts the parser's own levels, of which a bracket takes several.
	maxNesting = 200
	// A step is an expression, a call, a reference or a variable.
	maxRuleSteps   = 300
	maxModuleSteps = 8000
	maxRules       = 1000
	// maxBodyDepth counts the bodies within a rule's. Each doubles the type checker's work.
	maxBodyDepth = 4
)

// checkNesting must come before any other parse, which would have no such limit.
func checkNesting(source string) error {
	_, _, errs := ast.NewParser().WithReader(strings.NewReader(source)).WithRegoVersion(ast.RegoV1).WithMaxRecursionDepth(maxNesting).Parse()
	for _, err := range errs {
		if strings.Contains(err.Message, ast.ErrMaxParsingRecursionDepthExceeded.Error()) {
			return errorAt(err.Location, "the expression is nested too deeply; name its parts")
		}
	}
	return nil
}

// shape measures a module as it is written.
type shape struct {
	rules, steps int
	fault        string
}

func checkShape(parsed *ast.Module) error {
	var s shape
	for _, rule := range parsed.Rules {
		before := s.steps
		s.walk(rule, 0)
		switch {
		case s.fault != "":
			return errorAt(rule.Location, "%s", s.fault)
		case s.steps-before > maxRuleSteps:
			return errorAt(rule.Location, "the rule has more than %d expressions, calls and names; split it", maxRuleSteps)
		case s.steps > maxModuleSteps:
			return errorAt(rule.Location, "the module has more than %d expressions, calls and names", maxModuleSteps)
		case s.rules > maxRules:
			return errorAt(rule.Location, "the module has more than %d rules; list values in a set instead", maxRules)
		}
	}
	return nil
}

// walk measures root, which is depth comprehensions or "every" deep.
func (s *shape) walk(root any, depth int) {
	if depth > maxBodyDepth {
		s.fault = `comprehensions and "every" are nested too deeply; move the inner ones to a rule`
		return
	}
	atRoot := true
	ast.NewGenericVisitor(func(node any) bool {
		entered := atRoot
		atRoot = false
		switch node := node.(type) {
		case *ast.Rule:
			s.rules++
		case *ast.Expr:
			s.steps++
			if every, ok := node.Terms.(*ast.Every); ok {
				s.walk(every.Domain, depth)
				s.walk(every.Body, depth+1)
				for _, with := range node.With {
					s.walk(with, depth)
				}
				return true
			}
		case ast.Ref, ast.Call, ast.Var:
			s.steps++
		case *ast.ArrayComprehension, *ast.SetComprehension, *ast.ObjectComprehension:
			if !entered {
				s.walk(node, depth+1)
				return true
			}
		case ast.Number:
			if isHuge(node, maxNumberLength) {
				s.fault = "a number is too long, or its exponent has more than three digits"
			}
		case ast.Object:
			node.Foreach(func(key, _ *ast.Term) { s.checkKey(key) })
		}
		return s.fault != ""
	}).Walk(root)
}

// checkKey refuses keys within keys, which OPA escapes again at each level.
func (s *shape) checkKey(key *ast.Term) {
	ast.WalkTerms(key, func(t *ast.Term) bool {
		if _, isObject := t.Value.(ast.Object); isObject {
			s.fault = "an object's key cannot hold an object"
		}
		return s.fault != ""
	})
}

func isHuge(n ast.Number, maxLength int) bool {
	_, exponent, _ := strings.Cut(strings.ToLower(string(n)), "e")
	return len(n) > maxLength || len(strings.TrimLeft(exponent, "+-0")) > 3
}
