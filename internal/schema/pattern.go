package schema

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxPatternSize bounds the instructions of all the patterns of a schema.
	maxPatternSize = 100000
	// foldedRangeSize stands for the parser's work on a range that ignores
	// case, in which it visits every character.
	foldedRangeSize = 2000
)

var ignoresCase = regexp.MustCompile(`\(\?[a-zA-Z]*i`)

// pattern is a [jsonschema.Regexp]. One that RE2 cannot compile matches everything.
type pattern struct {
	source string
	re     *regexp.Regexp
	// size is about how many instructions a match may run for each byte.
	size int
}

func (p *pattern) String() string            { return p.source }
func (p *pattern) MatchString(s string) bool { return p.re == nil || p.re.MatchString(s) }

func patternSize(re jsonschema.Regexp) int {
	if p, ok := re.(*pattern); ok {
		return p.size
	}
	return 0
}

func isIgnored(re jsonschema.Regexp) bool {
	p, ok := re.(*pattern)
	return ok && p.re == nil
}

// patternSet compiles the patterns of one schema, until they are too large.
type patternSet struct {
	compiled map[string]*pattern
	size     int
}

func (s *patternSet) compile(source string) (jsonschema.Regexp, error) {
	if p := s.compiled[source]; p != nil {
		return p, nil
	}
	p := &pattern{source: source}
	s.compiled[source] = p
	if s.size += len(source); ignoresCase.MatchString(source) {
		s.size += foldedRangeSize * strings.Count(source, "-")
	}
	if s.size > maxPatternSize {
		return p, nil
	}
	if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
		p.size = instructions(tree)
		if s.size += p.size; s.size <= maxPatternSize {
			p.re, _ = regexp.Compile(source) // It has parsed.
		}
	}
	return p, nil
}

func instructions(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)
	if re.Op == syntax.OpCharClass {
		size = 1 + len(re.Rune)/64
	}
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// relaxAroundIgnoredPatterns makes sure that ignoring a pattern refuses nothing.
// A subschema that holds one accepts too much, which "not", "if", "oneOf" and
// "maxContains" would turn into accepting too little.
func relaxAroundIgnoredPatterns(nodes []*jsonschema.Schema) {
	anything := &jsonschema.Schema{Bool: new(true)}
	var holders []*jsonschema.Schema
	parents := map[*jsonschema.Schema][]*jsonschema.Schema{}
	for _, node := range nodes {
		for _, sub := range subschemas(node) {
			parents[sub] = append(parents[sub], node)
		}
		if isIgnored(node.Pattern) {
			holders = append(holders, node)
		}
		for re := range node.PatternProperties {
			if isIgnored(re) {
				node.PatternProperties[re] = anything
				holders = append(holders, node)
			}
		}
	}
	loose := map[*jsonschema.Schema]bool{}
	for _, node := range closure(holders, func(n *jsonschema.Schema) []*jsonschema.Schema { return parents[n] }) {
		loose[node] = true
	}
	for node := range loose {
		// What has been evaluated is no longer known.
		node.UnevaluatedProperties, node.UnevaluatedItems = nil, nil
		if loose[node.Not] {
			node.Not = nil
		}
		if loose[node.If] {
			node.If, node.Then, node.Else = nil, nil, nil
		}
		if loose[node.Contains] {
			node.MaxContains = nil
		}
		if slices.ContainsFunc(node.OneOf, func(n *jsonschema.Schema) bool { return loose[n] }) {
			node.AllOf = append(node.AllOf, &jsonschema.Schema{Location: node.Location, AnyOf: node.OneOf})
			node.OneOf = nil
		}
	}
}
