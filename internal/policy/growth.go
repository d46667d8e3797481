package policy

import (
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

const (
	// valueBytes is roughly what a value takes, beside its text.
	valueBytes = 48
	// escapedBytes is the most that an encoding makes of one byte.
	escapedBytes = 6
	// maxPadding is the widest field that Go's formatting allows.
	maxPadding = 1e6
	// maxFactorDigits keeps repeated squaring from making a number of any size.
	maxFactorDigits = 1000
)

// estimator returns about the most bytes that a builtin makes of its operands.
type estimator func(operands []*ast.Term) float64

// growth lists the builtins whose results can be much larger than one operand, or
// are copies of all of one.
var growth = map[string]estimator{
	"array.concat": times(1), "array.flatten": times(1), "array.reverse": times(1), "sort": times(1), "union": times(1),
	"object.union": times(1), "object.union_n": times(1),
	"lower": times(1), "upper": times(1), "strings.reverse": times(1), "internal.template_string": times(2),
	"base64.encode": times(2), "base64url.encode": times(2), "hex.encode": times(2), "glob.quote_meta": times(2),
	"urlquery.encode": times(3), "json.marshal": times(escapedBytes),
	"json.unmarshal": times(valueBytes / 2), "urlquery.decode_object": times(valueBytes / 2),
	"regex.split": times(valueBytes), "regex.find_n": times(valueBytes),
	"regex.find_all_string_submatch_n": func(o []*ast.Term) float64 {
		return (length(o[1]) + 1) * valueBytes * float64(2+strings.Count(stringOf(o[0]), "("))
	},
	"split": splitSize, "strings.split_n": splitSize,
	"concat": func(o []*ast.Term) float64 {
		return float64(sizeOf(o[1])) + length(o[0])*float64(countOf(o[1]))
	},
	"replace": func(o []*ast.Term) float64 {
		return length(o[0]) + float64(strings.Count(stringOf(o[0]), stringOf(o[1])))*length(o[2])
	},
	"regex.replace": func(o []*ast.Term) float64 { return (length(o[0]) + 1) * (length(o[2]) + 1) },
	"strings.replace_n": func(o []*ast.Term) float64 {
		longest := 0.0
		if patterns, ok := o[0].Value.(ast.Object); ok {
			patterns.Foreach(func(_, replacement *ast.Term) { longest = max(longest, length(replacement)) })
		}
		return (length(o[1]) + 1) * (longest + 1)
	},
	"sprintf": formattedSize,
	"mul":     productSize, "div": productSize,
}

func times(factor float64) estimator {
	return func(operands []*ast.Term) float64 { return factor * float64(sizeOf(operands...)) }
}

func splitSize(o []*ast.Term) float64 {
	return length(o[0]) + valueBytes*float64(strings.Count(stringOf(o[0]), stringOf(o[1])))
}

func formattedSize(o []*ast.Term) float64 {
	format := stringOf(o[0])
	size, verbs := escapedBytes*float64(sizeOf(o[1])), float64(strings.Count(format, "%"))
	if strings.Contains(format, "[") { // Each verb may name the same argument.
		size *= verbs
	}
	if strings.ContainsAny(format, "123456789*") {
		size += verbs * maxPadding
	}
	return length(o[0]) + size
}

func productSize(operands []*ast.Term) float64 {
	for _, operand := range operands {
		if n, _ := operand.Value.(ast.Number); isHuge(n, maxFactorDigits) {
			return maxBuiltBytes + 1
		}
	}
	return 0
}

func stringOf(t *ast.Term) string {
	s, _ := t.Value.(ast.String)
	return string(s)
}

func length(t *ast.Term) float64 { return float64(len(stringOf(t))) }

func countOf(t *ast.Term) int {
	if collection, ok := t.Value.(interface{ Len() int }); ok {
		return collection.Len()
	}
	return 0
}

// sizeOf returns the bytes of terms if every shared value were a copy. It stops
// counting past [maxBuiltBytes].
func sizeOf(terms ...*ast.Term) int {
	size := 0
	var over func(*ast.Term) bool
	over = func(t *ast.Term) bool {
		size += valueBytes
		switch v := t.Value.(type) {
		case ast.String:
			size += len(v)
		case ast.Number:
			size += len(v)
		case *ast.Array:
			v.Until(over)
		case ast.Set:
			v.Until(over)
		case ast.Object:
			v.Until(func(key, value *ast.Term) bool { return over(key) || over(value) })
		}
		return size > maxBuiltBytes
	}
	for _, t := range terms {
		over(t)
	}
	return size
}
