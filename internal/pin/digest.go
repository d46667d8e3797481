package pin

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
)

// Everything in this file is part of the v1 scheme, which docs/pins.md states.
// To change a digest is to start a v2.
const digestPrefix = "v1:sha256:"

var (
	defaultHints = map[string]any{
		"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true,
	}
	defaultExecution = map[string]any{"taskSupport": "forbidden"}
	defaultArgument  = map[string]any{"required": false}
)

// Digest returns "v1:sha256:HEX" for a definition, as the server sent it: a JSON
// object or, for instructions, a JSON string. The keys of its _meta that are in
// ignoreMeta are left out. Errors do not quote the definition.
func Digest(kind Kind, definition []byte, ignoreMeta []string) (string, error) {
	value, err := Normalize(kind, definition, ignoreMeta)
	if err != nil {
		return "", err
	}
	return digestOf(kind, value), nil
}

func digestOf(kind Kind, normalized any) string {
	sum := sha256.Sum256([]byte(string(kind) + "\n" + jsonvalue.Canonical(normalized)))
	return digestPrefix + hex.EncodeToString(sum[:])
}

// Normalize returns the value that [Digest] covers, in the types of [jsonvalue.Decode].
func Normalize(kind Kind, definition []byte, ignoreMeta []string) (any, error) {
	value, err := jsonvalue.Decode(definition)
	if err != nil {
		return nil, fmt.Errorf("the definition is %w", err)
	}
	if kind == Instructions {
		text, ok := value.(string)
		if !ok && value != nil {
			return nil, errors.New("the instructions are not a string")
		}
		return text, nil
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("the definition is not an object")
	}
	switch kind {
	case Tool:
		dropDefaults(object["annotations"], defaultHints)
		dropDefaults(object["execution"], defaultExecution)
		normalizeSchema(object["inputSchema"])
		normalizeSchema(object["outputSchema"])
	case Prompt:
		if arguments, ok := object["arguments"].([]any); ok {
			for _, argument := range arguments {
				dropDefaults(argument, defaultArgument)
			}
			object["arguments"] = asSet(arguments)
		}
	default:
		return nil, fmt.Errorf("%q is not a kind of definition", kind)
	}
	if meta, ok := object["_meta"].(map[string]any); ok {
		for _, key := range ignoreMeta {
			delete(meta, key)
		}
	}
	dropDefaults(object, nil)
	return object, nil
}

// dropDefaults removes the members of an object that say no more than their absence.
func dropDefaults(value any, defaults map[string]any) {
	object, _ := value.(map[string]any)
	maps.DeleteFunc(object, func(name string, member any) bool {
		return isEmpty(member) || member == defaults[name]
	})
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == ""
	}
}

// normalizeSchema follows only the keywords that hold schemas, since a property
// that is named "required", or a default that has an "enum", is not a keyword.
func normalizeSchema(value any) {
	if list, ok := value.([]any); ok {
		for _, element := range list {
			normalizeSchema(element)
		}
	}
	schema, _ := value.(map[string]any)
	for keyword, member := range schema {
		switch keyword {
		case "required", "enum", "type":
			if list, ok := member.([]any); ok {
				list = asSet(list)
				if schema[keyword] = list; keyword == "type" && len(list) == 1 {
					schema[keyword] = list[0]
				}
			}
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
			named, _ := member.(map[string]any)
			for _, subschema := range named {
				normalizeSchema(subschema)
			}
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
			"additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema",
			"allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			normalizeSchema(member)
		}
	}
	for _, keyword := range []string{"required", "properties", "patternProperties", "$defs", "definitions", "title", "description"} {
		if isEmpty(schema[keyword]) {
			delete(schema, keyword)
		}
	}
}

// asSet sorts a list by its elements' canonical JSON, and drops repeats.
func asSet(list []any) []any {
	elements := make(map[string]any, len(list))
	for _, element := range list {
		elements[jsonvalue.Canonical(element)] = element
	}
	list = list[:0]
	for _, key := range slices.Sorted(maps.Keys(elements)) {
		list = append(list, elements[key])
	}
	return list
}
