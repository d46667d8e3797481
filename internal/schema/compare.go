package schema

import (
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
)

// replaceComparisons has enum, const and uniqueItems compare canonical JSON, in
// time linear in the value. The library searches an enum from its start, and
// hashes in a way that lets a crafted list take quadratic time.
func replaceComparisons(node *jsonschema.Schema) {
	if node.Const != nil {
		node.Extensions = append(node.Extensions, newMembership([]any{*node.Const}, &kind.Const{}))
	}
	if node.Enum != nil {
		node.Extensions = append(node.Extensions, newMembership(node.Enum.Values, &kind.Enum{}))
	}
	if node.UniqueItems {
		node.Extensions = append(node.Extensions, uniqueness{})
	}
	node.Const, node.Enum, node.UniqueItems = nil, nil, false
}

type membership struct {
	allowed map[string]bool
	breach  jsonschema.ErrorKind
}

func newMembership(values []any, breach jsonschema.ErrorKind) membership {
	m := membership{allowed: make(map[string]bool, len(values)), breach: breach}
	for _, value := range values {
		m.allowed[jsonvalue.Canonical(value)] = true
	}
	return m
}

func (m membership) Validate(ctx *jsonschema.ValidatorContext, value any) {
	if !m.allowed[jsonvalue.Canonical(value)] {
		ctx.AddError(m.breach)
	}
}

type uniqueness struct{}

func (uniqueness) Validate(ctx *jsonschema.ValidatorContext, value any) {
	list, _ := value.([]any)
	seen := make(map[string]bool, len(list))
	for _, element := range list {
		key := jsonvalue.Canonical(element)
		if seen[key] {
			ctx.AddError(&kind.UniqueItems{})
			return
		}
		seen[key] = true
	}
}
