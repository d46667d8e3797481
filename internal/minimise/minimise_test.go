package minimise_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/minimise"
)

func TestTrim(t *testing.T) {
	keep := func(paths ...string) v1alpha1.Minimization { return v1alpha1.Minimization{KeepFields: paths} }
	for name, c := range map[string]struct {
		spec       v1alpha1.Minimization
		text, want string
	}{
		"all kept":         {keep("a"), `{ "a" : 1.50 }`, `{ "a" : 1.50 }`},
		"through arrays":   {keep("a.b"), `[{"a":[{"b":1,"c":2},"prose"],"d":3}]`, `[{"a":[{"b":1}]}]`},
		"prose for fields": {keep("a.b"), `{"a":"prose"}`, `{}`},
		"wider path wins":  {keep("a.b", "a", "a.c"), `{"a":{"d":1}}`, `{"a":{"d":1}}`},
		"repeated name":    {keep("a"), `{"b":1,"a":2,"\u0062":3}`, `{"a":2}`},
		"not JSON":         {keep("a"), `{"a":1} and more`, minimise.NoFields},
		"strings":          {v1alpha1.Minimization{MaxStringLength: 2}, `{"abc":"é\nx","d":"ok"}`, `{"ab…[cut]":"é\n…[cut]","d":"ok"}`},
		"prose":            {v1alpha1.Minimization{MaxStringLength: 2}, "ééé", "éé…[cut]"},
		"whole":            {v1alpha1.Minimization{MaxLength: 4}, `{"a":1}`, `{"a"…[cut]`},
		"at the limit":     {v1alpha1.Minimization{MaxLength: 3}, "ééé", "ééé"},
	} {
		if got := minimise.New(&c.spec).Trim([]string{c.text}); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestStubs(t *testing.T) {
	once, later := v1alpha1.Minimization{StubOnceUsed: true}, v1alpha1.Minimization{StubAfterTurns: 2}
	for i, c := range []struct {
		spec v1alpha1.Minimization
		age  minimise.Age
		want bool
	}{
		{once, minimise.Age{}, false},
		{once, minimise.Age{Used: true}, true},
		{later, minimise.Age{Used: true, Turns: 1}, false},
		{later, minimise.Age{Used: true, Turns: 2}, true},
		{later, minimise.Age{Turns: 2}, false},
		{v1alpha1.Minimization{MaxLength: 1}, minimise.Age{Used: true, Turns: 9}, false},
	} {
		if got := minimise.New(&c.spec).Stubs(c.age); got != c.want {
			t.Errorf("case %d: got %v", i, got)
		}
	}
}

func FuzzTrim(f *testing.F) {
	f.Add(`[{"a":[{"b":"long text"},7],"c":null}]`)
	rule := minimise.New(&v1alpha1.Minimization{KeepFields: []string{"a.b"}, MaxStringLength: 3})
	f.Fuzz(func(t *testing.T, text string) {
		if got := rule.Trim([]string{text}); got != minimise.NoFields && !json.Valid([]byte(strings.TrimPrefix(got, "\ufeff"))) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
