package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth = 64
	// maxAliasBytes is about how much aliases may add to a file.
	maxAliasBytes = 1 << 20
)

// expander replaces aliases and merge keys, so that later stages see a plain
// tree of bounded size and depth.
type expander struct {
	budget int
}

func (e *expander) expand(n *yaml.Node, depth int) (*yaml.Node, error) {
	if e.budget -= 1 + len(n.Value); e.budget < 0 {
		return nil, fmt.Errorf("%d: aliases add more than the limit of %d MiB to the file", n.Line, maxAliasBytes>>20)
	}
	if depth > maxDepth {
		return nil, errTooDeep(n.Line)
	}
	if n.Kind == yaml.AliasNode {
		return e.expand(n.Alias, depth)
	}
	if len(n.Content) == 0 {
		return n, nil
	}
	plain := *n
	plain.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		var err error
		if plain.Content[i], err = e.expand(child, depth+1); err != nil {
			return nil, err
		}
	}
	if plain.Kind == yaml.MappingNode {
		return &plain, merge(&plain)
	}
	return &plain, nil
}

func errTooDeep(line int) error {
	return fmt.Errorf("%d: nested deeper than the limit of %d levels", line, maxDepth)
}

// merge replaces the "<<" keys of a mapping with the fields that it lacks.
func merge(mapping *yaml.Node) error {
	var own, sources []*yaml.Node
	for key, value := range fieldsOf(mapping) {
		switch {
		case key.ShortTag() != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	mapping.Content = own
	if len(sources) == 0 {
		return nil
	}
	has := map[string]bool{}
	for key := range fieldsOf(mapping) {
		has[key.Value] = true
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return fmt.Errorf("%d: only a mapping can be merged with <<", source.Line)
		}
		for key, value := range fieldsOf(source) {
			if !has[key.Value] {
				has[key.Value] = true
				mapping.Content = append(mapping.Content, key, value)
			}
		}
	}
	return nil
}
