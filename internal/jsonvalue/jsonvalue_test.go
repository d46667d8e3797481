package jsonvalue

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func canonical(t *testing.T, text string) string {
	t.Helper()
	value, err := Decode([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return Canonical(value)
}

func TestCanonical(t *testing.T) {
	for text, want := range map[string]string{
		`{ "b" : [ ] , "a" : { } }`:        `{"a":{},"b":[]}`,
		`"\u0041\/\u00e9\ud83d\ude00<\n"`:  `"A/é😀<\n"`,
		`"\u001F\u007f\u2028"`:             "\"\\u001f\x7f\u2028\"",
		`{"😀":1,"\uff21":2}`:               `{"Ａ":2,"😀":1}`,
		`[null,true,false]`:                `[null,true,false]`,
		`[1.0,1E2,-0,-0.0e5,0.10,100e-2]`:  `[1,100,0,0,0.1,1]`,
		`[9007199254740993,1e20,1e21]`:     `[9007199254740993,100000000000000000000,1e+21]`,
		`[0.000001,0.00000012,-12.50e-1]`:  `[0.000001,1.2e-7,-1.25]`,
		`12345678901234567890123`:          `1.2345678901234567890123e+22`,
		`[10e999999998,1E99999999999999]`:  `[1e+999999999,1E99999999999999]`,
		`[0.1000000000000000055511151231]`: `[0.1000000000000000055511151231]`,
	} {
		if got := canonical(t, text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestDoublesAreWrittenAsInRFC8785(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(60)-30), "ef"[random.IntN(2)], -1, 64)
		want := jsontext.Value(text)
		if err := want.Canonicalize(); err != nil || canonical(t, text) != string(want) {
			t.Fatalf("%s: got %s, want %s (%v)", text, canonical(t, text), want, err)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for _, text := range []string{"", "{", "[", "[1,]", "1 2", "{} x", `{"a":1,"\u0061":2}`, `"\ud800"`, "\"\xff\""} {
		if _, err := Decode([]byte(text)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	deepest := strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth)
	if _, err := Decode([]byte("[" + canonical(t, deepest) + "]")); !errors.Is(err, ErrTooDeep) {
		t.Errorf("got %v, want %v", err, ErrTooDeep)
	}
}

func FuzzCanonicalIsStable(f *testing.F) {
	f.Add(`{"b":[1.50e3,"\u00e9"],"a":-0.001}`)
	f.Fuzz(func(t *testing.T, text string) {
		if value, err := Decode([]byte(text)); err == nil {
			if once := Canonical(value); canonical(t, once) != once {
				t.Errorf("%s changes again", once)
			}
		}
	})
}
