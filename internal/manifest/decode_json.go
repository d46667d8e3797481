package manifest

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// jsonNumber also matches what is too large for YAML's parser to call a number.
var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// appendJSON writes a field of any shape as JSON, with its keys in their order
// and its numbers exact.
func (d *decoder) appendJSON(out []byte, n *yaml.Node, path string) []byte {
	switch n.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		d.eachField(n, path, func(key, value *yaml.Node) {
			out = append(d.appendString(separate(out, '{'), key, path), ':')
			out = d.appendJSON(out, value, path)
		})
		return append(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, element := range n.Content {
			out = d.appendJSON(separate(out, '['), element, path)
		}
		return append(out, ']')
	default:
		return d.appendScalar(out, n, path)
	}
}

func separate(out []byte, opening byte) []byte {
	if out[len(out)-1] == opening {
		return out
	}
	return append(out, ',')
}

func (d *decoder) appendScalar(out []byte, n *yaml.Node, path string) []byte {
	if n.Style == 0 && jsonNumber.MatchString(n.Value) {
		return append(out, n.Value...)
	}
	switch n.ShortTag() {
	case "!!str", "!!timestamp":
		return d.appendString(out, n, path)
	case "!!null":
		return append(out, "null"...)
	case "!!bool":
		return strconv.AppendBool(out, strings.EqualFold(n.Value, "true"))
	case "!!int":
		if number, ok := new(big.Int).SetString(strings.ReplaceAll(n.Value, "_", ""), 0); ok {
			return number.Append(out, 10)
		}
	case "!!float":
		var number float64
		if n.Decode(&number) == nil {
			if text, err := json.Marshal(number); err == nil {
				return append(out, text...)
			}
		}
	}
	d.fail(n, path, "%.40q has no form in JSON; if it is a string, put it in quotes", n.Value)
	return append(out, "null"...)
}

func (d *decoder) appendString(out []byte, n *yaml.Node, path string) []byte {
	out, err := jsontext.AppendQuote(out, n.Value)
	if err != nil {
		d.fail(n, path, "must be valid Unicode")
	}
	return out
}
