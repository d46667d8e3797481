package schema

import (
	"encoding/json"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Work is counted in ticks, each about that of a pattern's instruction on a byte.
const (
	// stepTicks is the work of applying one subschema to one value.
	stepTicks   = 64
	lookupTicks = 8

	baseSteps    = 100_000
	stepsPerByte = 2
	maxSteps     = 2_000_000
	// maxExplainedSteps bounds the memory that the details of breaches take.
	maxExplainedSteps = 200_000
)

// meter adds up the most work that validation could take. The library cannot be
// stopped once it has begun, so the meter first goes down every branch.
type meter struct {
	ticks      int
	hugeNumber bool
	// pending is a stack of the subschemas that are being visited.
	pending []*jsonschema.Schema
}

func countSteps(root *jsonschema.Schema, value any, size int) (int, error) {
	steps := min(baseSteps+stepsPerByte*size, maxSteps)
	m := meter{ticks: steps * stepTicks}
	m.visit(root, value, 0)
	if m.hugeNumber {
		return 0, tooCostly("the value has a number of over %d digits", maxDigits)
	}
	if m.ticks < 0 {
		return 0, tooCostly("the value needs over %d steps", steps)
	}
	return steps - m.ticks/stepTicks, nil
}

func (m *meter) spend(ticks int) bool {
	m.ticks -= ticks
	return m.ticks >= 0
}

func (m *meter) visit(node *jsonschema.Schema, value any, depth int) {
	// An error holds a copy of its path.
	if node == nil || !m.spend(stepTicks+depth*lookupTicks) || node.Bool != nil {
		return
	}
	for range node.Extensions {
		m.read(value)
	}
	switch value := value.(type) {
	case map[string]any:
		m.visitObject(node, value, depth)
	case []any:
		m.visitList(node, value, depth)
	case string:
		if node.MinLength != nil || node.MaxLength != nil {
			m.spend(len(value))
		}
		m.spend((1 + len(value)) * patternSize(node.Pattern))
	case json.Number:
		m.visitNumber(node, value)
	}
	m.spend(len(node.Dependencies) * lookupTicks)
	start := len(m.pending)
	m.pending = inPlace(m.pending, node)
	for _, next := range m.pending[start:] {
		m.visit(next, value, depth)
	}
	m.pending = m.pending[:start]
}

func (m *meter) visitObject(node *jsonschema.Schema, object map[string]any, depth int) {
	m.lookUp(node.Required)
	for name, required := range node.DependentRequired {
		m.lookUp([]string{name})
		m.lookUp(required)
	}
	for name, dependency := range node.Dependencies {
		required, _ := dependency.([]string)
		m.lookUp([]string{name})
		m.lookUp(required)
	}
	for name := range node.DependentSchemas {
		m.lookUp([]string{name})
	}
	additional, _ := node.AdditionalProperties.(*jsonschema.Schema)
	for name, member := range object {
		if !m.spend(2*lookupTicks + len(name)/16) {
			return
		}
		if property := node.Properties[name]; property != nil {
			m.visit(property, member, depth+1)
		} else {
			m.visit(additional, member, depth+1)
			m.visit(node.UnevaluatedProperties, member, depth+1)
		}
		for re, property := range node.PatternProperties {
			if m.spend(lookupTicks+(1+len(name))*patternSize(re)) && re.MatchString(name) {
				m.visit(property, member, depth+1)
			}
		}
		if node.PropertyNames != nil {
			m.visit(node.PropertyNames, name, depth+1)
		}
	}
}

func (m *meter) lookUp(names []string) {
	for _, name := range names {
		if !m.spend(lookupTicks + len(name)/16) {
			return
		}
	}
}

func (m *meter) visitList(node *jsonschema.Schema, list []any, depth int) {
	first, rest := node.PrefixItems, node.Items2020
	switch items := node.Items.(type) {
	case *jsonschema.Schema:
		rest = items
	case []*jsonschema.Schema:
		first = items
		rest, _ = node.AdditionalItems.(*jsonschema.Schema)
	}
	for i, element := range list {
		if !m.spend(lookupTicks) {
			return
		}
		if i < len(first) {
			m.visit(first[i], element, depth+1)
		} else {
			m.visit(rest, element, depth+1)
		}
		m.visit(node.Contains, element, depth+1)
		m.visit(node.UnevaluatedItems, element, depth+1)
	}
}

// visitNumber counts exact arithmetic, which the library does with fractions.
func (m *meter) visitNumber(node *jsonschema.Schema, number json.Number) {
	bounded := node.Minimum != nil || node.Maximum != nil || node.ExclusiveMinimum != nil || node.ExclusiveMaximum != nil
	if node.Types == nil && !bounded && node.MultipleOf == nil {
		return
	}
	size := digits(number)
	if node.MultipleOf != nil {
		size += (node.MultipleOf.Num().BitLen() + node.MultipleOf.Denom().BitLen()) / 3
	}
	m.hugeNumber = m.hugeNumber || digits(number) > maxDigits
	m.spend(stepTicks + size*lookupTicks)
}

// read counts the writing of a value as canonical JSON.
func (m *meter) read(value any) {
	if !m.spend(2 * lookupTicks) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			m.spend(stepTicks + len(name))
			m.read(member)
		}
	case []any:
		for _, element := range value {
			m.read(element)
		}
	case string:
		m.spend(len(value))
	case json.Number:
		m.spend(len(value))
	}
}
