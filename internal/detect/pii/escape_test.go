package pii

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

func withOwnKinds(t *testing.T, pattern string) *Detector {
	return mustNew(t, Config{Kinds: DefaultKinds(), Custom: []Custom{{Kind: "own", Pattern: pattern, Phrases: []string{"blue heron"}}}})
}

func TestEscapes(t *testing.T) {
	d := withOwnKinds(t, `\bEMP-\d{6}\b|CORP\\[a-z]+`)
	for _, want := range []string{
		`{"t": "a\n«123-45-6789»\nb"}`, `{"t": "a\r\n«4111 1111 1111 1111»\t«415-555-2671»"}`, `{"t": "a\t«GB82WEST12345698765432»"}`,
		`{"t": "a\n«jane@acme.io»\nb"}`, `{"t": "\"«jane@acme.io»\"\n«ann@acme.io»"}`, `{"t": "{\"ssn\": \"«123456789»\"}"}`,
		`{"t": "\u003c«j\u00f6rg@acme.io»\u003e \ud83d\ude00«ann@acme.io»"}`, `{"t": "a\\«nancy@acme.io»"}`,
		`{"t": "a\n«EMP-123456»\n«Blue\nHeron»\n«CORP\\tom»"}`, `{"t": "a\n123-45-67890\nblue herons"}`,
		`«CORP\tom» is HQ\«nancy@acme.io»`, "a 5\" disk\n«CORP\\tom»", `"a\«ursula@acme.io»`, `"«ann@acme.io»\u00`, `"«EMP-123456»\`,
	} {
		if got := mark(t, d, unmark(want)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestEscapedTextGivesTheSameValues(t *testing.T) {
	d, rng := withOwnKinds(t, `#\S{1,5}`), rand.New(rand.NewPCG(3, 4))
	pieces := []string{"\n", "\r", "\t", "\b", `"`, `\`, "<", " ", "n", "é", "#", "jane@acme.io", "123-45-6789", "blue", "heron"}
	for range 1000 {
		var b strings.Builder
		for range 10 {
			b.WriteString(pieces[rng.IntN(len(pieces))])
		}
		text := b.String()
		encoded, err := json.Marshal(text + " ")
		if err != nil {
			t.Fatal(err)
		}
		want := detecttest.CheckStream(t, d, strings.ReplaceAll(text, `\`, "|"), surface.Output)
		got := detecttest.CheckStream(t, d, string(encoded), surface.Output)
		if len(got) != len(want) {
			t.Fatalf("in %s: got %+v, want %+v", encoded, got, want)
		}
		for i, f := range got {
			var value string
			if err := json.Unmarshal([]byte(`"`+string(encoded[f.Start:f.End])+`"`), &value); err != nil || value != text[want[i].Start:want[i].End] {
				t.Fatalf("in %s: %+v covers %q (%v)", encoded, f, value, err)
			}
		}
	}
}

func TestEscapesCountInFullTowardsTheHold(t *testing.T) {
	text := `"<` + strings.Repeat(`\u0041`, detect.MaxHold/4)
	if got := detecttest.CheckStream(t, withOwnKinds(t, `<[^>]*>`), text, surface.Output); len(got) != 1 || text[got[0].End] != '\\' {
		t.Errorf("got %+v", got)
	}
}
