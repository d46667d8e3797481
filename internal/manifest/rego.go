package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// ReadRego returns a module that would load as spec.rego, with line feeds.
func ReadRego(path string) (string, error) {
	text, err := ReadText(path)
	if err != nil {
		return "", err
	}
	module := strings.ReplaceAll(text, "\r\n", "\n")
	if strings.TrimSpace(module) == "" {
		return "", fmt.Errorf("%s:1: the file is empty", path)
	}
	_, err = policy.Compile(&v1alpha1.ShieldPolicySpec{Rego: module})
	if fault, ok := errors.AsType[*policy.RegoError](err); ok {
		return "", fmt.Errorf("%s:%d: %w", path, max(fault.Line, 1), fault)
	}
	return module, err
}

// RegoPlace returns the file of spec.rego, and the number of its lines that precede the module.
func (p Policy) RegoPlace() (file string, linesBefore int) {
	line, _ := p.doc.find("spec.rego")
	return p.doc.file, line
}

// WithRego returns the policy's file with module as spec.rego, and its other lines as they are.
func (p Policy) WithRego(module string) (string, error) {
	text, err := ReadText(p.doc.file)
	if err != nil {
		return "", err
	}
	spec := p.doc.field("spec")
	if spec == nil || len(spec.Content) == 0 || spec.Style == yaml.FlowStyle || spec.Column == 0 {
		return "", p.ErrorAt("spec", errors.New(`must be YAML with a field on each line; start it with rego: ""`))
	}
	lines, ending := strings.SplitAfter(text, "\n"), "\n"
	if strings.HasSuffix(lines[0], "\r\n") {
		ending = "\r\n"
	}
	indent := strings.Repeat(" ", spec.Content[0].Column-1)
	start, end := spec.Content[0].Line-1, spec.Content[0].Line-1
	if line, old := child(spec, "rego"); old != nil {
		start, end = line-1, line
		for i := line; i < len(lines) && (strings.TrimSpace(lines[i]) == "" || strings.HasPrefix(lines[i], indent+" ")); i++ {
			if strings.TrimSpace(lines[i]) != "" {
				end = i + 1
			}
		}
	}
	module = strings.TrimSpace(module) + "\n"
	block := []string{indent + "rego: |" + ending}
	for line := range strings.Lines(module) {
		if line = strings.TrimSuffix(line, "\n"); line != "" {
			line = indent + "  " + line
		}
		block = append(block, line+ending)
	}
	text = strings.Join(slices.Replace(lines, start, end, block...), "")

	// Anchors and unusual line breaks can defeat a change by lines.
	set, _, err := load([]file{{path: p.doc.file, content: text}})
	if err != nil || !slices.ContainsFunc(set.Policies, func(q Policy) bool { return q.Object.Name == p.Object.Name && q.Object.Spec.Rego == module }) {
		return "", errors.Join(p.ErrorAt("spec.rego", errors.New("cannot be replaced in this layout")), err)
	}
	return text, nil
}
