package policy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
)

// chain repeats a line, with # counting from 1 and @ from 0.
func chain(n int, line string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("#", strconv.Itoa(i+1), "@", strconv.Itoa(i)).Replace(line))
	}
	return b.String()
}

func nested(n int, open, middle, end string) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(end, n)
}

func TestShapesThatWouldStallTheCompilerAreRefused(t *testing.T) {
	const copies = "copies of copies"
	for name, c := range map[string]struct{ rules, want string }{
		"doubling rules":          {"a0 := 1\n" + chain(60, "a# := [a@, a@]\n"), copies},
		"doubling functions":      {"f0(_) := 1\n" + chain(60, "f#(x) := {\"a\": f@(x), \"b\": f@(x)}\n"), copies},
		"doubling variables":      {"a if { x0 := 1;" + chain(30, "x# := [x@, x@];") + "true }", copies},
		"doubling in one step":    {"a if { x0 = 1; [" + chain(40, "x#,") + "1] = [" + chain(40, "[x@, x@],") + "1] }", copies},
		"doubling comprehensions": {"a0 := 1\n" + chain(60, "a# := [[x, x] | x := a@]\n"), copies},
		"doubling under every":    {"a if { every x0 in [1] {" + chain(30, "x# := [x@, x@];") + "x30 } }", copies},
		"brackets":                {"a := " + nested(30000, "[", "1", "]"), "nested too deeply"},
		"operators":               {"a := 1" + strings.Repeat("+1", 30000), "nested too deeply"},
		"comprehensions":          {"a := " + nested(5, "[", "1", " | true]"), "nested too deeply"},
		"every":                   {"a if {" + chain(5, "every x# in [1] { x#; ") + "true" + strings.Repeat("}", 6), "nested too deeply"},
		"keys within keys":        {"a := " + nested(40, "{", "1", ": 1}"), "cannot hold an object"},
		"a long body":             {"a if {" + chain(200, "x@ = x#;") + "x200 = 1 }", "split it"},
		"many rules":              {chain(1001, "a# := 1\n"), "more than 1000 rules"},
		"many steps":              {chain(100, "a# if {"+strings.Repeat("input.host;", 40)+"true }\n"), "more than 8000"},
		"exponents":               {"a := 1e9999", "exponent"},
		"a builtin as a mock":     {`a if { count([1]) with count as json.marshal }`, `after "with" or "as"`},

		"some doubling":       {"a0 := 1\n" + chain(8, "a# := [a@, a@]\n"), ""},
		"a long list":         {"a := {" + chain(3000, `"host#",`) + `""}` + "\n" + chain(20, "b# if input.host in a\n"), ""},
		"deep data":           {"a := " + nested(20, `{"k": `, "1", "}"), ""},
		"four comprehensions": {"a := " + nested(4, "[", "1", " | true]"), ""},
		"a pattern":           {"a if { [b, c, d, e] := [input.host, input.api, input.model, input.phase]; b == c; d == e }", ""},
		"a rule for each":     {chain(500, "warn contains {\"reason\": \"r#\"} if input.model == \"m#\"\n"), ""},
	} {
		spec := withRego(c.rules + "\nblock contains {\"reason\": \"x\"} if input.model == \"x\"")
		_, err := Compile(&spec)
		fault, _ := errors.AsType[*RegoError](err)
		if c.want == "" && err != nil || c.want != "" && (fault == nil || fault.Line == 0 || !strings.Contains(fault.Message, c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestCompilerThatStallsOrPanicsIsAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		for want, compile := range map[string]func() (*module, error){
			"did not compile within 20s": func() (*module, error) { <-release; return new(module), nil },
			"panicked":                   func() (*module, error) { panic("a bug") },
		} {
			if m, err := withinDeadline(compile); m != nil || !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

func TestBuiltinsDrawOnABudget(t *testing.T) {
	const prelude = `block contains {"reason": "kept"}
		kilo := "%s"
		mega := replace(kilo, "a", kilo)
		pair(x) := [x, x]
		square(x) := x * x
		warn contains {"reason": "made"} if %s`
	tree := nested(18, "pair(", "kilo", ")")
	for expression, builtin := range map[string]string{
		`replace(mega, "a", kilo)`:                                   "replace",
		`regex.replace(mega, "a", kilo)`:                             "regex.replace",
		`strings.replace_n({"a": kilo}, mega)`:                       "strings.replace_n",
		`concat(mega, split(kilo, ""))`:                              "concat",
		`sprintf(replace(kilo, "a", "%[1]s"), [mega])`:               "sprintf",
		`sprintf(replace(kilo, "a", "%999999d"), [1])`:               "sprintf",
		`split(concat("", [mega, mega, mega]), "")`:                  "split",
		`[s | some c in split(kilo, ""); s := concat(c, [mega])]`:    "concat",
		"json.marshal(" + tree + ")":                                 "json.marshal",
		`{ x := ` + tree + `; $"{x}" }`:                              "internal.template_string",
		nested(16, "square(", "99999", ")"):                          "mul",
		`count(upper(concat(",", [mega, mega]))) == 2 * 1000000 + 1`: "",
		`sprintf("%5d %s", [1, $"{input.api}"]) != ""`:               "",
	} {
		p := compile(t, withRego(fmt.Sprintf(prelude, strings.Repeat("a", 1000), expression)))
		v, err := p.Decide(t.Context(), replyWith(0))
		if builtin == "" && (err != nil || len(v.Warn) != 1) || builtin != "" && !strings.Contains(fmt.Sprint(err), builtin+": "+errOverBudget.Error()) {
			t.Errorf("%.60s: got %v and %d warnings", expression, err, len(v.Warn))
		}
		if len(v.Block) != 1 {
			t.Errorf("%.60s cancelled the block", expression)
		}
	}
}
