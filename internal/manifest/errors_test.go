package manifest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func checkError(t *testing.T, content string, line int, cause string) {
	t.Helper()
	_, err := loadText(content)
	got := fmt.Sprint(err)
	if !strings.HasPrefix(got, fmt.Sprintf("p.yaml:%d: ", line)) || !strings.Contains(got, cause) || strings.Contains(got, "\n") {
		t.Errorf("%.300s\n got %s\nwant line %d: %s", content, got, line, cause)
	}
}

func TestSpecErrors(t *testing.T) {
	// Each case is the body of a spec, whose last line is at fault.
	for spec, cause := range map[string]string{
		"mdoe: Audit":              `spec: unknown field "mdoe"; the fields here are actionSelector, `,
		"Mode: Audit":              `unknown field "Mode"`,
		"mode: Audit\nmode: Audit": `duplicate field "mode", first given on line 5`,
		"mode: audit":              `spec.mode: "audit" is not one of Enforce, Audit`,
		"mode: [Audit]":            "must be a string",
		"failurePolicy: Open":      "Fail, Ignore",
		"streaming: Off":           "Incremental, Buffer, Passthrough",
		"harden: true":             "must be a mapping",
		"hosts: example.com":       "must be a list",

		"hosts:\n- '*.Example.com'\n- 10.0.0.1\n- '::1'\n- https://example.com": "spec.hosts[3]",
		"hosts: ['example.com:443']": "no scheme, port or path",
		"hosts: ['*']":               "is not a host",
		"hosts: ['api.*.com']":       "is not a host",
		"hosts: [null]":              "is not a host",

		"selector:\n  app: a": `unknown field "app"`,
		"selector:\n  matchLabels:\n    a: b\n    x.io/y: b c":         "spec.selector.matchLabels[x.io/y]",
		"selector:\n  matchLabels:\n    version: 1":                    "put the value in quotes",
		"selector:\n  matchLabels:\n    \"a\\nb\": c":                  `matchLabels[a\nb]`,
		"selector:\n  matchExpressions:\n  - key: a\n    operator: in": "In, NotIn, Exists, DoesNotExist",
		"selector:\n  matchExpressions:\n  - {key: a, operator: In}":   "can't be empty",

		"detectors:\n  secret: {}":                                                `unknown field "secret"`,
		"detectors:\n  pii: {enabled: 'true'}":                                    "must be true or false",
		"detectors:\n  pii: {enabled: 'yes'}":                                     "must be true or false",
		"detectors:\n  canary: {surfaces: [outputs]}":                             "is not one of system, user",
		"detectors:\n  pii: {kinds: [credit-card]}":                               "lower snake case",
		"detectors:\n  pii:\n    custom:\n    - kind: id":                         "needs a pattern or phrases",
		"detectors:\n  pii:\n    custom:\n    - kind: id\n      pattern: '(?=a)'": "is not in RE2 syntax",
		"detectors:\n  pii: {custom: [{kind: id, pattern: 'a*'}]}":                "matches the empty text",
		"detectors:\n  pii: {custom: [{kind: id, phrases: [' ']}]}":               "must not be empty",
		"detectors:\n  pii: {custom: [{kind: id, pattern: a, severity: High}]}":   "low, medium, high, critical",
		"detectors:\n  exfiltration: {allowedDomains: ['*.example.com']}":         "includes its subdomains",
		"detectors:\n  promptLeak: {minWords: 3}":                                 "between 4 and 100",
		"detectors:\n  promptLeak: {minWords: 101}":                               "between 4 and 100",
		"detectors:\n  promptLeak: {minWords: 8.5}":                               "whole number",
		"detectors:\n  promptLeak: {minWords: 4294967304}":                        "whole number",
		"detectors:\n  canary: {token: a-b-c-d-e}":                                "at least 6",
		"detectors:\n  canary: {token: two words here}":                           "letters, digits",

		"redaction: {fallback: Allow}":              "Block, Warn",
		"redaction: {text: [REDACTED]}":             "put the value in quotes",
		"redaction:\n  kinds:\n    Email: x":        "spec.redaction.kinds[Email]",
		"harden:\n  enabled: false\n  canary: true": "without spec.harden.enabled",
		"harden: {spotlight: true}":                 "without spec.harden.enabled",
		"harden: {rules: [Be careful.]}":            "without spec.harden.enabled",

		"rules:\n- action: Warn\n- action: Deny":                         `spec.rules[1].action: "Deny" is not one of Block, Redact, Warn, Allow`,
		"rules:\n- match: {}":                                            "spec.rules[0].action",
		"rules:\n- action: Warn\n  match: {type: [secret]}":              `unknown field "type"`,
		"rules:\n- action: Warn\n  match: {types: [secrets]}":            `"secrets" is not one of injection, secret`,
		"rules:\n- action: Warn\n  match: {surfaces: [tool-result]}":     "tool_result",
		"rules:\n- action: Warn\n  match: {minSeverity: severe}":         "low, medium, high, critical",
		"rules:\n- action: Warn\n  match: {kinds: [AWS]}":                "lower snake case",
		"rules:\n- action: Warn\n  match: {tools: ['']}":                 "must not be empty",
		"rules:\n- action: Allow\n  match: {tools: []}":                  "would match every finding",
		"rules:\n- {name: a, action: Warn}\n- {name: a, action: Warn}":   "already the name of spec.rules[0]",
		"rules: [{name: default/pii, action: Warn}]":                     "is not a name",
		"rules:\n- action: Allow\n  match:\n    kinds:":                  "would match every finding",
		"rules: [{name: rego, action: Warn}]":                            "spec.rego",
		"rules: [" + strings.Repeat("{action: Warn},", maxRules+1) + "]": "over the limit of 256",

		"rego: |\n  package shield\n\n  block contains \"a\" if input.modl":                    `rego line 3: undefined ref: input.modl`,
		"rego: |- # note\n\n  package shield\n  block contains \"a\" if {\n  \thttp.send({})}": "http.send is not allowed",
		"rego: |\n  package shield\n  block contains \"a\" if {":                               "unexpected eof",
		"rego:\n  |\n  package other":                                                          "package shield",
		`rego: "package shield\n\nblock contains 1"`:                                           "rego line 3",
	} {
		content := named("a") + "spec:\n  " + strings.ReplaceAll(spec, "\n", "\n  ") + "\n"
		line := strings.Count(content, "\n")
		checkError(t, content, line, cause)
		checkError(t, strings.ReplaceAll(content, "\n", "\r\n"), line, cause)
	}
}

func TestDocumentErrors(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct {
		content string
		line    int
		cause   string
	}{
		{"", 1, "no manifest"},
		{"apiVersion: v1\nkind: Namespace\n", 1, "no manifest"},
		{"apiVersion: v1\nkind: List\nitems: []\n", 1, "no manifest"},
		{"apiVersion: v1\nkind: List\nitems: 1\n", 3, "must be a list"},
		{"apiVersion: v1\nkind: List\nitems: []\nitems: []\n", 4, "duplicate field"},
		{"apiVersion: v1\nkind: Namespace\n" + named("a"), 3, `"---"`},
		{named("a") + named("b"), 4, `"---"`},
		{named("a") + "---\nspec: {}\n", 5, "needs apiVersion and kind"},
		{"package shield\n", 1, "not a manifest"},
		{strings.Replace(named("a"), "v1alpha1", "v1", 1), 1, "is not shieldmesh.io/v1alpha1"},
		{strings.Replace(named("a"), ".io", ".com", 1), 1, "is not shieldmesh.io/v1alpha1"},
		{strings.Replace(named("a"), "Policy", "policy", 1), 2, "is not one of ShieldPolicy"},
		{named(`""`), 3, "metadata.name: is required"},
		{named("My_Policy"), 3, "RFC 1123"},
		{named("a") + "mode: Audit\n", 4, `unknown field "mode"`},
		{named("a") + "spec:\n\tmode: Audit\n", 5, "tab"},
		{named("a") + "spec:\n  mode: Audit\n hosts: []\n", 6, "invalid YAML"},
		{named("a") + "spec:\n  rules:\n  - action: Warn\n  - action: Warn\n   name: a\n", 8, "invalid YAML"},
		{named("a") + "spec:\n  rules:\n  - match: {tools: [*_file]}\n", 6, "quotes"},
		{named("a") + "spec:\n  hosts:\n  - *.example.com\n", 6, "quotes"},
		{named("a") + "spec:\n  mode:\u00A0Audit\n  hosts: []\n", 6, "no-break space"},
		{named("a") + "# caf\xe9\n", 4, "not UTF-8"},
		{named("a") + "\x00", 4, "control character"},
		{"a: &a [*a]\n", 1, "nested deeper"},
		{laughs, 2, "aliases add more"},
		{"{\n\"kind\": \"a\",\n\"spec\" {}\n}", 3, "invalid JSON"},
		{"{\n\"kind\": \"a\",\n\"spec\": {", 3, "invalid JSON"},
		{`{"a":` + strings.Repeat("[", 100000), 1, "nested deeper"},
		{"{\"apiVersion\": \"shieldmesh.io/v1alpha1\",\n\"kind\": \"ShieldPolicy\",\n\"spec\": {\n\"mdoe\": 1}}", 4, `unknown field "mdoe"`},
	} {
		checkError(t, c.content, c.line, c.cause)
	}
}

func TestErrorsAreListedUpToALimit(t *testing.T) {
	_, err := loadText(strings.Repeat(named("a")+"spec: {mode: x}\n---\n", 100))
	if lines := strings.Split(fmt.Sprint(err), "\n"); len(lines) != maxErrors+1 {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(named("a") + "spec:\n  hosts: &h [a]\n  rules: [{<<: {action: Warn}, match: {tools: *h}}]\n")
	f.Add(`{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"shieldmesh.io/v1alpha1","kind":"ShieldPolicy"}]}`)
	placed := regexp.MustCompile(`^p\.yaml:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, content string) {
		set, err := loadText(content)
		if err == nil && len(set.Policies) == 0 || err != nil && !placed.MatchString(err.Error()) {
			t.Errorf("got %v, %v", set, err)
		}
	})
}
