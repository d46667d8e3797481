package jsonvalue

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Canonical writes a value from [Decode] as RFC 8785 does, except that no number
// is rounded and that keys sort by code point. Pins depend on every byte of it.
func Canonical(value any) string { return string(appendCanonical(nil, value)) }

func appendCanonical(out []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		out = append(out, '{')
		for i, name := range slices.Sorted(maps.Keys(value)) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(append(appendString(out, name), ':'), value[name])
		}
		return append(out, '}')
	case []any:
		out = append(out, '[')
		for i, element := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendCanonical(out, element)
		}
		return append(out, ']')
	case string:
		return appendString(out, value)
	case json.Number:
		return append(out, canonicalNumber(string(value))...)
	case bool:
		return strconv.AppendBool(out, value)
	default:
		return append(out, "null"...)
	}
}

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Decode has refused invalid UTF-8.
	return out
}

// canonicalNumber lays out the significant digits as ECMAScript does. A number
// whose exponent does not fit 32 bits stays as it was written.
func canonicalNumber(literal string) string {
	unsigned := strings.TrimPrefix(literal, "-")
	sign := literal[:len(literal)-len(unsigned)]
	mantissa, power, hasPower := strings.Cut(strings.ToLower(unsigned), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	// point counts the digits before the decimal point.
	point := int64(len(digits) - len(fraction))
	if hasPower {
		exponent, err := strconv.ParseInt(power, 10, 32)
		if err != nil {
			return literal
		}
		point += exponent
	}
	digits = strings.TrimRight(digits, "0")
	switch count := int64(len(digits)); {
	case count == 0:
		return "0"
	case count <= point && point <= 21:
		return sign + digits + strings.Repeat("0", int(point-count))
	case 0 < point && point <= 21:
		return sign + digits[:point] + "." + digits[point:]
	case -6 < point && point <= 0:
		return sign + "0." + strings.Repeat("0", int(-point)) + digits
	}
	mantissa = strings.TrimSuffix(digits[:1]+"."+digits[1:], ".")
	if point > 0 {
		return sign + mantissa + "e+" + strconv.FormatInt(point-1, 10)
	}
	return sign + mantissa + "e" + strconv.FormatInt(point-1, 10)
}
