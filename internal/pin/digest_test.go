package pin

import (
	"regexp"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
)

func mustDigest(t *testing.T, kind Kind, definition string, ignoreMeta ...string) string {
	t.Helper()
	digest, err := Digest(kind, []byte(definition), ignoreMeta)
	if err != nil {
		t.Fatalf("%s: %v", definition, err)
	}
	return digest
}

// Users' manifests hold these digests, so no case may change. Each sum is that of
// sha256sum over the kind, a line feed and the canonical text.
func TestGoldenDigests(t *testing.T) {
	for _, c := range []struct {
		kind                       Kind
		definition, canonical, sum string
	}{
		{Instructions, `""`, `""`, "a40c41f856752d1bc49e51ce3941412e960e51d259d077fbc774616fa5e238d9"},
		{Instructions, `"Caf\u00e9 <b>\n"`, `"Café <b>\n"`, "a79a89b5a1966a73362a697548d5fad76e51b2fccbdc4a610eba1109a6a64019"},
		{
			Tool, `{"name": "ping", "inputSchema": {"type": "object", "properties": {}}, "annotations": {"readOnlyHint": false}}`,
			`{"inputSchema":{"type":"object"},"name":"ping"}`, "76ea9acad6a11a7adaf8ccdb7933cb2677bd08e291cd1561fd89787c93141872",
		},
		{
			Tool, `{"name": "t", "title": "", "x-vendor": [2, 1.0], "_meta": {"trace": 1, "ui": null}, "icons": [],
			"execution": {"taskSupport": "forbidden"}, "annotations": {"destructiveHint": false, "openWorldHint": true},
			"outputSchema": {"required": ["b", "a"], "items": {"type": ["string"], "enum": [2, "b", 10], "maximum": 9007199254740993}}}`,
			`{"_meta":{"ui":null},"annotations":{"destructiveHint":false},"name":"t","outputSchema":` +
				`{"items":{"enum":["b",10,2],"maximum":9007199254740993,"type":"string"},"required":["a","b"]},"x-vendor":[2,1]}`,
			"533342ed18cbdeac8353c1b2b8329a9c9e9b4f6bcb9c35d34fbb9bf6e7d42377",
		},
		{
			Prompt, `{"name": "p", "arguments": [{"name": "b", "required": false}, {"name": "a", "required": true, "title": null}]}`,
			`{"arguments":[{"name":"a","required":true},{"name":"b"}],"name":"p"}`, "0169cab8a4ea2c2322f6215a86b180a8213d29b5e154755fa0df16bee6c9ff43",
		},
	} {
		value, err := Normalize(c.kind, []byte(c.definition), []string{"trace"})
		if got := jsonvalue.Canonical(value); err != nil || got != c.canonical {
			t.Errorf("got  %s (%v)\nwant %s", got, err, c.canonical)
		}
		if got := mustDigest(t, c.kind, c.definition, "trace"); got != "v1:sha256:"+c.sum {
			t.Errorf("%s: got %s", c.canonical, got)
		}
	}
}

func TestEverySchemaKeywordIsFollowed(t *testing.T) {
	for form, keywords := range map[string]string{
		`S`: "items additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties " +
			"propertyNames contentSchema not if then else",
		`[S]`:     "items prefixItems allOf anyOf oneOf",
		`{"a":S}`: "properties patternProperties $defs definitions dependentSchemas dependencies",
	} {
		for keyword := range strings.FieldsSeq(keywords) {
			tool := func(schema string) string {
				return mustDigest(t, Tool, `{"inputSchema":{"`+keyword+`":`+strings.Replace(form, "S", schema, 1)+`}}`)
			}
			if tool(`{"enum":[1,2]}`) != tool(`{"enum":[2,1],"required":[],"title":"","description":null,"$defs":{}}`) {
				t.Errorf("%s is not followed", keyword)
			}
		}
	}
}

func TestWhatCausesDrift(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		drift bool
	}{
		{`"a":1,"b":"é"`, ` "b" : "\u00E9", "a" : 1.0`, false},
		{`"a":1`, `"a":1,"annotations":{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true}`, false},
		{`"a":1`, `"a":1,"annotations":{"title":"","readOnlyHint":null},"outputSchema":null,"_meta":{}`, false},
		{`"inputSchema":{"type":["null","string"]}`, `"inputSchema":{"type":["string","null"]}`, false},
		{`"_meta":{"trace":1}`, `"_meta":{"trace":2}`, false},

		{`"_meta":{"other":1}`, `"_meta":{"other":2}`, true},
		{`"trace":1`, `"trace":2`, true},
		{`"a":1`, `"a":1,"unknown":"text"`, true},
		{`"a":1`, `"a":1,"unknown":false`, true},
		{`"annotations":{}`, `"annotations":{"destructiveHint":false}`, true},
		{`"annotations":{}`, `"annotations":{"readOnlyHint":["false"]}`, true},
		{`"a":9007199254740992`, `"a":9007199254740993`, true},
		{`"a":1`, `"a":"1"`, true},
		{`"description":"é"`, `"description":"e\u0301"`, true},
		{`"description":"a b"`, `"description":"a  b"`, true},
		{`"description":"ab"`, `"description":"a\u200bb"`, true},
		{`"inputSchema":{"default":{"enum":[1,2]}}`, `"inputSchema":{"default":{"enum":[2,1]}}`, true},
		{`"inputSchema":{"enum":[[1,2]]}`, `"inputSchema":{"enum":[[2,1]]}`, true},
		{`"inputSchema":{"prefixItems":[true,false]}`, `"inputSchema":{"prefixItems":[false,true]}`, true},
		{`"inputSchema":{"type":"object"}`, `"inputSchema":{"type":"object","default":null}`, true},
		{`"inputSchema":{"type":"object"}`, `"inputSchema":{"type":"object","enum":[]}`, true},
		{`"inputSchema":{"type":"object"}`, `"inputSchema":{"type":"object","properties":{"description":{}}}`, true},
	} {
		if drift := mustDigest(t, Tool, "{"+c.a+"}", "trace") != mustDigest(t, Tool, "{"+c.b+"}", "trace"); drift != c.drift {
			t.Errorf("%s to %s: drift is %v", c.a, c.b, drift)
		}
	}
}

func TestDigestErrorsDoNotQuote(t *testing.T) {
	for kind, definitions := range map[Kind][]string{
		Tool:         {``, `"hush"`, `{"hush":1,"hush":2}`, `{"a":"hush\ud800"}`, `{} hush`},
		Instructions: {`{"hush":1}`},
		"resource":   {`{"hush":1}`},
	} {
		for _, definition := range definitions {
			if _, err := Digest(kind, []byte(definition), nil); err == nil || strings.Contains(err.Error(), "hush") {
				t.Errorf("%s %s: got %v", kind, definition, err)
			}
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(`{"description":"Reads a tiket.","inputSchema":{"enum":[2,1]}}`, `{"description":"Reads a ticket at a.com","annotations":{"aHint":[]}}`)
	form := regexp.MustCompile(`^(approved|changed(medium|high|critical))$`)
	f.Fuzz(func(t *testing.T, before, after string) {
		digest, err := Digest(Tool, []byte(before), nil)
		if err != nil {
			return
		}
		approved := approval{digests: []string{digest}, definition: []byte(before)}
		if status := approved.check(Tool, []byte(before), nil); status.State != Approved {
			t.Errorf("the approved definition is %v", status)
		}
		if status := approved.check(Tool, []byte(after), nil); !form.MatchString(string(status.State) + string(status.Severity)) {
			t.Errorf("got %v", status)
		}
	})
}

func BenchmarkDigest(b *testing.B) {
	property := `"description":"` + strings.Repeat("Says what the value is for. ", 3) + `","type":"string"`
	tool := []byte(`{"name":"read_ticket","description":"` + strings.Repeat("Reads a ticket by its number. ", 20) +
		`","inputSchema":{"type":"object","required":["b","a"],"properties":{"a":{` + property + `},"b":{` + property + `},"c":{` + property + `}}}}`)
	b.SetBytes(int64(len(tool)))
	for b.Loop() {
		if _, err := Digest(Tool, tool, nil); err != nil {
			b.Fatal(err)
		}
	}
}
