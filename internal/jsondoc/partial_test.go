package jsondoc_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

func outline(start string) string {
	o := jsondoc.Outline{Start: []byte(start)}
	var shown string
	for name, scalar := range o.Members() {
		shown += name + "=" + string(scalar) + " "
	}
	return shown + map[bool]string{true: "closed"}[o.Closed] + map[bool]string{true: "malformed"}[o.Malformed]
}

func TestOutline(t *testing.T) {
	for start, want := range map[string]string{
		`{"a":"x","b":{"c":1},"\u0064":null}`: `a="x" b= d=null closed`,
		`[{"id":7},{"second":1}]`:             "id=7 closed",
		`{"a":[1,`:                            "a= ",
		`{"a":"unfini`:                        "a= ",
		`{"a":1,"unfini`:                      "a=1 ",
		`{"a":NaN,"b":1}`:                     "a= malformed",
		`{a:1}`:                               "malformed",
		`[]`:                                  "closed",
		``:                                    "",
	} {
		if got := outline(start); got != want {
			t.Errorf("%s: %q, want %q", start, got, want)
		}
	}
}

// FuzzPartial checks that no start of a valid document is malformed or seems to end it.
func FuzzPartial(f *testing.F) {
	for _, s := range append(samples, `{"]\\":"\"}","é":[[-1.5e3]]} `) {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		outline(string(src))
		doc, err := jsondoc.Parse(src, jsondoc.Options{})
		if err != nil || len(src) > 1000 || doc.Root().Kind() != jsondoc.Object && doc.Root().Kind() != jsondoc.Array {
			return
		}
		src = jsondoc.TrimStart(src)
		for cut := range len(doc.Root().Raw()) {
			var b jsondoc.Boundary
			if b.Feed(src[:cut]) != -1 || cut+b.Feed(src[cut:]) != len(doc.Root().Raw()) {
				t.Fatalf("wrong end when cut at %d", cut)
			}
			if strings.HasSuffix(outline(string(src[:cut])), "malformed") {
				t.Fatalf("%q counts as malformed", src[:cut])
			}
		}
	})
}
