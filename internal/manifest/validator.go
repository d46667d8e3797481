package manifest

import (
	"fmt"
	"slices"
	"strings"
)

const maxNameBytes = 256

// validator collects the faults of one manifest. This file has the checks that know no field.
type validator struct {
	faults []Fault
}

func (v *validator) fail(path, format string, args ...any) {
	if len(v.faults) <= maxErrors {
		v.faults = append(v.faults, Fault{path, fmt.Errorf(format, args...)})
	}
}

// failAll records the messages of one of Kubernetes' checks.
func (v *validator) failAll(path string, messages []string) {
	if len(messages) > 0 {
		v.fail(path, "%s", strings.Join(messages, "; "))
	}
}

func oneOf[T ~string](v *validator, path string, value T, allowed ...T) {
	if slices.Contains(allowed, value) {
		return
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	v.fail(path, "%q is not one of %s", value, strings.Join(names, ", "))
}

func emptyOrOneOf[T ~string](v *validator, path string, value T, allowed ...T) {
	if value != "" {
		oneOf(v, path, value, allowed...)
	}
}

// each checks the length of a list, and then its elements.
func each[T any](v *validator, path string, list []T, limit int, check func(path string, element T)) {
	if len(list) > limit {
		v.fail(path, "has %d entries, over the limit of %d", len(list), limit)
		return
	}
	for i, element := range list {
		check(fmt.Sprintf("%s[%d]", path, i), element)
	}
}

func (v *validator) notBlank(path, text string) {
	if strings.TrimSpace(text) == "" {
		v.fail(path, "must not be empty")
	}
}

func (v *validator) atMost(path, text string, limit int) bool {
	if len(text) > limit {
		v.fail(path, "has %d bytes, over the limit of %d", len(text), limit)
	}
	return len(text) <= limit
}

func (v *validator) shortName(path, name string) {
	v.notBlank(path, name)
	v.atMost(path, name, maxNameBytes)
}

func (v *validator) notNegative(path string, value int32) {
	if value < 0 {
		v.fail(path, "must not be negative")
	}
}

// between checks a number that was given, and reports whether it is in range. NaN is not.
func between[T int32 | float64](v *validator, path string, value *T, low, high T) bool {
	inRange := value != nil && *value >= low && *value <= high
	if value != nil && !inRange {
		v.fail(path, "%v is not between %v and %v", *value, low, high)
	}
	return inRange
}

// zeroOrBetween is for a field in which zero asks for the default.
func (v *validator) zeroOrBetween(path string, value, low, high int32) {
	if value != 0 {
		between(v, path, &value, low, high)
	}
}
