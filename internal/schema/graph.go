package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxChain is how many subschemas may lead one to the next on the same value.
const maxChain = 32

// inPlace appends the subschemas that may apply to the same value as node.
func inPlace(list []*jsonschema.Schema, node *jsonschema.Schema) []*jsonschema.Schema {
	list = appendSchemas(list, node.Ref, node.Not, node.If, node.Then, node.Else, node.AllOf, node.AnyOf, node.OneOf)
	if node.DynamicRef != nil {
		list = append(list, node.DynamicRef.Ref)
	}
	for _, dependent := range node.DependentSchemas {
		list = append(list, dependent)
	}
	for _, dependency := range node.Dependencies {
		list = appendSchemas(list, dependency)
	}
	return list
}

// subschemas returns all that node applies, to its value or to parts of it.
func subschemas(node *jsonschema.Schema) []*jsonschema.Schema {
	list := appendSchemas(inPlace(nil, node),
		node.PropertyNames, node.AdditionalProperties, node.UnevaluatedProperties,
		node.Contains, node.Items, node.AdditionalItems, node.PrefixItems, node.Items2020, node.UnevaluatedItems)
	list = slices.AppendSeq(list, maps.Values(node.Properties))
	return slices.AppendSeq(list, maps.Values(node.PatternProperties))
}

// appendSchemas appends the schemas that some fields of a node hold.
func appendSchemas(list []*jsonschema.Schema, fields ...any) []*jsonschema.Schema {
	for _, field := range fields {
		switch field := field.(type) {
		case *jsonschema.Schema:
			if field != nil {
				list = append(list, field)
			}
		case []*jsonschema.Schema:
			list = append(list, field...)
		}
	}
	return list
}

// closure returns the nodes in start and all that next leads to, once each.
func closure(start []*jsonschema.Schema, next func(*jsonschema.Schema) []*jsonschema.Schema) []*jsonschema.Schema {
	var found []*jsonschema.Schema
	seen := map[*jsonschema.Schema]bool{}
	for queue := slices.Clone(start); len(queue) > 0; queue = queue[1:] {
		if node := queue[0]; !seen[node] {
			seen[node] = true
			found = append(found, node)
			queue = append(queue, next(node)...)
		}
	}
	return found
}

func reachable(root *jsonschema.Schema) []*jsonschema.Schema {
	return closure([]*jsonschema.Schema{root}, subschemas)
}

// checkReferences makes sure that every reference has one target, in this
// document: the library has the metaschemas built in, and the cost of a target
// that is chosen during validation cannot be told before it.
func checkReferences(root *jsonschema.Schema, anchors map[string]int) error {
	for _, node := range reachable(root) {
		if !strings.HasPrefix(node.Location, rootURL+"#") {
			return errExternal
		}
		if node.RecursiveRef != nil || node.DynamicRef != nil && anchors[node.DynamicRef.Anchor] > 1 {
			return errDynamic
		}
	}
	return nil
}

// checkChains refuses references that go round, or on and on, without stepping
// into the value. With the limit on a value's depth, that bounds the stack.
func checkChains(nodes []*jsonschema.Schema) error {
	lengths := make(map[*jsonschema.Schema]int, len(nodes))
	var length func(*jsonschema.Schema) int
	length = func(node *jsonschema.Schema) int {
		if lengths[node] == 0 {
			lengths[node] = maxChain // What a cycle finds.
			longest := 0
			for _, next := range inPlace(nil, node) {
				longest = max(longest, length(next))
			}
			lengths[node] = longest + 1
		}
		return lengths[node]
	}
	for _, node := range nodes {
		if length(node) > maxChain {
			return tooCostly("the schema has a cycle, or a chain of over %d subschemas, on one value", maxChain)
		}
	}
	return nil
}
