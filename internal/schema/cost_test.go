package schema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// series joins n copies of form, with "@" as the index and "+" as the next.
func series(n int, form string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(strings.ReplaceAll(form, "@", strconv.Itoa(i)), "+", strconv.Itoa(i+1))
	}
	return strings.Join(parts, ",")
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// chain links n definitions, each of which has form with "R" for the next.
func chain(n int, form string) string {
	form = strings.ReplaceAll(form, "R", `{"$ref":"#/$defs/+"}`)
	return fmt.Sprintf(`{"$ref":"#/$defs/0","$defs":{%s,"%d":false}}`, series(n, `"@":`+form), n)
}

// alikeLists are distinct lists that differ only in signs, which the library's hash leaves out.
func alikeLists(n int) string {
	lists, signs := make([]string, n), strings.NewReplacer("0", "1,", "1", "-1,")
	for i := range lists {
		lists[i] = "[" + signs.Replace(fmt.Sprintf("%015b", i)) + "0]"
	}
	return "[" + strings.Join(lists, ",") + "]"
}

type workload struct{ schema, instance string }

func hostile() map[string]workload {
	long := `"` + strings.Repeat("a", 1<<20) + `"`
	return map[string]workload{
		"self reference":   {`{"$ref":"#"}`, `1`},
		"cycle":            {`{"$ref":"#/$defs/a","$defs":{"a":{"not":{"$ref":"#/$defs/b"}},"b":{"allOf":[{"$ref":"#/$defs/a"}]}}}`, `1`},
		"dynamic cycle":    {`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`, `1`},
		"long chain":       {chain(2000, "R"), `1`},
		"wide nest":        {chain(14, `{"anyOf":[R,R,R,R,R,R]}`), `1`},
		"nest in value":    {`{"items":{"$ref":"#"},"contains":{"$ref":"#"}}`, nested(100)},
		"nest in names":    {strings.Replace(chain(14, `{"anyOf":[R,R,R,R]}`), `"$ref":"#/$defs/0"`, `"propertyNames":{"$ref":"#/$defs/0"}`, 1), `{"a":1}`},
		"deep value":       {`{}`, nested(100000)},
		"huge bound":       {`{"maximum":1e999999999}`, `1`},
		"huge integer":     {`{"type":"integer"}`, `1e999999999`},
		"tiny number":      {`{"minimum":0}`, `1e-99999999999999999999`},
		"long number":      {`{"multipleOf":7}`, strings.Repeat("9", 100000)},
		"many branches":    {`{"items":{"anyOf":[` + series(2000, `{"const":@}`) + `]}}`, "[" + series(50000, "-1") + "]"},
		"many required":    {`{"items":{"required":[` + series(20000, `"@"`) + `]}}`, "[" + series(50000, "{}") + "]"},
		"many comparisons": {`{"allOf":[` + series(2000, `{"uniqueItems":true}`) + `]}`, "[" + series(50000, "@") + "]"},
		"slow pattern":     {`{"pattern":"[a-z]{1000}b"}`, long},
		"large patterns":   {`{"anyOf":[` + series(1000, `{"pattern":"@a{1000}"}`) + `]}`, `1`},
		"folded ranges":    {`{"pattern":"(?i)` + strings.Repeat("[B-\U0001E942]", 5000) + `"}`, `1`},
		"many subschemas":  {`{"anyOf":[` + series(20000, "{}") + `]}`, `1`},
		"long names":       {`{"properties":{"` + strings.Repeat("a", 100000) + `":{"anyOf":[` + series(2000, "{}") + `]}}}`, `1`},
		"alike enum":       {`{` + draft7 + `,"enum":` + alikeLists(2000) + `}`, `1`},
		"large schema":     {`{"title":` + long + `}`, `1`},
	}
}

func honest() map[string]workload {
	const (
		rows = `{"type":"array","items":{"type":"object","required":["id"],"additionalProperties":false,"properties":{` +
			`"id":{"type":"integer","minimum":0},"state":{"enum":["open","shut"]},"note":{"anyOf":[{"type":"null"},{"type":"string","maxLength":80}]},` +
			`"key":{"type":"string","pattern":"^[A-Z]{2,8}-[0-9]+$"}}}}`
		row = `{"id":@,"state":"open","note":"The printer is out of paper.","key":"OPS-@"}`
	)
	return map[string]workload{
		"one row":     {rows, "[" + series(1, row) + "]"},
		"20,000 rows": {rows, "[" + series(20000, row) + "]"},
		"long enum":   {`{"items":{"enum":[` + series(5000, "@") + `]}}`, "[" + series(5000, "@") + "]"},
		"unique list": {`{"uniqueItems":true}`, alikeLists(20000)},
		"any JSON":    {`{"anyOf":[{"type":"string"},{"type":"array","items":{"$ref":"#"}},{"type":"object","additionalProperties":{"$ref":"#"}}]}`, nested(100)},
		"base64":      {`{"pattern":"^[A-Za-z0-9/+]*={0,2}$"}`, `"` + strings.Repeat("QUJD", 1<<18) + `"`},
		"wide schema": {`{"properties":{` + series(2000, `"p@":{"type":"string"}`) + `}}`, `{"p1":"a"}`},
	}
}

func TestHostileWorkIsRefused(t *testing.T) {
	for name, w := range hostile() {
		if err := check(w.schema, w.instance); !errors.Is(err, ErrTooCostly) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestHonestWorkIsDone(t *testing.T) {
	for name, w := range honest() {
		if err := check(w.schema, w.instance); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBreachInALargeValue(t *testing.T) {
	const schema = `{"items":{"$dynamicRef":"#a"},"$dynamicAnchor":"a","type":["array","null"]}`
	if err := check(schema, "["+series(maxExplainedSteps/2, "null")+",1]"); !errors.Is(err, errUnexplained) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkValidate(b *testing.B) {
	workloads := honest()
	// These come as near to the limit as they can, and fail in every branch.
	workloads["worst small"] = workload{chain(9, `{"anyOf":[R,R,R]}`), `1`}
	workloads["worst large"] = workload{`{"items":{"anyOf":[` + series(3, `{"type":"null"}`) + `]}}`, "[" + series(400000, `"a"`) + "]"}
	for name, w := range workloads {
		b.Run(name, func(b *testing.B) {
			s, err := Compile([]byte(w.schema))
			instance := []byte(w.instance)
			b.SetBytes(int64(len(instance)))
			b.ReportAllocs()
			for err == nil && b.Loop() {
				if breach := s.Validate(instance); errors.Is(breach, ErrTooCostly) {
					err = breach
				}
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, w := range hostile() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if check(w.schema, w.instance) == nil {
					b.Fatal("not refused")
				}
			}
		})
	}
}
