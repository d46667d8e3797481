package jsondoc_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// FuzzEditor makes random edits of every kind, and the same ones to a decoded copy.
func FuzzEditor(f *testing.F) {
	for _, s := range samples[:5] {
		for seed := range uint64(60) {
			f.Add([]byte(s), seed)
		}
	}
	f.Fuzz(func(t *testing.T, src []byte, seed uint64) {
		doc, err := jsondoc.Parse(src, jsondoc.Options{})
		if err != nil {
			return
		}
		rng := rand.New(rand.NewPCG(seed, 0))
		var ed jsondoc.Editor
		want, _ := native(doc.Root(), func(v jsondoc.Value, value any) (any, bool) {
			if text, ok := value.(string); ok {
				splices := randomSplices(rng, text)
				ed.Splice(v, splices)
				ed.Surround(v, "<\"", "\n>")
				value = "<\"" + string(jsondoc.Apply(text, splices)) + "\n>"
			}
			if rng.IntN(8) == 0 {
				ed.Replace(v, "true")
				value = true
			}
			if rng.IntN(4) == 0 {
				ed.Wrap(v, "[", "]")
				value = []any{value}
			}
			if v != doc.Root() && rng.IntN(3) == 0 {
				ed.Remove(v)
				return nil, false
			}
			return value, true
		})
		if ed.Changed() {
			src = ed.Bytes()
		}
		if got := standard(t, src); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s is %#v, want %#v", src, got, want)
		}
	})
}

func randomSplices(rng *rand.Rand, text string) (splices []jsondoc.Splice) {
	start := -1
	for at := range text + " " {
		switch {
		case rng.IntN(2) == 0:
		case start < 0:
			start = at
		default:
			splices, start = append(splices, jsondoc.Splice{Start: start, End: at, Text: "\\\"é"}), -1
		}
	}
	return splices
}

func TestEditsKeepEveryOtherByte(t *testing.T) {
	root := parse(t, "{ \"n\" : 1.0E+2,\r\n \"s\":\"\\u0041\\/\\ud83dkey\\ud83d\\ude00\" , \"gone\": [ ] , \"list\":[ 1, 2, 3 ] }\n").Root()
	var ed jsondoc.Editor
	ed.Splice(root.Get("s"), []jsondoc.Splice{{Start: 5, End: 8, Text: "X"}})
	ed.Remove(root.Get("gone"))
	for i, element := range root.Get("list").Elements() {
		if i != 1 {
			ed.Remove(element)
		}
	}
	const want = "{ \"n\" : 1.0E+2,\r\n \"s\":\"\\u0041\\/\\ud83dX\\ud83d\\ude00\" , \"list\":[ 2 ] }\n"
	if got := string(ed.Bytes()); got != want || ed.Emptied(root.Get("list")) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestEditsToMissingValuesChangeNothing(t *testing.T) {
	missing := parse(t, `{"a":1}`).Root().Get("a").Get("b")
	var ed jsondoc.Editor
	ed.Replace(missing, "1")
	ed.Wrap(missing, "[", "]")
	ed.Surround(missing, "a", "b")
	ed.Splice(missing, []jsondoc.Splice{{End: 1}})
	if ed.Remove(missing); ed.Changed() {
		t.Errorf("splices %v", ed.Splices())
	}
}
