package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// decode fills an API object from doc, by its JSON field names. It is as strict
// as the API server, and unlike the libraries for that, it knows each fault's line.
func decode(doc document, object any) []error {
	d := decoder{doc: doc}
	d.value(doc.root, reflect.ValueOf(object).Elem(), "")
	return d.errs
}

// serverFields are written by the API server, and mean nothing in a file.
var serverFields = []string{"status", "metadata.managedFields"}

type decoder struct {
	doc  document
	errs []error
}

func (d *decoder) fail(n *yaml.Node, path, format string, args ...any) {
	if len(d.errs) <= maxErrors {
		d.errs = append(d.errs, d.doc.errorAtLine(n.Line, path, fmt.Errorf(format, args...)))
	}
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, path string) {
	if isNull(n) && v.Kind() == reflect.Slice {
		// Validation tells a list that was left empty from one that was left out.
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	if isNull(n) || len(d.errs) > maxErrors {
		return
	}
	if t, ok := reflect.TypeAssert[*metav1.Time](v.Addr()); ok {
		if err := t.UnmarshalQueryParameter(n.Value); err != nil {
			d.fail(n, path, "must be a time in RFC 3339 form")
		}
		return
	}
	if duration, ok := reflect.TypeAssert[*metav1.Duration](v.Addr()); ok {
		var err error
		if duration.Duration, err = time.ParseDuration(n.Value); err != nil {
			d.fail(n, path, "must be a duration, such as 5m")
		}
		return
	}
	if raw, ok := reflect.TypeAssert[*runtime.RawExtension](v.Addr()); ok {
		if n.Kind != yaml.MappingNode {
			d.fail(n, path, "must be a mapping, such as {name: value}")
		}
		raw.Raw = d.appendJSON(nil, n, path)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), path)
	case reflect.Struct:
		d.structure(n, v, path)
	case reflect.Map:
		d.mapping(n, v, path)
	case reflect.Slice:
		d.list(n, v, path)
	default:
		d.scalar(n, v, path)
	}
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, path string) {
	switch tag := n.ShortTag(); {
	case v.Kind() == reflect.String && (tag == "!!str" || tag == "!!timestamp"):
		v.SetString(n.Value)
	case v.Kind() == reflect.String && (n.Kind == yaml.ScalarNode || n.Style == yaml.FlowStyle):
		d.fail(n, path, "must be a string; if it is one, put the value in quotes")
	case v.Kind() == reflect.String:
		d.fail(n, path, "must be a string")
	case v.Kind() == reflect.Bool:
		// As for kubectl, a bare yes, no, on or off will do.
		if n.Style != 0 || n.Decode(v.Addr().Interface()) != nil {
			d.fail(n, path, "must be true or false, without quotes")
		}
	case v.CanFloat():
		if n.Decode(v.Addr().Interface()) != nil {
			d.fail(n, path, "must be a number such as 0.5, without quotes")
		}
	case v.CanInt() && tag != "!!int", n.Decode(v.Addr().Interface()) != nil:
		d.fail(n, path, "must be a whole number that fits an %s, without quotes", v.Kind())
	}
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, path string) {
	if n.Kind != yaml.SequenceNode {
		d.fail(n, path, "must be a list, such as [a, b]")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, element := range n.Content {
		d.value(element, v.Index(i), fmt.Sprintf("%s[%d]", path, i))
	}
}

func (d *decoder) mapping(n *yaml.Node, v reflect.Value, path string) {
	v.Set(reflect.MakeMap(v.Type()))
	d.eachField(n, path, func(key, value *yaml.Node) {
		element := reflect.New(v.Type().Elem()).Elem()
		d.value(value, element, path+"["+key.Value+"]")
		v.SetMapIndex(reflect.ValueOf(key.Value).Convert(v.Type().Key()), element)
	})
}

func (d *decoder) structure(n *yaml.Node, v reflect.Value, path string) {
	fields := map[string]reflect.Value{}
	collectFields(v, fields)
	d.eachField(n, path, func(key, value *yaml.Node) {
		fieldPath := strings.TrimPrefix(path+"."+key.Value, ".")
		field, known := fields[key.Value]
		switch {
		case slices.Contains(serverFields, fieldPath):
		case known:
			d.value(value, field, fieldPath)
		default:
			d.fail(key, path, "unknown field %q; the fields here are %s",
				key.Value, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
	})
}

func (d *decoder) eachField(n *yaml.Node, path string, visit func(key, value *yaml.Node)) {
	if n.Kind != yaml.MappingNode {
		d.fail(n, path, "must be a mapping, such as {name: value}")
	}
	lines := map[string]int{}
	for key, value := range fieldsOf(n) {
		switch first, seen := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.fail(key, path, "a key must be a string")
		case seen:
			d.fail(key, path, "duplicate field %q, first given on line %d", key.Value, first)
		default:
			lines[key.Value] = key.Line
			visit(key, value)
		}
	}
}

func collectFields(v reflect.Value, fields map[string]reflect.Value) {
	for field, value := range v.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			collectFields(value, fields)
		case name != "" && name != "-":
			fields[name] = value
		}
	}
}
