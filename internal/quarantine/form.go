// Package quarantine is the Dual LLM pattern. A model without tools turns a result
// into checked values, and free text into references, which are expanded on the way
// out and masked when they come back. It knows no protocol.
package quarantine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
	"github.com/shieldmesh/shieldmesh/internal/schema"
)

// maxNumberBytes keeps a text from being spelt out in digits.
const maxNumberBytes = 32

// Form is what may go on of a result. It is safe for concurrent use.
type Form struct {
	spec   *v1alpha1.Quarantine
	schema *schema.Schema
	root   place
	// identity tells forms that would extract differently apart.
	identity string
}

// FieldError is a fault in one field of a [v1alpha1.Quarantine].
type FieldError struct {
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Err.Error() }

// Compile returns the form of spec, which it keeps, or a [FieldError].
func Compile(spec *v1alpha1.Quarantine) (*Form, error) {
	f := &Form{spec: spec}
	if err := f.readSchema(); err != nil {
		return nil, &FieldError{"schema", err}
	}
	for i, path := range spec.Readable {
		if !f.root.has(path) {
			return nil, &FieldError{fmt.Sprintf("readable[%d]", i), fmt.Errorf("the schema declares no field %.80q", path)}
		}
	}
	return f, nil
}

func (f *Form) readSchema() error {
	spec := f.spec
	if spec.Schema == nil {
		return errors.New("is required")
	}
	var err error
	if f.schema, err = schema.Compile(spec.Schema.Raw); err != nil {
		return err
	}
	decoded, err := jsonvalue.Decode(spec.Schema.Raw)
	if err != nil {
		return err
	}
	root, err := readShape(decoded)
	if err != nil {
		return err
	}
	if f.root = f.root.with(root); !slices.ContainsFunc(f.root, func(s *shape) bool { return len(s.properties) > 0 }) {
		return errors.New("must declare the properties of an object")
	}
	f.identity = fmt.Sprintf("%q %q %q %d %s\n", spec.Endpoint, spec.Readable, spec.Instructions, spec.MaxTokens, jsonvalue.Canonical(decoded))
	return nil
}

// fill turns a model's answer into the JSON that goes on, or reports that it is not
// valid. refer returns the stand-in for free text.
func (f *Form) fill(answer string, refer func(text string) string) (values string, valid bool) {
	decoded, err := jsonvalue.Decode([]byte(answer))
	if _, isObject := decoded.(map[string]any); err != nil || !isObject {
		return "", false
	}
	// Models like to write null for what they should leave out.
	for _, dropNulls := range []bool{false, true} {
		if prune(decoded, f.root, dropNulls) && f.schema.Validate([]byte(jsonvalue.Canonical(decoded))) == nil {
			return jsonvalue.Canonical(f.veil(decoded, f.root, "", refer)), true
		}
	}
	return "", false
}

// prune drops undeclared properties, and reports whether every number is short.
func prune(value any, at place, dropNulls bool) bool {
	switch v := value.(type) {
	case json.Number:
		return len(v) <= maxNumberBytes
	case []any:
		inner := at.element()
		return !slices.ContainsFunc(v, func(element any) bool { return !prune(element, inner, dropNulls) })
	case map[string]any:
		for name, member := range v {
			if inner := at.member(name); len(inner) == 0 || member == nil && dropNulls {
				delete(v, name)
			} else if !prune(member, inner, dropNulls) {
				return false
			}
		}
	}
	return true
}

// veil replaces the free text within value, whose path starts with a dot.
func (f *Form) veil(value any, at place, path string, refer func(string) string) any {
	switch v := value.(type) {
	case string:
		if v != "" && !at.constrains(v) && !slices.Contains(f.spec.Readable, strings.TrimPrefix(path, ".")) {
			return refer(v)
		}
	case []any:
		inner := at.element()
		for i := range v {
			v[i] = f.veil(v[i], inner, path, refer)
		}
	case map[string]any:
		for name := range v {
			v[name] = f.veil(v[name], at.member(name), path+"."+name, refer)
		}
	}
	return value
}
