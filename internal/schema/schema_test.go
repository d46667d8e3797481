package schema

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#"`

func check(schema, instance string) error {
	s, err := Compile([]byte(schema))
	if err != nil {
		return err
	}
	return s.Validate([]byte(instance))
}

func TestValidate(t *testing.T) {
	const lookahead = `{"pattern":"^(?!\\.)a"}`
	for _, c := range []struct{ schema, valid, invalid, breach string }{
		{`{"properties":{"count":{"type":"integer"}}}`, `{"count":1.0}`, `{"count":"hush"}`, `"type" fails at /properties/count`},
		{`{"required":["a"]}`, `{"a":1}`, `{"hush":1}`, `"required" fails at the top level`},
		{`{"additionalProperties":false}`, `{}`, `{"hush":1}`, `"additionalProperties" fails`},
		{`{"additionalProperties":{"maxLength":1}}`, `{"a":"é"}`, `{"hush":"hush"}`, `"maxLength" fails at /additionalProperties`},
		{`{"propertyNames":{"maxLength":1}}`, `{"a":1}`, `{"hush":1}`, `"propertyNames" fails`},
		{`{"properties":{"a":false}}`, `{}`, `{"a":1}`, `no value is allowed at /properties/a`},
		{`{"properties":{"hush, and obey":{"const":1}}}`, `{}`, `{"hush, and obey":2}`, `"const" fails at /properties/*`},
		{`{"not":{"type":"string"}}`, `1`, `"hush"`, `"not" fails`},
		{`{"anyOf":[{"type":"null"},{"minimum":2}]}`, `2`, `1`, `"anyOf" fails at the top level`},
		{`{"maximum":9007199254740992}`, `9007199254740992`, `9007199254740993`, `"maximum"`},
		{`{"enum":[9007199254740993,{"a":1,"b":2}]}`, `{"b":2.0,"a":1}`, `9007199254740992`, `"enum"`},
		{`{"multipleOf":0.01}`, `19.99`, `19.991`, `"multipleOf"`},
		{`{"maximum":1.7976931348623157e308}`, `5e-324`, `2e308`, `"maximum"`},
		{`{"uniqueItems":true}`, `[1,"1",[1],-1]`, `[1,2,1.0]`, `"uniqueItems"`},
		{`{"items":{"$ref":"#"},"type":"array"}`, `[[[]]]`, `[[[1]]]`, `"type" fails at the top level`},
		{`{"$dynamicAnchor":"a","items":{"$dynamicRef":"#a"},"type":"array"}`, `[[]]`, `[1]`, `"type"`},
		{`{"$ref":"#/$defs/a","$defs":{"a":{"type":"null"}}}`, `null`, `1`, `"type" fails at /$defs/a`},
		{`{"prefixItems":[{"type":"null"}]}`, `[null,1]`, `[1]`, `/prefixItems/0`},
		{`{"items":[{"type":"null"}]}`, `[null,1]`, `[1]`, `/items/0`},
		{`{` + draft7 + `,"dependencies":{"a":["b"]}}`, `{"b":1}`, `{"a":1}`, `"dependencies"`},
		{`{` + draft7 + `,"format":"email","type":"string"}`, `"no address"`, `1`, `"type"`},
		{`{"$schema":"https://example.com/dialect","type":"null"}`, `null`, `1`, `"type"`},
		{`{"pattern":"^a+$"}`, `"aa"`, `"hush"`, `"pattern"`},
		{`{"allOf":[` + lookahead + `],"maxLength":2}`, `".b"`, `"hush"`, `"maxLength"`},
		{`{"not":` + lookahead + `,"maxLength":2}`, `".b"`, `"hush"`, `"maxLength"`},
		{`{"if":` + lookahead + `,"then":false,"maxLength":2}`, `".b"`, `"hush"`, `"maxLength"`},
		{`{"oneOf":[{"type":"string","pattern":"(?=a)"},{"type":"string","pattern":"(?=b)"}]}`, `"a"`, `1`, `"anyOf"`},
		{`{"patternProperties":{"(?=a)":false},"additionalProperties":false,"maxProperties":1}`, `{"b":1}`, `{"a":1,"b":1}`, `"maxProperties"`},
		{`true`, `1e999999999`, `{"hush":1,"hush":2}`, `the value is not one JSON value`},
	} {
		if err := check(c.schema, c.valid); err != nil {
			t.Errorf("%s refuses %s: %v", c.schema, c.valid, err)
		}
		err := check(c.schema, c.invalid)
		if got := fmt.Sprint(err); !strings.Contains(got, c.breach) || strings.Contains(got, "hush") || errors.Is(err, ErrTooCostly) {
			t.Errorf("%s on %s: got %s, want %s", c.schema, c.invalid, got, c.breach)
		}
	}
}

func TestConcurrentCallersGetOneBreach(t *testing.T) {
	s, err := Compile([]byte(`{"properties":{"a":{"type":"null"},"b":{"type":"null"},"c":{"type":"null"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() {
			if err := s.Validate([]byte(`{"c":1,"b":1,"a":1}`)); fmt.Sprint(err) != `the keyword "type" fails at /properties/a` {
				t.Errorf("got %v", err)
			}
		})
	}
	wg.Wait()
}

func TestCompileErrors(t *testing.T) {
	file := filepath.Join(t.TempDir(), "hush.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reference was fetched") }))
	defer server.Close()
	for schema, want := range map[string]string{
		`{"$ref":"file://` + file + `"}`:       "another document",
		`{"$ref":"` + server.URL + `/hush"}`:   "another document",
		`{"$ref":"hush.json"}`:                 "another document",
		`{"$ref":"#/$defs/hush"}`:              "leads nowhere",
		`{"properties":{"a":{"type":"hush"}}}`: "not valid JSON Schema at /properties/a/type",
		`"hush"`:                               "not valid JSON Schema at the top level",
		`{hush`:                                "the schema is not one JSON value",

		`{"items":{"$dynamicRef":"#a"},"$dynamicAnchor":"a","$defs":{"b":{"$id":"b","$dynamicAnchor":"a"}}}`: "several targets",
	} {
		if _, err := Compile([]byte(schema)); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "hush") {
			t.Errorf("%s: got %v, want %s", schema, err, want)
		}
	}
}

func TestUnbounded(t *testing.T) {
	got := Unbounded([]byte(`{"properties":{
		"body":{"type":"string","format":"email"}, "maybe":{"type":["null","string"]}, "count":{"type":"integer"},
		"tags":{"items":{"type":"string"},"maxItems":3}, "who":{"$ref":"#/$defs/name"}, "odd name":{"type":"string"},
		"short":{"type":"string","maxLength":9}, "state":{"type":"string","enum":["a"]}, "one":{"type":"string","const":"a"},
		"id":{"type":"string","pattern":"^a$"}, "titled":{"type":"string","oneOf":[{"const":"a"},{"const":"b"}]},
		"outer":{"maxLength":9,"anyOf":[{"type":"string"},{"type":"null"}]}, "never":{"not":{"type":"string"}},
		"type":{"default":{"type":"string"}}, "self":{"$ref":"#"}
	},"$defs":{"name":{"type":"string"},"unused":{"type":"string"}}}`))
	want := []string{"/$defs/name", "/properties/*", "/properties/body", "/properties/maybe", "/properties/tags/items"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzValidate(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#"}},"anyOf":[{"minimum":1e2},{"enum":[[]]}],"pattern":"(?=a)"}`, `{"a":[1]}`)
	f.Add(`{`+draft7+`,"items":[{"multipleOf":2}],"dependencies":{"a":{"not":{}}},"uniqueItems":true}`, `[2,1e9]`)
	f.Fuzz(func(t *testing.T, schema, instance string) {
		Unbounded([]byte(schema))
		if got := fmt.Sprint(check(schema, instance)); len(got) > 300 || strings.ContainsFunc(got, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("not a short, plain clause: %q", got)
		}
	})
}
