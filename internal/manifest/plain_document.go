package manifest

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Document is YAML or JSON that is no manifest, such as test cases, read with the
// same leniency about its bytes and the same strictness about its fields.
type Document struct{ doc document }

// ReadDocuments returns the documents of a file that are not empty.
func ReadDocuments(path string) ([]Document, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	docs, err := parseFile(path, content)
	var documents []Document
	for _, doc := range docs {
		documents = append(documents, Document{doc})
	}
	return documents, err
}

// Decode fills object by its JSON field names. A string field with one of the names
// in jsonFields may also be written as a mapping or a list, and then gets that as JSON.
func (d Document) Decode(object any, jsonFields ...string) error {
	converter := decoder{doc: d.doc}
	converter.flatten(d.doc.root, jsonFields)
	return errors.Join(append(converter.errs, decode(d.doc, object)...)...)
}

func (d *decoder) flatten(n *yaml.Node, jsonFields []string) {
	for i, inner := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 0 || inner.Kind == yaml.ScalarNode || !slices.Contains(jsonFields, n.Content[i-1].Value) {
			d.flatten(inner, jsonFields)
			continue
		}
		text := d.appendJSON(nil, inner, n.Content[i-1].Value)
		n.Content[i] = &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(text), Line: inner.Line}
	}
}

// Place returns "file:line" for a field, or for the nearest that encloses it.
func (d Document) Place(fieldPath string) string {
	line, _ := d.doc.find(fieldPath)
	return fmt.Sprintf("%s:%d", d.doc.file, line)
}

// ErrorAt is like [Policy.ErrorAt].
func (d Document) ErrorAt(fieldPath string, err error) error { return d.doc.errorAt(fieldPath, err) }
