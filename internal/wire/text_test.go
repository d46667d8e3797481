package wire_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func root(t *testing.T, src string) jsondoc.Value {
	doc, err := jsondoc.Parse([]byte(src), jsondoc.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return doc.Root()
}

func TestTextIsReadRedactedAndWithheld(t *testing.T) {
	result, call := wire.Part{Surface: surface.ToolResult, Nested: true}, wire.Part{Surface: surface.ToolCall, Nested: true}
	for _, c := range []struct {
		part                                wire.Part
		src, text, span, redacted, withheld string
	}{
		{wire.Part{}, `"\u0061 b\/"`, "a b/", "b", `"\u0061 X\/"`, `"N"`},
		{wire.Part{}, `"[\"\\u0061\"]"`, `["\u0061"]`, "61", `"[\"\\u00X\"]"`, `"N"`},
		{result, `" [\"\\u0061b\"]"`, "\"ab\"\n", "a", `" [\"Xb\"]"`, `"N"`},
		{call, `"{\"k\":\"v\"}"`, "\"k\": \"v\"\n", "v", `"{\"k\":\"X\"}"`, `"{\"notice\":\"N\"}"`},
		{result, `{"k":123}`, "\"k\": 123\n", "2", `{"k":"1X3"}`, `{"notice":"N"}`},
		{wire.Part{}, `["ab","cd","ef"]`, "\"ab\"\n\"cd\"\n\"ef\"\n", "b\"\n\"c", `["aX","Xd","ef"]`, `["N","N","ef"]`},
		{wire.Part{}, `{"ab":null,"X":true}`, "\"ab\": \n\"X\": \n", "ab", `{"X_2":null,"X":true}`, `{"N":null,"X":true}`},
		{wire.Part{Encoded: true, Literal: "abc"}, `"data:text/plain;base64,YWJj"`, "abc", "b", `"data:text/plain;base64,YVhj"`, `"data:text/plain;base64,Tg=="`},
	} {
		c.part.Value = root(t, c.src)
		text := wire.NewText(&c.part)
		if text.String() != c.text {
			t.Errorf("%s reads as %q, want %q", c.src, text.String(), c.text)
			continue
		}
		start := strings.Index(c.text, c.span)
		spans := []jsondoc.Splice{{Start: start, End: start + len(c.span), Text: "X"}}
		var redacted, withheld jsondoc.Editor
		text.Redact(&redacted, spans)
		text.Withhold(&withheld, spans, "N")
		if string(redacted.Bytes()) != c.redacted || string(withheld.Bytes()) != c.withheld {
			t.Errorf("%s became %s and %s, want %s and %s", c.src, redacted.Bytes(), withheld.Bytes(), c.redacted, c.withheld)
		}
	}
}

func TestJoinedValuesLeadBackToTheSource(t *testing.T) {
	const src = `{"a":"\u00e9 one","n":1,"b":["tw\u006f"]}`
	text := wire.NewText(&wire.Part{Literal: src, Nested: true})
	joined, locate := text.Joined()
	if joined != "é one\ntwo\n" {
		t.Fatalf("joined as %q", joined)
	}
	start, end := locate(len("é ")), locate(len(joined)-1)
	if origins := text.Origins([]int{end, start}); src[origins[start]:origins[end]] != `one","n":1,"b":["tw\u006f` {
		t.Errorf("the span is %q", src[origins[start]:origins[end]])
	}
}

func TestMediaIsTextOrAGap(t *testing.T) {
	for _, c := range []struct{ mediaType, data, want string }{
		{"Text/Plain; charset=utf-8", "Pz8_Pg", "???>"},
		{"application/octet-stream", `Pz8/\r\nPg==`, "???>"},
		{"text/plain", "Yf8=", "a\ufffd"},
		{"application/zip", "Yf8=", wire.GapFile},
		{"application/pdf", "YWJj", wire.GapFile},
		{"text/plain", "not base64!", wire.GapFile},
		{"image/svg+xml", "YWJj", wire.GapImage},
	} {
		var m wire.Message
		m.AddMedia(wire.Part{}, c.mediaType, root(t, `"`+c.data+`"`))
		var got string
		for _, p := range m.Parts {
			got += p.Literal
		}
		for _, gap := range m.Gaps {
			got += gap.Kind
		}
		if got != c.want {
			t.Errorf("%s %s: %q, want %q", c.mediaType, c.data, got, c.want)
		}
	}
}
