package manifest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/visible"
)

const pinHead = "apiVersion: shieldmesh.io/v1alpha1\nkind: MCPServerPin\nmetadata: {name: a}\nspec:\n"

var someDigest = "v1:sha256:" + strings.Repeat("0", 64)

func specOf(body string) string {
	return "  " + strings.NewReplacer("\n", "\n  ", "DIGEST", someDigest).Replace(body) + "\n"
}

func TestPinErrors(t *testing.T) {
	const url, tool = "url: http://a/mcp\n", "url: http://a/mcp\ntools:\n- name: a\n  digests: [DIGEST]\n"
	// Each case is the body of a spec, whose last line is at fault.
	for spec, cause := range map[string]string{
		"url: ''":                     "spec.url: is required",
		"url: a:8080/mcp":             "is not a URL such as",
		"url: http://a:99999":         "is not a URL such as",
		"url: http://u:p@a/":          "must not hold a user",
		"url: http://*.a/":            "must name one host",
		url + "aliases: [/messages]":  "spec.aliases[0]",
		url + "tool: []":              `unknown field "tool"`,
		url + "instructions: {}":      "spec.instructions.digests: needs a digest",
		url + "prompts:\n- {name: a}": "spec.prompts[0].digests",

		url + "tools:\n- digests: [DIGEST]":                  "name: is required",
		url + "tools:\n- name: a\n  digests:\n  - sha256:0a": "is not v1:sha256: and 64",
		tool + "- {name: a, digests: [DIGEST]}":              "listed twice",
		tool + "  definition: text":                          "must be a mapping",
		tool + "  definition:\n    name: b":                  `definition.name: must be "a"`,
		tool + "  definition:\n    name: a\n    name: a":     "duplicate field",
		tool + "  definition:\n    name: a\n    max: .inf":   "has no form in JSON",
		tool + "  definition:\n    name: a\n    [a]: b":      "a key must be a string",
	} {
		checkError(t, pinHead+specOf(spec), 5+strings.Count(spec, "\n"), cause)
	}
	checkError(t, strings.Replace(pinHead, "shieldmesh.io", "shieldmesh.com", 1), 1, "is not shieldmesh.io/v1alpha1")
	checkError(t, pinHead+specOf(url)+"---\n"+pinHead+specOf(url), 10, `MCPServerPin "a" is already defined at p.yaml:1`)
}

func TestToolSettingsErrors(t *testing.T) {
	for spec, cause := range map[string]string{
		"mcp:\n  requirePins: true\n  trustOnFirstUse: true":       "cannot be set with requirePins",
		"tools:\n- maxFieldLength: 9":                              "spec.tools[0].match: must not be empty",
		"tools:\n- match: a\n- match: a":                           "already matched by spec.tools[0]",
		"tools:\n- match: a\n  maxFieldLength: -1":                 "must not be negative",
		"tools:\n- match: a\n  outputSchema: '{}'":                 "must be a mapping",
		"tools:\n- match: a\n  outputSchema: {type: text}":         "not valid JSON Schema at /type",
		"tools:\n- match: a\n  outputSchema: {$ref: another.json}": "another document",
	} {
		checkError(t, named("a")+"spec:\n"+specOf(spec), 5+strings.Count(spec, "\n"), cause)
	}
}

func TestOutputSchemas(t *testing.T) {
	set, err := loadText(named("a") + "spec:\n" + specOf("tools:\n- {match: a, maxFieldLength: 9}\n- {match: b, outputSchema: {maximum: 9007199254740992}}"))
	must(t, err)
	schemas := set.Policies[0].OutputSchemas
	if len(schemas) != 2 || schemas[0] != nil || schemas[1].Validate([]byte("9007199254740993")) == nil {
		t.Errorf("got %v", schemas)
	}
}

func TestYAMLBecomesExactJSON(t *testing.T) {
	for value, want := range map[string]string{
		"[123456789012345678901234567890, 1e999, 0.10, -0]": "[123456789012345678901234567890,1e999,0.10,-0]",
		"[0x1F, 0o17, 1_000, +1, .5]":                       "[31,15,1000,1,0.5]",
		"['1', !!str 2, 2026-01-01, no, True, ~]":           `["1","2","2026-01-01","no",true,null]`,
		"{b: [], 1: {}, '[': ['[', '{']}":                   `{"b":[],"1":{},"[":["[","{"]}`,
		"[&a {b: c}, {<<: *a}]":                             `[{"b":"c"},{"b":"c"}]`,
	} {
		set, err := loadText(pinHead + specOf("url: http://a\ntools:\n- {name: a, digests: [DIGEST], definition: {name: a, x: "+value+"}}"))
		must(t, err)
		if got := string(set.Pins[0].Object.Spec.Tools[0].Definition.Raw); got != `{"name":"a","x":`+want+`}` {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}

func pinOf(t *testing.T, definitions ...string) *v1alpha1.MCPServerPin {
	t.Helper()
	object := &v1alpha1.MCPServerPin{Spec: v1alpha1.MCPServerPinSpec{URL: "http://a/mcp", Prompts: []v1alpha1.PinnedDefinition{}}}
	object.Name = "a"
	for i, members := range definitions {
		raw := fmt.Appendf(nil, `{"name":"t%d",%s}`, i, members)
		digest, err := pin.Digest(pin.Tool, raw, nil)
		must(t, err)
		object.Spec.Tools = append(object.Spec.Tools, v1alpha1.PinnedDefinition{
			Name: fmt.Sprint("t", i), Digests: []string{digest}, Definition: &runtime.RawExtension{Raw: raw},
		})
	}
	return object
}

// checkRoundTrip relies on a pin's keeping a definition only if it has its digest.
func checkRoundTrip(t *testing.T, object *v1alpha1.MCPServerPin, alsoKubectl bool) {
	t.Helper()
	text, err := FormatPin(object)
	must(t, err)
	if strings.ContainsFunc(string(text), visible.IsHidden) {
		t.Fatalf("hidden characters in %q", text)
	}
	forms := []string{string(text), "\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n")}
	if alsoKubectl {
		asJSON, err := kubeyaml.YAMLToJSON(text)
		must(t, err)
		forms = append(forms, string(asJSON))
	}
	for _, form := range forms {
		set, err := loadText(form)
		must(t, err)
		for _, tool := range object.Spec.Tools {
			if set.Pins[0].Pin.Definition(pin.Tool, tool.Name) == nil {
				t.Fatalf("%s has changed in %.2000s", tool.Definition.Raw, form)
			}
		}
		if set.Pins[0].Pin.Check(pin.Prompt, "new", nil).State != pin.Unknown {
			t.Fatal("the empty list of prompts was lost")
		}
	}
}

func everywhere(text string) string {
	return strings.ReplaceAll(`"description":S,"x":[S,{S:S}]`, "S", jsonvalue.Canonical(text))
}

func TestTextSurvivesYAML(t *testing.T) {
	pieces := strings.Split("a|Text| |\n|\n|\n\n|\r|\t|: | #|- |---|...|'|\"|\\|\\u200b|<<|=|~|*a|&a|!|%|>|{|[|,|y|No|on|null|true|_|1|1e3|0x1|1:30|.inf|"+
		"2026-01-01|é|😀|\x00|\x1b[2K|\x7f|\u0085|\u00a0|\u200b|\u2028|\u202e|\ufe0f|\ufeff|\ufffd|\uffff|\U000e0041|"+strings.Repeat("long ", 40), "|")
	random := rand.New(rand.NewPCG(1, 2))
	definitions := []string{everywhere("")}
	for _, piece := range pieces {
		definitions = append(definitions, everywhere(piece), everywhere("a\n"+piece+"b\n"))
	}
	for range 500 {
		var text strings.Builder
		for range 1 + random.IntN(6) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		definitions = append(definitions, everywhere(text.String()))
	}
	checkRoundTrip(t, pinOf(t, definitions...), true)
}

func TestNumbersSurviveYAML(t *testing.T) {
	checkRoundTrip(t, pinOf(t, `"x":[9007199254740993,1e3,1E-7,-0,0.1,1.0,null,true,[],{}]`), true)
	checkRoundTrip(t, pinOf(t, `"x":[123456789012345678901234567890,1e999999999,0.12345678901234567890123]`), false)
}

func TestFiveHundredToolsFit(t *testing.T) {
	properties := make([]string, 20)
	for i := range properties {
		properties[i] = fmt.Sprintf(`"p%d":{"type":"string","description":"%s"}`, i, strings.Repeat("word ", 30))
	}
	definitions := make([]string, 500)
	for i := range definitions {
		definitions[i] = `"description":"` + strings.Repeat("word ", 200) + `","inputSchema":{"properties":{` + strings.Join(properties, ",") + `}}`
	}
	text, err := FormatPin(pinOf(t, definitions...))
	must(t, err)
	set, err := loadText(string(text))
	must(t, err)
	if set.Pins[0].Pin.Definition(pin.Tool, "t499") == nil {
		t.Error("the last definition was lost")
	}
}

func FuzzTextSurvivesYAML(f *testing.F) {
	f.Add("Reads a ticket.\n\n  Args: none\n")
	f.Fuzz(func(t *testing.T, text string) {
		checkRoundTrip(t, pinOf(t, everywhere(strings.ToValidUTF8(text[:min(len(text), 4096)], ""))), true)
	})
}
