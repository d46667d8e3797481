package policy

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

// rulesTerm gives rules the form that policies/stock/rules.rego describes.
func rulesTerm(rules []v1alpha1.Rule) (*ast.Term, error) {
	terms := make([]*ast.Term, 0, len(rules))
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
		items = append(items, text("kinds", GlobsPattern(m.Kinds...)))
	}
	if len(m.Tools) > 0 {
		items = append(items, text("tools", GlobsPattern(m.Tools...)))
	}
	return ast.ObjectTerm(items...)
}

// GlobsPattern joins globs into a regular expression, which gives only "*" a
// meaning and takes linear time on the names that a server chooses.
func GlobsPattern(globs ...string) string {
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
