package policy

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

func withRego(rules string) v1alpha1.ShieldPolicySpec {
	return v1alpha1.ShieldPolicySpec{Rego: "package shield\n" + rules}
}

func TestCompileErrors(t *testing.T) {
	for _, c := range []struct {
		rules string
		line  int
		want  string
	}{
		{"\nblock contains \"x\" if {\n\tinput.model ==\n}", 5, "unexpected"},
		{`block[x] { x := "a" }`, 2, "`if` keyword is required"},
		{"block contains \"x\" if {\n\tinput.modl == \"a\"\n}", 3, `"modl" is not one of`},
		{"block contains \"x\" if {\n\tsome f in input.findings\n\tf.knd == \"a\"\n}", 4, `f.knd`},
		{`block contains "x" if input.mcp.tol == "a"`, 2, `"tol" is not one of`},
		{`block contains "x" if input.workload.label.app`, 2, `"label" is not one of`},
		{`block contains "x" if input.model == 5`, 2, "match error"},
		{`block contains "x" if startswith(input.complete, "a")`, 2, "invalid argument"},
		{`block contains "x" if { every f in input.findings { f.knd == "a" } }`, 2, "knd"},
		{"block contains \"x\" if every t in input.tools {\nevery f in input.findings {\nf.knd == t.name }}", 4, "knd"},
		{`block contains "x" if nothing(1)`, 2, "undefined function nothing"},
		{`block contains "x" if http.send({})`, 2, "http.send is not allowed"},
		{`block contains "x" if time.now_ns() > 0`, 2, "time.now_ns is not allowed"},
		{`block contains "x" if rand.intn("a", 2) == 0`, 2, "rand.intn is not allowed"},
		{`block contains "x" if numbers.range(1, 2)`, 2, "numbers.range is not allowed"},
		{`block contains "x" if net.cidr_expand("10.0.0.0/30")`, 2, "net.cidr_expand is not allowed"},
		{`block contains "x" if opa.runtime()`, 2, "opa.runtime is not allowed"},
		{`block contains "x" if print(input)`, 2, "print is not allowed"},
		{`block contains "x" if { trim("a", "b") with trim as numbers.range }`, 2, "numbers"},
		{`block contains "x" if data.stock.orders`, 2, "data.stock.orders is undefined"},
		{`block contains "x" if data.shield.nothing`, 2, "data.shield.nothing is undefined"},
		{"import data.lists\n\nblock contains \"x\" if lists.models[input.model]", 4, "is undefined"},
		{`deny contains "x" if true`, 1, "none of the sets block, redact and warn"},
		{`default allow := false`, 1, "block contains"},
		{"warn contains \"x\" if true\ndeny contains \"x\" if true", 3, "deny has no effect"},
		{`block if input.model == "a"`, 2, "block must be a set"},
		{`block[x] if x := "a"`, 2, "block must be a set"},
		{`block.all contains "a"`, 2, "block must be a set"},
		{`warn := ["a"]`, 2, "warn must be a set"},
		{`warn(x) := {x}`, 2, "warn must be a set"},
		{`block contains 5`, 2, "not of type number"},
		{`block contains ""`, 2, "empty"},
		{`block contains {"msg": "a"}`, 2, "a field other than reason, finding"},
		{`block contains {"reason": "a", "scope": "part"}`, 2, "a field other than"},
		{`block contains {"reason": 1}`, 2, `a string that is not empty in "reason"`},
		{`warn contains {"finding": "f0"}`, 2, `needs a "reason"`},
		{`redact contains "a"`, 2, `"finding" or "tool"`},
		{`redact contains {"reason": "a"}`, 2, `either "finding" or "tool"`},
		{`redact contains {"reason": "a", "finding": "f", "tool": "t"}`, 2, `either "finding" or "tool"`},
		{`redact contains {"reason": "a", "finding": "f", "scope": "all"}`, 2, "span, part, tool"},
		{`redact contains {"reason": "a", "tool": "t", "scope": "part"}`, 2, "only have the scope tool"},
		{`block contains f if some f in input.findings`, 2, "a field other than"},
		{`block contains f.score if some f in input.findings`, 2, "not of type number"},
		{`redact contains {"reason": "a", "finding": f} if some f in input.findings`, 2, `a string that is not empty in "finding"`},
		{`redact contains f.id if some f in input.findings`, 2, `"finding" or "tool"`},
		{strings.Repeat("# filler\n", maxModuleBytes/8), 0, "over the limit"},
	} {
		spec := withRego(c.rules)
		_, err := Compile(&spec)
		got, ok := errors.AsType[*RegoError](err)
		if !ok || got.Line != c.line || !strings.Contains(got.Message, c.want) || strings.Contains(got.Message, "\n") {
			t.Errorf("%.90s\n got %v\nwant line %d: %s", c.rules, err, c.line, c.want)
		}
	}
}

func TestPackageMustBeShield(t *testing.T) {
	for _, source := range []string{"package stock\nblock contains \"x\"", `block contains "x"`, "# only a comment"} {
		if _, err := Compile(&v1alpha1.ShieldPolicySpec{Rego: source}); err == nil || !strings.Contains(err.Error(), "package shield") {
			t.Errorf("%q: got %v", source, err)
		}
	}
}

func TestAllowedBuiltinsAreDeterministic(t *testing.T) {
	for _, name := range allowedBuiltins {
		if b := ast.BuiltinMap[name]; b == nil || b.Nondeterministic || b.IsDeprecated() {
			t.Errorf("%s is unknown, deprecated or not deterministic", name)
		}
	}
}

func TestManualListsTheBuiltins(t *testing.T) {
	page, err := os.ReadFile("../../docs/rego.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Group | Builtins |")
	table, _, _ = strings.Cut(table, "\n\n")
	got := strings.Fields(strings.ReplaceAll(strings.Join(regexp.MustCompile("`.+`").FindAllString(table, -1), " "), "`", ""))
	want := slices.DeleteFunc(slices.Clone(allowedBuiltins), func(name string) bool {
		return ast.BuiltinMap[name].Infix != "" || strings.HasPrefix(name, "internal.")
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-allowed +listed):\n%s", diff)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`block contains {"reason": $"{input.model}", "finding": f.id} if some f in input.findings`)
	f.Add("redact := {m | some t in input.tools; m := {\"tool\": t.name}}\nwarn contains x if x := 1")
	f.Fuzz(func(t *testing.T, rules string) {
		spec := withRego(rules)
		if _, err := Compile(&spec); err != nil && !errors.As(err, new(*RegoError)) {
			t.Errorf("%v is not a RegoError", err)
		}
	})
}
