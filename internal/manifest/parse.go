package manifest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseFile returns the documents of a file that are not empty.
func parseFile(path, content string) ([]document, error) {
	text, err := toUTF8(content)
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

func parseYAML(text string) ([]*yaml.Node, error) {
	// Files that were joined with cat keep the mark at the start of each.
	text = strings.ReplaceAll(text, "\n\uFEFF", "\n")
	roots, err := decodeYAML(text)
	if err != nil {
		return nil, explainYAML(text, err)
	}
	aliases := expander{budget: len(text) + maxAliasBytes}
	for i, root := range roots {
		if roots[i], err = aliases.expand(root, 0); err != nil {
			return nil, err
		}
	}
	return roots, nil
}

func decodeYAML(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	dec := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, doc.Content...)
	}
}

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// explainYAML finds the line at fault. The parser names the start of the
// enclosing block, or no line, so this looks for the shortest start of the
// text that fails in the same way.
func explainYAML(text string, err error) error {
	lines := strings.SplitAfter(text, "\n")
	last := sort.Search(len(lines)-1, func(i int) bool {
		_, startErr := decodeYAML(strings.Join(lines[:i+1], ""))
		return startErr != nil && startErr.Error() == err.Error()
	})
	cause := yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	switch line := lines[last]; {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		cause += "; indent with spaces, not tabs"
	case strings.Contains(strings.Join(lines[max(last-1, 0):last+1], ""), "\u00A0"):
		cause += "; this line or the one before has a no-break space (U+00A0)"
	case strings.Contains(line, "*") && (strings.Contains(cause, "anchor") || strings.Contains(cause, "alphabetic")):
		cause += `; put a value that starts with "*" in quotes`
	}
	return fmt.Errorf("%d: invalid YAML: %s", last+1, cause)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
