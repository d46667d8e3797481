// Command crddoc prints the field reference, docs/crds.md, from the CRDs in config/crd.
package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

const preface = `# Field reference

The kinds of shieldmesh.io/v1alpha1, as ` + "`kubectl explain`" + ` shows them. The operator's
webhook checks more than the limits given here: see [Kubernetes](kubernetes.md).

<!-- Generated from api/v1alpha1 by make generate. -->
`

// standardFields have Kubernetes' own types, whose insides are documented there.
var standardFields = []string{"selector", "namespaceSelector", "conditions"}

func main() {
	if err := write(os.Stdout, filepath.Join("config", "crd")); err != nil {
		fmt.Fprintln(os.Stderr, "crddoc:", err)
		os.Exit(1)
	}
}

func write(w io.Writer, dir string) error {
	fmt.Fprint(w, preface)
	for _, plural := range []string{"shieldpolicies", "mcpserverpins"} {
		namespaced, err := read(dir, plural)
		if err != nil {
			return err
		}
		cluster, err := read(dir, "cluster"+plural)
		if err != nil {
			return err
		}
		writeKind(w, namespaced, nil)
		writeKind(w, cluster, namespaced)
	}
	return nil
}

func read(dir, plural string) (*apiextensionsv1.CustomResourceDefinition, error) {
	text, err := os.ReadFile(filepath.Join(dir, "shieldmesh.io_"+plural+".yaml"))
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	return &crd, yaml.Unmarshal(text, &crd)
}

// writeKind leaves out the fields that the kind shares with its twin, if it has one.
func writeKind(w io.Writer, crd, twin *apiextensionsv1.CustomResourceDefinition) {
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	fmt.Fprintf(w, "\n## %s\n\n%s\n\nShort name: `%s`.", crd.Spec.Names.Kind, root.Description, crd.Spec.Names.ShortNames[0])
	var shared schema
	if twin != nil {
		shared = *twin.Spec.Versions[0].Schema.OpenAPIV3Schema
		fmt.Fprintf(w, " It has the fields of %s.", twin.Spec.Names.Kind)
	}
	var rows []string
	for _, part := range []string{"spec", "status"} {
		rows = append(rows, fields(part, root.Properties[part], shared.Properties[part])...)
	}
	fmt.Fprintln(w)
	if len(rows) > 0 {
		fmt.Fprintf(w, "\n| Field | Type | Values | Meaning |\n|---|---|---|---|\n%s\n", strings.Join(rows, "\n"))
	}
}

func fields(path string, object, shared schema) (rows []string) {
	cell := strings.NewReplacer("\n", " ", "|", `\|`, "*", `\*`).Replace
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field, path := object.Properties[name], path+"."+name
		if reflect.DeepEqual(field, shared.Properties[name]) {
			continue
		}
		values := limits(field, slices.Contains(object.Required, name))
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |", path, typeName(field), cell(values), cell(field.Description)))
		if field.Items != nil {
			field, path = *field.Items.Schema, path+"[]"
		}
		if !slices.Contains(standardFields, name) {
			rows = append(rows, fields(path, field, schema{})...)
		}
	}
	return rows
}

func typeName(s schema) string {
	switch {
	case s.Items != nil:
		return "list of " + typeName(*s.Items.Schema) + "s"
	case s.Type == "":
		return "JSON"
	default:
		return s.Type
	}
}

func limits(s schema, required bool) string {
	var notes []string
	if required {
		notes = append(notes, "required")
	}
	enum := s.Enum
	if s.Items != nil {
		enum = s.Items.Schema.Enum
	}
	var values []string
	for _, value := range enum {
		if text := strings.Trim(string(value.Raw), `"`); text != "" {
			values = append(values, text)
		}
	}
	if len(values) > 0 {
		notes = append(notes, strings.Join(values, ", "))
	}
	if s.Default != nil {
		notes = append(notes, "default "+strings.Trim(string(s.Default.Raw), `"`))
	}
	if s.MaxItems != nil {
		notes = append(notes, fmt.Sprintf("up to %d entries", *s.MaxItems))
	}
	if s.MaxLength != nil {
		notes = append(notes, fmt.Sprintf("up to %d characters", *s.MaxLength))
	}
	return strings.Join(notes, "; ")
}
