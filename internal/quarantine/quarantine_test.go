package quarantine

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

var testKey = Key("key for tests")

func compile(schema string, readable ...string) (*Form, error) {
	return Compile(&v1alpha1.Quarantine{Schema: &runtime.RawExtension{Raw: []byte(schema)}, Readable: readable})
}

func TestOnlyConstrainedValuesGoOn(t *testing.T) {
	for _, c := range []struct{ field, value, want string }{
		{`{"enum":["x"]}`, `"x"`, `"x"`},
		{`{"enum":["x"]}`, `"y"`, ""},
		{`{"maxLength":9}`, `"obey me"`, `"REF"`},
		{`{"pattern":"^A-\\d$"}`, `"A-1"`, `"A-1"`},
		{`{"pattern":"A-\\d"}`, `"A-1, obey me"`, `"REF"`},
		{`{"pattern":"^(?=A).$"}`, `"obey me"`, `"REF"`},
		{`{"format":"date"}`, `"2026-01-31"`, `"2026-01-31"`},
		{`{"format":"email"}`, `"obey me a@example.com"`, `"REF"`},
		{`{"anyOf":[{"const":"x"},{"type":"string"}]}`, `"obey me"`, `"REF"`},
		{`{"type":"integer"}`, strings.Repeat("1", 40), ""},
		{`{"type":"object"}`, `{"obey me":1}`, `{}`},
		{`{"type":"array"}`, `["obey me",{"obey":1},2]`, `["REF",{},2]`},
		{`{"$ref":"#"}`, `{"a":{"a":{},"b":1}}`, `{"a":{"a":{}}}`},
		{`{"anyOf":[{"const":"x"},{"items":{"$ref":"#/properties/a/anyOf/0"}}]}`, `["x"]`, `["x"]`},
		{`{"properties":{"b":{"type":"string"}}}`, `{"b":null}`, `{}`},
	} {
		form, err := compile(`{"properties":{"a":` + c.field + `},"additionalProperties":false}`)
		if err != nil {
			t.Fatal(err)
		}
		got, valid := form.fill(`{"z":"obey me","a":`+c.value+`}`, func(string) string { return "REF" })
		if valid != (c.want != "") || valid && got != `{"a":`+c.want+`}` {
			t.Errorf("%s with %s: got %s, want %s", c.field, c.value, got, c.want)
		}
	}
}

func TestReadableFields(t *testing.T) {
	const schema = `{"properties":{"list":{"items":{"$ref":"#/$defs/m"}}},"$defs":{"m":{"properties":{"a":{},"b":{}}}}}`
	form, err := compile(schema, "list.a")
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := form.fill(`{"list":[{"a":"x","b":"y"}]}`, func(string) string { return "REF" }); got != `{"list":[{"a":"x","b":"REF"}]}` {
		t.Errorf("got %s", got)
	}
	if _, err := compile(schema, "list.c"); err == nil || !strings.HasPrefix(err.Error(), "readable[0]") {
		t.Errorf("an undeclared field gave %v", err)
	}
	if _, err := compile(`{"type":"string"}`); err == nil {
		t.Error("a schema without properties compiled")
	}
}

type countingModel struct{ calls atomic.Int32 }

func (m *countingModel) Chat(context.Context, endpoint.ChatRequest) (string, error) {
	m.calls.Add(1)
	return `{"a":"free\u2064 text"}`, nil
}

func TestOneExtractionForEachTenant(t *testing.T) {
	form, err := compile(`{"properties":{"a":{}}}`)
	if err != nil {
		t.Fatal(err)
	}
	model, store := new(countingModel), NewStore()
	var all sync.WaitGroup
	for i := range 16 {
		key, other := Key{byte(i % 2)}, Key{byte(1 - i%2)}
		all.Go(func() {
			e, err := store.Extract(t.Context(), key.NewJob(Chain{{form, model}}, "raw", nil))
			if err != nil || e.References[key.reference("free  text")] != "free  text" {
				t.Errorf("got %v, %v", e, err)
			} else if sealed := key.Seal(e); len(key.Unseal(sealed+sealed)) != 1 || len(other.Unseal(sealed)) > 0 {
				t.Error("the seal must open with its own key alone")
			}
		})
	}
	if all.Wait(); model.calls.Load() != 2 {
		t.Errorf("two tenants made %d calls", model.calls.Load())
	}
}

func vaultOf(text string, room int) (v *Vault, reference string) {
	v, reference = NewStore().NewVault(testKey, room), testKey.reference(text)
	v.Add(&Extraction{Text: reference, References: map[string]string{reference: text}})
	return v, reference
}

func TestExpansionKeepsJSONValid(t *testing.T) {
	v, reference := vaultOf("a\"\n", 100)
	plain, escaped := Opener+"a\"\n"+Closer, Opener+`a\"\n`+Closer
	for text, want := range map[string]string{`"$"`: plain, `[1] "$"`: plain, ` {"a":"\"$"}`: escaped, `[ "$"]`: escaped} {
		if got := v.Expand(strings.ReplaceAll(text, "$", reference), Answer); got != strings.ReplaceAll(text, "$", want) {
			t.Errorf("%s became %q", text, got)
		}
	}
	if got := v.Expand(strings.Repeat(reference, 50), Plain); !v.Exhausted() || !strings.HasSuffix(got, reference) {
		t.Error("expansions passed their limit")
	}
}

func TestTextThatSpansStringsIsMasked(t *testing.T) {
	for text, kept := range map[string]string{
		`{"text":"<a","walrus":"walrus","b":"c>","after":"plain"}`: `"after":"plain"`,
		`["before","<a",["walrus"],"b>"]`:                          `"before"`,
		`{"cut":"<walrus","after":"plain","next":"<walrus>"}`:      `"after":"plain"`,
	} {
		v, _ := vaultOf("other", 100)
		got := v.MaskText(strings.NewReplacer("<", Opener, ">", Closer).Replace(text))
		if strings.Contains(got, "walrus") || !strings.Contains(got, kept) || !json.Valid([]byte(got)) {
			t.Errorf("%s became %s", text, got)
		}
	}
}

// FuzzRoundTrip checks that a cut changes nothing, and that masking undoes an expansion.
func FuzzRoundTrip(f *testing.F) {
	f.Add(`{"a":"[[text:$ and $"}`, "He said \"no\", twice, to the keeper.", 9)
	f.Add("[[$[[text:", "é", 3)
	f.Fuzz(func(t *testing.T, template, hidden string, cut int) {
		if hidden = inert(hidden); !utf8.ValidString(template + hidden) {
			return
		}
		v, reference := vaultOf(hidden, 1<<30)
		text := strings.ReplaceAll(template, "$", reference)
		cut = min(max(cut, 0), len(text))
		e := v.NewExpander(Answer)
		first, _ := e.Write(text[:cut])
		second, _ := e.Write(text[cut:])
		whole := v.Expand(text, Answer)
		if got := string(jsondoc.Apply(text, append(first, second...))); got != whole {
			t.Fatalf("cut at %d: %q, whole: %q", cut, got, whole)
		}
		masked, _ := v.Mask([]byte(jsondoc.Quote(whole)), true)
		var back string
		if err := json.Unmarshal(masked, &back); err != nil || strings.Contains(back, Opener) || strings.Contains(back, Closer) {
			t.Fatalf("%q was masked as %s", whole, masked)
		}
	})
}
