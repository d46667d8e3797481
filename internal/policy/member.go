package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/open-policy-agent/opa/v1/ast"
)

const (
	maxReasonBytes = 256
	// regoRule is the Rule of the orders that come from a policy's own Rego.
	regoRule = "rego"
)

// readOrders returns the sorted orders of the members that are sound, and an
// error for the first that is not. Errors never quote a member, which may hold
// inspected text.
func readOrders(name setName, members []*ast.Term, in *Input) ([]Order, error) {
	findings := make(map[string]bool, len(in.Findings))
	for i := range in.Findings {
		findings[in.Findings[i].ID] = true
	}
	var tools map[string]bool
	if name == setRedact {
		tools = toolNames(in)
	}
	var (
		orders   []Order
		firstErr error
	)
	for _, member := range members {
		if err := checkMember(name, member); err != nil {
			firstErr = cmp.Or(firstErr, error(errorAt(nil, "%v", err)))
			continue
		}
		switch order := orderOf(name, member); {
		case order.Finding != "" && !findings[order.Finding]:
			firstErr = cmp.Or(firstErr, error(errorAt(nil, `a member of %s has a "finding" that is not an id in input.findings`, name)))
		case order.Tool != "" && !tools[order.Tool]:
			// The message does not have the tool, so there is nothing to remove.
		default:
			orders = append(orders, order)
		}
	}
	slices.SortFunc(orders, compareOrders)
	return slices.Compact(orders), firstErr
}

func toolNames(in *Input) map[string]bool {
	names := make(map[string]bool, len(in.Tools)+len(in.ToolCalls))
	for _, tool := range in.Tools {
		names[tool.Name] = true
	}
	for _, call := range in.ToolCalls {
		names[call.Name] = true
	}
	return names
}

// orderOf reads a member that has passed checkMember.
func orderOf(name setName, member *ast.Term) Order {
	if reason, ok := member.Value.(ast.String); ok {
		return Order{Rule: regoRule, Reason: cleanReason(string(reason))}
	}
	order := Order{
		Rule:    regoRule,
		Reason:  cleanReason(textOf(member, "reason")),
		Finding: textOf(member, "finding"),
		Tool:    textOf(member, "tool"),
	}
	switch {
	case order.Tool != "":
		order.Scope = ScopeTool
	case name == setRedact:
		order.Scope = cmp.Or(Scope(textOf(member, "scope")), ScopeSpan)
	}
	return order
}

// cleanReason makes one bounded line of visible text.
func cleanReason(reason string) string {
	const ellipsis = "…"
	if len(reason) > maxReasonBytes {
		reason = reason[:maxReasonBytes-len(ellipsis)] + ellipsis
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(reason, ""))
}

// checkMember checks the shape of a member. It serves for a value, and for a
// rule's head, where whatever is still to be computed passes.
func checkMember(name setName, member *ast.Term) error {
	var err error
	switch value := member.Value.(type) {
	case ast.Object:
		err = checkFields(name, value)
	case ast.String, *ast.TemplateString:
		if name == setRedact {
			err = errors.New(`must be an object with "reason", and "finding" or "tool"`)
		} else if member.Equal(ast.InternedEmptyString) {
			err = errors.New("must not be empty")
		}
	default:
		if !isComputed(member) {
			err = fmt.Errorf(`must be an object with "reason", not of type %s`, ast.ValueName(value))
		}
	}
	if err != nil {
		return fmt.Errorf("a member of %s %w", name, err)
	}
	return nil
}

func isComputed(term *ast.Term) bool {
	switch term.Value.(type) {
	case ast.Var, ast.Ref, ast.Call, *ast.TemplateString, *ast.ObjectComprehension:
		return true
	}
	return false
}

func checkFields(name setName, member ast.Object) error {
	if slices.ContainsFunc(member.Keys(), isComputed) {
		return nil
	}
	allowed := []string{"reason", "finding"}
	if name == setRedact {
		allowed = append(allowed, "scope", "tool")
	}
	known := 0
	for _, field := range allowed {
		value := member.Get(key(field))
		if value == nil {
			continue
		}
		known++
		s, isString := value.Value.(ast.String)
		if !isComputed(value) && (!isString || s == "") {
			return fmt.Errorf("needs a string that is not empty in %q", field)
		}
	}
	switch {
	case known < member.Len():
		return fmt.Errorf("has a field other than %s", strings.Join(allowed, ", "))
	case member.Get(key("reason")) == nil:
		return errors.New(`needs a "reason"`)
	case name == setRedact:
		return checkTarget(member)
	}
	return nil
}

func checkTarget(member ast.Object) error {
	finding, tool, scope := member.Get(key("finding")), member.Get(key("tool")), member.Get(key("scope"))
	if (finding == nil) == (tool == nil) {
		return errors.New(`needs either "finding" or "tool"`)
	}
	if scope == nil || isComputed(scope) {
		return nil
	}
	s, _ := scope.Value.(ast.String)
	switch {
	case tool != nil && Scope(s) != ScopeTool:
		return errors.New(`that has "tool" can only have the scope tool`)
	case !slices.Contains([]Scope{ScopeSpan, ScopePart, ScopeTool}, Scope(s)):
		return errors.New(`has a "scope" other than span, part, tool`)
	}
	return nil
}
