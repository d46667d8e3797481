package schema

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// maxPlaceNames is how much of the end of a path is shown.
const maxPlaceNames = 6

// plainName is a name that is too short and too plain to carry an instruction
// to the model that reads an error.
var plainName = regexp.MustCompile(`^\$?[A-Za-z0-9_-]{1,32}$`)

// place spells a path in a schema, with "*" for each name that is not plain.
func place(names []string) string {
	if len(names) == 0 {
		return "the top level"
	}
	var path strings.Builder
	if len(names) > maxPlaceNames {
		path.WriteString("...")
		names = names[len(names)-maxPlaceNames:]
	}
	for _, name := range names {
		if !plainName.MatchString(name) {
			name = "*"
		}
		path.WriteString("/" + name)
	}
	return path.String()
}

func placeOfURL(location string) string {
	_, pointer, _ := strings.Cut(location, "#")
	return place(strings.Split(pointer, "/")[1:])
}

func explainBreach(err *jsonschema.ValidationError) error {
	breach := firstBreach(err)
	if name := keyword(breach); name != "" {
		return fmt.Errorf("the keyword %q fails at %s", name, placeOfURL(breach.SchemaURL))
	}
	return fmt.Errorf("no value is allowed at %s", placeOfURL(breach.SchemaURL))
}

func keyword(err *jsonschema.ValidationError) string {
	switch err.ErrorKind.(type) {
	case *kind.Not:
		return "not"
	case *kind.Dependency:
		return "dependencies"
	}
	if path := err.ErrorKind.KeywordPath(); len(path) > 0 {
		return path[0]
	}
	return ""
}

// firstBreach picks the same breach every time, which the library lists in any order.
func firstBreach(err *jsonschema.ValidationError) *jsonschema.ValidationError {
	switch err.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
	default:
		return err
	}
	first := err
	for i, cause := range err.Causes {
		next := firstBreach(cause)
		if i == 0 || next.SchemaURL < first.SchemaURL || next.SchemaURL == first.SchemaURL && keyword(next) < keyword(first) {
			first = next
		}
	}
	return first
}

// explainCompile replaces the library's errors, which quote the schema.
func explainCompile(err error) error {
	if _, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return errExternal
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if breach, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return fmt.Errorf("the schema is not valid JSON Schema at %s", place(firstBreach(breach).InstanceLocation))
		}
	}
	return errors.New("the schema has a reference that leads nowhere, or an invalid $id, $anchor or $schema")
}
