package manifest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parseFile returns the documents of a file that are not empty.
func parseFile(path, content string) ([]document, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("%s:1: %w", path, err)
	}
	roots, err := parseText(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	var docs []document
	for _, root := range roots {
		if !isNull(root) {
			docs = append(docs, document{file: path, root: root})
		}
	}
	return docs, nil
}

// parseText returns errors of the form "line: cause".
func parseText(text string) ([]*yaml.Node, error) {
	if err := checkCharacters(text); err != nil {
		return nil, err
	}
	if !looksLikeJSON.MatchString(text) {
		return parseYAML(text)
	}
	roots, jsonErr := parseJSON(text)
	if jsonErr == nil {
		return roots, nil
	}
	// YAML may start as JSON does, and go on with a comment or "---".
	if roots, err := parseYAML(text); err == nil {
		return roots, nil
	}
	return nil, jsonErr
}

var looksLikeJSON = regexp.MustCompile(`^\s*\{\s*"`)

// checkCharacters finds the line, which the YAML parser leaves out for these faults.
func checkCharacters(text string) error {
	line := 1
	for i, r := range text {
		switch {
		case r == '\n':
			line++
		case r == '\uFFFD' && !strings.HasPrefix(text[i:], "\uFFFD"):
			return fmt.Errorf("%d: the text is not UTF-8; save the file as UTF-8", line)
		case r < ' ' && r != '\t' && r != '\r':
			return fmt.Errorf("%d: the control character %U is not allowed", line, r)
		}
	}
	return nil
}

var yamlError = regexp.MustCompile(`(?s)^yaml: line (\d+): (.*)`)

func parseYAML(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	// Files that were joined with cat keep the mark at the start of each.
	dec := yaml.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "\n\uFEFF", "\n")))
	aliases := expander{budget: len(text) + maxAliasBytes}
	for {
		var doc yaml.Node
		err := dec.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			if m := yamlError.FindStringSubmatch(err.Error()); m != nil {
				return nil, fmt.Errorf("%s: invalid YAML: %s", m[1], m[2])
			}
			return nil, fmt.Errorf("1: invalid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		for _, node := range doc.Content {
			root, err := aliases.expand(node, 0)
			if err != nil {
				return nil, err
			}
			roots = append(roots, root)
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
