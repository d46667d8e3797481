package manifest

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is one manifest as it was written, which knows the line of each field.
type document struct {
	file string
	root *yaml.Node
}

func (d document) source() string { return fmt.Sprintf("%s:%d", d.file, d.root.Line) }

// fieldsOf yields the keys and values of a mapping, and nothing for another node.
func fieldsOf(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// field returns a top-level field, or nil.
func (d document) field(name string) *yaml.Node {
	_, value := child(d.root, name)
	return value
}

// text returns the value of a top-level field, or "".
func (d document) text(name string) string {
	if value := d.field(name); value != nil && !isNull(value) {
		return value.Value
	}
	return ""
}

// repeated returns the key where one of these top-level fields is first given
// again, or nil.
func (d document) repeated(names ...string) *yaml.Node {
	seen := map[string]bool{}
	for key := range fieldsOf(d.root) {
		if seen[key.Value] {
			return key
		}
		seen[key.Value] = slices.Contains(names, key.Value)
	}
	return nil
}

// child returns a field or an element, with the line on which it starts.
func child(n *yaml.Node, name string) (int, *yaml.Node) {
	for key, value := range fieldsOf(n) {
		if key.Value == name {
			return key.Line, value
		}
	}
	if i, err := strconv.Atoi(name); err == nil && n.Kind == yaml.SequenceNode && i >= 0 && i < len(n.Content) {
		return n.Content[i].Line, n.Content[i]
	}
	return 0, nil
}

// find follows a path such as "spec.rules[0].action" or
// "metadata.labels[example.com/team]" as far as it leads.
func (d document) find(path string) (line int, node *yaml.Node) {
	line, node = d.root.Line, d.root
	for path != "" {
		var name string
		if rest, bracketed := strings.CutPrefix(path, "["); bracketed {
			name, path, _ = strings.Cut(rest, "]")
		} else {
			end := strings.IndexAny(path+".", ".[")
			name, path = path[:end], path[end:]
		}
		path = strings.TrimPrefix(path, ".")
		nextLine, next := child(node, name)
		if next == nil {
			break
		}
		line, node = nextLine, next
	}
	return line, node
}

func (d document) errorAt(path string, err error) error {
	if d.root == nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	line, _ := d.find(path)
	return d.errorAtLine(line, path, err)
}

// errorInText places err at a line of the text in a field. Only a "|" block
// keeps the lines of its text, so for any other it is the field's own line.
func (d document) errorInText(path string, textLine int, err error) error {
	line, node := d.find(path)
	if node.Style&yaml.LiteralStyle != 0 && textLine > 0 {
		lines := strings.Count(strings.TrimRight(node.Value, "\n"), "\n") + 1
		line = node.Line + min(textLine, lines)
	}
	return d.errorAtLine(line, "", err)
}

func (d document) errorAtLine(line int, path string, err error) error {
	if path == "" {
		return fmt.Errorf("%s:%d: %w", d.file, line, err)
	}
	// A path can hold the user's keys, and so anything.
	quoted := strconv.Quote(path)
	return fmt.Errorf("%s:%d: %s: %w", d.file, line, quoted[1:len(quoted)-1], err)
}
