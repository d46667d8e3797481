package pii

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// checkPattern compares a pattern's stream with package regexp, if New takes it.
func checkPattern(t *testing.T, expr, text string) (taken bool) {
	d, err := New(Config{Custom: []Custom{{Kind: "own", Pattern: expr}}})
	if err != nil || len(text) > maxMatch || strings.Contains(text, `\`) { // regexp reads no escapes
		return false
	}
	re := regexp.MustCompile(expr)
	re.Longest()
	var got [][]int
	for _, f := range detecttest.CheckStream(t, d, text, surface.Output) {
		got = append(got, []int{f.Start, f.End})
	}
	if want := re.FindAllStringIndex(text, -1); !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("%q in %q: got %v, want %v", expr, text, got, want)
	}
	return true
}

func TestPatternsAgreeWithRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	join := func(n int, parts ...string) string {
		var b strings.Builder
		for range n {
			b.WriteString(parts[rng.IntN(len(parts))])
		}
		return b.String()
	}
	taken := 0
	for range 5000 {
		expr := join(1+rng.IntN(6), "a", "b", "é", ".", "(?s:.)", "(?i:B)", "[ab]{2}", "a*", "b+", "(ab|a)", "c?", "|", `\b`, `\B`, "^", "(?m:$)", ".*?")
		if checkPattern(t, expr, join(rng.IntN(30), "a", "a", "b", "b", "c", " ", "\n", "é")) {
			taken++
		}
	}
	if taken < 2500 {
		t.Errorf("only %d patterns were taken", taken)
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`\bEMP-\d{6}\b`, "EMP-123456 EMP-1234567")
	f.Add(`a*b|a`, "aaaa aab")
	f.Fuzz(func(t *testing.T, expr, text string) { checkPattern(t, expr, text) })
}

func TestEndlessMatchIsReported(t *testing.T) {
	d := mustNew(t, Config{Custom: []Custom{{Kind: "own", Pattern: `<[^>]*>`, Severity: detect.High}}})
	got := detecttest.CheckStream(t, d, "a <"+strings.Repeat("x", detect.MaxHold), surface.Output)
	if len(got) != 1 || got[0].Start != 2 || got[0].Kind != "own" || got[0].Severity != detect.High {
		t.Errorf("got %+v", got)
	}
}

func TestPhrases(t *testing.T) {
	d := mustNew(t, Config{Custom: []Custom{{Kind: "project", Phrases: []string{"Blue Heron", " blue heron two", "Élan", "C++", "青鹭"}}}})
	for _, want := range []string{
		"«BLUE\r\n  heron», «BlueHeron» and «blue heron two»", "«blue heron» twofold", "«élan»", "in «c++»17", "这是«青鹭»计划",
		"blue herons, skyblue heron, bl ue heron, mélange",
	} {
		if got := mark(t, d, unmark(want)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadConfigs(t *testing.T) {
	custom := func(c Custom) Config { return Config{Custom: []Custom{c}} }
	for want, config := range map[string]Config{
		"the kinds are email, phone": {Kinds: []string{"mail"}},
		"limit of 64":                {Custom: make([]Custom, maxCustomKinds+1)},
		"snake case":                 custom(Custom{Kind: "Own", Pattern: "a"}),
		"severity":                   custom(Custom{Kind: "own", Pattern: "a", Severity: "grave"}),
		"pattern or phrases":         custom(Custom{Kind: "own"}),
		"not RE2":                    custom(Custom{Kind: "own", Pattern: "(?=a)"}),
		"empty string":               custom(Custom{Kind: "own", Pattern: `a*|\b`}),
		"longer than 1024":           custom(Custom{Kind: "own", Pattern: strings.Repeat("a", maxPatternLen+1)}),
		"1000 instructions":          custom(Custom{Kind: "own", Pattern: "a{1,900}"}),
		"phrase 2 is blank":          custom(Custom{Kind: "own", Phrases: []string{"a", " "}}),
		"more than 10000":            custom(Custom{Kind: "own", Phrases: make([]string, maxPhrases+1)}),
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
