package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// parseJSON reads a run of JSON values into the trees that YAML would give. The
// YAML parser itself refuses some valid JSON, such as an escaped emoji.
func parseJSON(text string) ([]*yaml.Node, error) {
	// Duplicates are left for decode, which names the field.
	dec := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	top := &yaml.Node{}
	open := []*yaml.Node{top}
	line, offset := 1, int64(0)
	advance := func(to int64) {
		to = min(max(to, offset), int64(len(text)))
		line += strings.Count(text[offset:to], "\n")
		offset = to
	}
	for {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return top.Content, nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			advance(syntax.ByteOffset)
			err = syntax.Err
		}
		if err != nil {
			return nil, fmt.Errorf("%d: invalid JSON: %w", line, err)
		}
		advance(dec.InputOffset())
		if kind := token.Kind(); kind == '}' || kind == ']' {
			open = open[:len(open)-1]
			continue
		}
		node, parent := jsonNode(token), open[len(open)-1]
		node.Line = line
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			if open = append(open, node); len(open) > maxDepth {
				return nil, errTooDeep(line)
			}
		}
	}
}

func jsonNode(token jsontext.Token) *yaml.Node {
	switch token.Kind() {
	case '{':
		return &yaml.Node{Kind: yaml.MappingNode}
	case '[':
		return &yaml.Node{Kind: yaml.SequenceNode}
	case '"':
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: token.String()}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
	}
}
