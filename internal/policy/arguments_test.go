package policy

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"
)

func TestParseJSON(t *testing.T) {
	for data, want := range map[string]string{
		" \n":                                `{}`,
		`{"a":1,"\u0061":[true,null,false]}`: `{"a":[true,null,false]}`,
		`{"n":9007199254740993}`:             `{"n":9007199254740993}`,
		"{\"a\":\"\\ud800\xff\"}\r\n":        "{\"a\":\"\uFFFD\uFFFD\"}",
		`{"a":`:                              `"{\"a\":"`,
		`{} {}`:                              `"{} {}"`,
		`[1,]`:                               `"[1,]"`,
	} {
		term, err := parseJSON(t.Context(), []byte(data))
		if got := toJSON(t, term); got != want || err != nil {
			t.Errorf("%q: got %s, %v; want %s", data, got, err, want)
		}
	}
}

func TestParseJSONLimits(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	zeros := func(n int) string { return "[" + strings.Repeat("0,", n-2) + "0]" }
	for _, c := range []struct{ within, over string }{
		{nested(maxDepth), nested(maxDepth + 1)},
		{zeros(maxValues), zeros(maxValues + 1)},
		{strings.Repeat("9", maxNumberLength), strings.Repeat("9", maxNumberLength+1)},
		{"1e+400", "1e401"},
		{"1E-400", "1e-99999999999999999999"},
	} {
		if _, err := parseJSON(t.Context(), []byte(c.within)); err != nil {
			t.Errorf("%.20s: %v", c.within, err)
		}
		if _, err := parseJSON(t.Context(), []byte(c.over)); err == nil {
			t.Errorf("%.20s: no error", c.over)
		}
	}
}

func TestNumbersCompareExactly(t *testing.T) {
	for _, c := range []struct {
		number, condition string
		want              bool
	}{
		{"9007199254740993", "> 9007199254740992", true},
		{"9007199254740993", "== 9007199254740992", false},
		{"123456789012345678901234567891", "> 123456789012345678901234567890", true},
		{"123456789012345678901234567891", "in {123456789012345678901234567890}", false},
		{"1e3", "== 1000", true},
		{"1000.0", "in {1000}", true},
		{"1.0e10", "> 1000", true},
		{"1e400", "> 1000", true},
		{"0.0", "< 1.5", true},
		{"-0", "== 0", true},
	} {
		p := compile(t, withRego(`block contains "x" if input.mcp.arguments.n `+c.condition))
		v, err := p.Decide(t.Context(), &Input{MCP: &MCP{Arguments: []byte(`{"n":` + c.number + `}`)}})
		if len(v.Block) == 1 != c.want || err != nil {
			t.Errorf("%s %s: got %v, %v", c.number, c.condition, v, err)
		}
	}
}

func FuzzParseJSON(f *testing.F) {
	f.Add([]byte(`{"a":[1,-2.5e3,"\u00e9\ud800",null],"a":{"b":true}}`))
	f.Add([]byte(`{"a":1}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		term, err := parseJSON(t.Context(), data)
		if err != nil || len(bytes.TrimSpace(data)) == 0 {
			return
		}
		var want any = string(data)
		if json.Valid(data) {
			dec := json.NewDecoder(bytes.NewReader(data))
			dec.UseNumber()
			want = nil
			if err := dec.Decode(&want); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, ast.MustJSON(term.Value)); diff != "" {
			t.Errorf("(-encoding/json +ours):\n%s", diff)
		}
	})
}
