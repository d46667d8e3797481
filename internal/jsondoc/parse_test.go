package jsondoc_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

var samples = []string{
	`{"a":[1,-2.5e+3,true,false,null,{},[]],"":"x","b":{"c":"d"}}`, "\ufeff \r\n[ 1 , \"é\" ]\t", `12345678901234567890`,
	`"\"\\\/\b\f\n\r\t\u0000\u00e9\u2028\ud83d\ude00😀"`, `["\ud83d","\ude00\ud83d","\ud83d\u0041","\ud83d\ud83d\ude00","\ud83d\n"]`,
	`{"a":1,"\u0061":2}`, `{"a":1,}`, `[1 2]`, `{"a":1}{}`, `01`, `"\x"`, "\"\xff\"", "\"\n\"", `{"a"`, `NaN`, ``,
	`-`, `-0`, `1.`, `1.e1`, `1e+`, `0E-07`, `[}`, `{]`, `[,]`, `[1,]`, `{"a":}`, `{"a" 1}`, `{1:1}`, `tru`, `nulll`, `"\u12g4"`, `"\`, `[[]]]`,
}

func parse(tb testing.TB, src string) *jsondoc.Doc {
	tb.Helper()
	doc, err := jsondoc.Parse([]byte(src), jsondoc.Options{})
	if err != nil {
		tb.Fatalf("%q: %v", src, err)
	}
	return doc
}

// standard returns src as encoding/json reads it.
func standard(t *testing.T, src []byte) (value any) {
	t.Helper()
	src = bytes.TrimPrefix(src, []byte("\ufeff"))
	decoder := json.NewDecoder(bytes.NewReader(src))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || !json.Valid(src) {
		t.Fatalf("%q is not valid: %v", src, err)
	}
	return value
}

// native returns v in the types of encoding/json, with each value passed through
// change, which leaves it out by returning false.
func native(v jsondoc.Value, change func(jsondoc.Value, any) (any, bool)) (any, bool) {
	var value any
	switch v.Kind() {
	case jsondoc.Object:
		members := map[string]any{}
		for name, member := range v.Members() {
			if inner, kept := native(member, change); kept {
				members[name.Text()] = inner
			}
		}
		value = members
	case jsondoc.Array:
		elements := []any{}
		for _, element := range v.Elements() {
			if inner, kept := native(element, change); kept {
				elements = append(elements, inner)
			}
		}
		value = elements
	case jsondoc.String:
		value = v.Text()
	case jsondoc.Number:
		value = json.Number(v.Raw())
	case jsondoc.True, jsondoc.False:
		value = v.Kind() == jsondoc.True
	default:
	}
	return change(v, value)
}

var errorForm = regexp.MustCompile(`^JSON (is not valid UTF-8|ends too early|(is invalid|has a duplicate key|goes on after its end) at byte \d+)$`)

func isUnique(src []byte) bool {
	_, err := jsondoc.Parse(src, jsondoc.Options{})
	return err == nil
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	for place := range 40 {
		for b := range 128 {
			src := []byte(`"` + strings.Repeat("a !#é", 8)[:place/6*6] + strings.Repeat("]", place%6) + string(rune(b)) + `n, and more than a block"`)
			var want string
			wantErr := json.Unmarshal(src, &want)
			if doc, err := jsondoc.Parse(src, jsondoc.Options{}); (err == nil) != (wantErr == nil) || err == nil && doc.Root().Text() != want {
				t.Fatalf("%q: got %v, want %q, %v", src, err, want, wantErr)
			}
		}
	}
}

func TestARepeatedNameIsFoundAnywhereInALargeObject(t *testing.T) {
	var members []byte
	for i := range 40 {
		members = fmt.Appendf(members, `"n%d":0,`, i)
	}
	for i := range 41 {
		for _, spelling := range []string{`{%s"n%d":1}`, `{%s"\u006e%d":1}`} {
			if src := fmt.Sprintf(spelling, members, i); isUnique([]byte(src)) != (i == 40) {
				t.Errorf("wrong about %s", src)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range samples {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		doc, err := jsondoc.Parse(src, jsondoc.Options{AllowDuplicates: true})
		valid := utf8.Valid(src) && json.Valid(bytes.TrimPrefix(src, []byte("\ufeff")))
		switch {
		case errors.Is(err, jsondoc.ErrTooDeep):
		case valid && isUnique(src) != jsontext.Value(jsondoc.TrimStart(src)).IsValid(jsontext.AllowInvalidUTF8(true)):
			t.Fatalf("no name repeats: %t", isUnique(src))
		case valid != (err == nil):
			t.Fatalf("valid is %t, but the error is %v", valid, err)
		case err != nil:
			if !errorForm.MatchString(err.Error()) {
				t.Fatalf("the error may quote the input: %v", err)
			}
		default:
			got, _ := native(doc.Root(), func(_ jsondoc.Value, value any) (any, bool) { return value, true })
			if want := standard(t, src); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %#v, want %#v", got, want)
			}
		}
	})
}

func TestParseNamesTheCause(t *testing.T) {
	for src, want := range map[string]string{
		`{"private":1,"priv\u0061te":2}`:        "JSON has a duplicate key at byte 13",
		"\ufeff [private]":                      "JSON is invalid at byte 5",
		`{"private`:                             "JSON ends too early",
		`{} private`:                            "JSON goes on after its end at byte 2",
		strings.Repeat("[", 257):                "JSON is nested too deeply: the limit is 256 levels",
		"[" + strings.Repeat("0,", 1<<21) + "0": jsondoc.ErrTooManyValues.Error(),
	} {
		if _, err := jsondoc.Parse([]byte(src), jsondoc.Options{}); err == nil || err.Error() != want {
			t.Errorf("%.40q: %v, want %s", src, err, want)
		}
	}
	parse(t, strings.Repeat("[", 256)+strings.Repeat("]", 256))
}

func TestGetRefusesAmbiguousSpellings(t *testing.T) {
	for src, ambiguous := range map[string]bool{
		`{"max_tokens":1}`: false, `{"maxTokens":1}`: false, `{"max\u005ftokens":1,"other":{"MAX_TOKENS":2}}`: false,
		`{"Max_tokens":1}`: true, `{"max_tokens":1,"MAX_TOKENS":2}`: true, `{"max_tokens":1,"maxTokens":2}`: true,
		`{"max_to\u212aens":1}`: true, `{"max_tokenſ":1}`: true,
	} {
		doc := parse(t, src)
		if got := doc.Root().Get("max_tokens", "maxTokens").Int(0); (doc.Err() != nil) != ambiguous || !ambiguous && got != 1 {
			t.Errorf("%s: got %d, %v", src, got, doc.Err())
		}
	}
}

func TestHasOnlyTakesNoOtherSpelling(t *testing.T) {
	for src, want := range map[string]bool{
		`{}`: true, `{"b":{"c":1},"a":2}`: true, `{"a":1,"c":2}`: false, `{"A":1}`: false, `{"\u0061":1}`: false, `["a"]`: false,
	} {
		if got := parse(t, src).Root().HasOnly("a", "b"); got != want {
			t.Errorf("%s: got %t", src, got)
		}
	}
}

func TestPathHidesNamesThatCouldBeData(t *testing.T) {
	for src, want := range map[string]string{
		`{"messages":[1,{"content":"x"}]}`: "messages[1].content", `{"a":{"me@example.org":{"b":"x"}}}`: "a.*.b", `[["x"]]`: "[0][0]",
		"[" + strings.Repeat("0,", 40000) + "0]": "[*]",
	} {
		values := slices.Collect(parse(t, src).Root().Walk())
		if got := values[len(values)-1].Path(); got != want {
			t.Errorf("%.60s: %q, want %q", src, got, want)
		}
	}
}
