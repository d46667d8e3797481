package schema

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// The library's compiler is quadratic in several things, so each has a limit.
const (
	maxSchemaBytes = 512 << 10
	maxValues      = 50000
	// maxSubschemas counts every object and boolean.
	maxSubschemas = 5000
	// maxPathBytes bounds the sum of the paths to the subschemas.
	maxPathBytes = 1 << 20
	maxIDBytes   = 16 << 10
	// maxComparisons bounds the search for repeats among lists and objects in
	// enum and the like.
	maxComparisons = 200000
	// maxDigits bounds a number's digits and exponent together. Every double fits.
	maxDigits = 400
)

// listsWithRepeats are the keywords whose lists the library does not search for repeats.
var listsWithRepeats = []string{"allOf", "anyOf", "oneOf", "prefixItems", "items", "examples"}

// schemaSize measures a schema before the library sees it.
type schemaSize struct {
	values, subschemas, pathBytes, idBytes, comparisons, digits int
	// anchors counts the declarations of each $dynamicAnchor.
	anchors map[string]int
}

func (s *schemaSize) check(doc any) error {
	s.add(doc, "", "", 0)
	switch {
	case s.values > maxValues:
		return tooCostly("the schema has over %d values", maxValues)
	case s.subschemas > maxSubschemas:
		return tooCostly("the schema has over %d subschemas", maxSubschemas)
	case s.pathBytes > maxPathBytes || s.idBytes > maxIDBytes:
		return tooCostly("the schema's names are too long")
	case s.comparisons > maxComparisons:
		return tooCostly("the schema enumerates too many lists or objects")
	case s.digits > maxDigits:
		return tooCostly("the schema has a number of over %d digits", maxDigits)
	}
	return nil
}

func (s *schemaSize) add(value any, parent, name string, pathBytes int) {
	s.values++
	pathBytes += 1 + len(name)
	switch value := value.(type) {
	case map[string]any:
		s.subschemas++
		s.pathBytes += pathBytes
		for key, member := range value {
			s.add(member, name, key, pathBytes)
		}
	case bool:
		s.subschemas++
		s.pathBytes += pathBytes
	case []any:
		before, composites := s.values, 0
		for _, element := range value {
			if s.add(element, name, "", pathBytes); isComposite(element) {
				composites++
			}
		}
		if !slices.Contains(listsWithRepeats, name) || strings.HasPrefix(parent, "dependen") {
			s.comparisons += composites * (s.values - before)
		}
	case json.Number:
		s.digits = max(s.digits, digits(value))
	case string:
		switch name {
		case "$id", "id":
			s.idBytes += len(value)
		case "$dynamicAnchor":
			s.anchors[value]++
		}
	}
}

func isComposite(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// digits is about how long a number is without an exponent.
func digits(number json.Number) int {
	at := strings.IndexAny(string(number), "eE")
	if at < 0 {
		return len(number)
	}
	exponent, _ := strconv.ParseInt(string(number[at+1:]), 10, 24) // Out of range, it is the nearest.
	return len(number) + int(max(exponent, -exponent))
}
