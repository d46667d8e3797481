package policy

import (
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
)

// allowedBuiltins are deterministic, touch nothing outside the evaluation, and
// generate nothing from a mere number. docs/rego.md lists them for users.
var allowedBuiltins = strings.Fields(`
	assign eq equal neq gt gte lt lte and or plus minus mul div rem
	internal.member_2 internal.member_3 internal.template_string

	abs ceil floor round to_number format_int
	count max min sort sum
	array.concat array.flatten array.reverse array.slice intersection union
	object.filter object.get object.keys object.remove object.subset object.union object.union_n walk
	is_array is_boolean is_null is_number is_object is_set is_string type_name

	concat contains endswith indexof lower replace split sprintf startswith substring upper
	trim trim_left trim_prefix trim_right trim_space trim_suffix
	strings.any_prefix_match strings.any_suffix_match strings.count strings.replace_n strings.reverse strings.split_n
	regex.find_all_string_submatch_n regex.find_n regex.is_valid regex.match regex.replace regex.split
	glob.match glob.quote_meta

	base64.decode base64.encode base64.is_valid base64url.decode base64url.encode hex.decode hex.encode
	json.is_valid json.marshal json.unmarshal crypto.sha256
	uri.is_valid uri.parse urlquery.decode urlquery.decode_object urlquery.encode
	net.cidr_contains net.cidr_intersects net.cidr_is_valid semver.compare semver.is_valid
	time.parse_duration_ns time.parse_rfc3339_ns
`)

var capabilities = sync.OnceValue(func() *ast.Capabilities {
	c := ast.CapabilitiesForThisVersion()
	c.Builtins = slices.DeleteFunc(c.Builtins, func(b *ast.Builtin) bool {
		return !slices.Contains(allowedBuiltins, b.Name)
	})
	c.AllowNet = []string{}
	return c
})
