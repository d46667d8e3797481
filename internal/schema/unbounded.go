package schema

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Unbounded returns the sorted places, such as "/properties/body", at which a
// schema declares a string with no maxLength, enum, const or pattern. They are
// spelt as in errors. A schema that does not compile has none.
func Unbounded(raw []byte) []string {
	root, err := compile(raw)
	if err != nil {
		return nil
	}
	var places []string
	for _, node := range closure([]*jsonschema.Schema{root}, unboundedParts) {
		if node.Types != nil && slices.Contains(node.Types.ToStrings(), "string") && !boundsStrings(node) {
			places = append(places, placeOfURL(node.Location))
		}
	}
	slices.Sort(places)
	return places
}

// unboundedParts leaves out conditions, which declare nothing, and the
// subschemas that share a bound of node's.
func unboundedParts(node *jsonschema.Schema) []*jsonschema.Schema {
	parts := *node
	parts.Not, parts.If, parts.PropertyNames = nil, nil, nil
	if hasBound(node) || slices.ContainsFunc(node.AllOf, hasBound) {
		parts.Ref, parts.AllOf, parts.AnyOf, parts.OneOf = nil, nil, nil, nil
	}
	return subschemas(&parts)
}

func hasBound(node *jsonschema.Schema) bool {
	return node != nil && (node.MaxLength != nil || node.Enum != nil || node.Const != nil || node.Pattern != nil)
}

// boundsStrings also looks at the subschemas next to node, as in a list of
// constants with titles.
func boundsStrings(node *jsonschema.Schema) bool {
	all := func(branches []*jsonschema.Schema) bool {
		return len(branches) > 0 && !slices.ContainsFunc(branches, func(b *jsonschema.Schema) bool { return !hasBound(b) })
	}
	return hasBound(node) || hasBound(node.Ref) || slices.ContainsFunc(node.AllOf, hasBound) || all(node.AnyOf) || all(node.OneOf)
}
