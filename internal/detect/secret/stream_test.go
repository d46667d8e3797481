package secret

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/detecttest"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

func TestOnlyPossibleSecretsAreHeld(t *testing.T) {
	begin := pemLine("BEGIN", "PRIVATE KEY")
	for _, c := range []struct{ settled, held string }{
		{"The quick brown fox", ""},
		{"a long task", ""},
		{"今天的天气很好", ""},
		{"In 2026", ""},
		{"see https://example.com/docs", ""},
		{"the sky", ""},
		{"api_key = ", ""},
		{"the token is ready ", ""},
		{pemLine("BEGIN", "CERTIFICATE") + "\nMIIC", ""},
		{begin + strings.Repeat(" is the first line.", 20) + " ", ""},
		{"use ", "sk"},
		{"use ", "sk-proj-Ab3"},
		{"api_key = ", "Zq8"},
		{"Bearer ", "Zq8"},
		{"postgres://app:", "Zq8"},
		{"key:\n", begin + "\nMIIE"},
	} {
		s, text, settled := detector(t).NewStream(surface.Output), c.settled+c.held, 0
		for _, r := range text {
			_, settled = s.Write(string(r))
		}
		if text[settled:] != c.held {
			t.Errorf("of %q, %q is held; want %q", text, text[settled:], c.held)
		}
	}
}

func TestOverlongSecretsAreCoveredWhole(t *testing.T) {
	g := newGenerator(10)
	for _, secret := range []string{
		"sk-" + g.text(alnum, detect.MaxHold-4),
		"sk-" + g.text(alnum, detect.MaxHold-3),
		"sk-" + g.text(alnum, detect.MaxHold-2),
		"sk-proj-" + g.text(alnum, 3*detect.MaxHold),
		g.pem("PRIVATE KEY", "\n→", 2500),
	} {
		text, covered := "key "+secret+" end", len("key ")
		for _, f := range detecttest.CheckStream(t, detector(t), text, surface.Output) {
			if f.Start <= covered && utf8.RuneStart(text[f.End]) {
				covered = max(covered, f.End)
			}
		}
		if want := len(text) - len(" end"); covered != want {
			t.Errorf("%.12q is covered up to %d, want %d", secret, covered, want)
		}
	}
}

// Samples that are cut short and run together make attempts overlap in every way.
func TestStreamEqualsScanOnFragments(t *testing.T) {
	g, rules := newGenerator(11), allRules(t)
	joints := []string{"", "", " ", "-", "=", ".", "\n", `"`, ": ", "é", "：", `\n`, "@", " is "}
	for range 1500 {
		var text strings.Builder
		for range 6 {
			piece := []rune(g.sample(rules[len(rules)-1-g.IntN(1+g.IntN(len(rules)))]).text())
			text.WriteString(string(piece[:min(len(piece), g.IntN(2*len(piece)))]) + joints[g.IntN(len(joints))])
		}
		detecttest.CheckStream(t, detector(t), text.String(), surface.Output)
	}
}

func TestCraftedTextKeepsStreamsSmall(t *testing.T) {
	for name, text := range craftedTexts(t, 2*detect.MaxHold+1000) {
		s, ok := detector(t).NewStream(surface.Output).(*stream)
		if !ok {
			t.Fatal("NewStream returned another type")
		}
		var found []detect.Finding
		for _, piece := range detecttest.Split(newGenerator(12).Rand, text, 16) {
			more, _ := s.Write(piece)
			found = append(found, more...)
			if len(s.kept) > 2*detect.MaxHold || len(s.attempts) > 64 {
				t.Fatalf("%s: the stream keeps %d bytes and %d attempts", name, len(s.kept), len(s.attempts))
			}
		}
		found = append(found, s.Close()...)
		want := detector(t).Scan(text, surface.Output)
		slices.SortFunc(found, detect.Compare)
		slices.SortFunc(want, detect.Compare)
		if !slices.Equal(found, want) {
			t.Errorf("%s: the stream's %d findings differ from Scan's %d", name, len(found), len(want))
		}
	}
}

func TestProseCostsNoAllocation(t *testing.T) {
	d := detector(t)
	s, deltas := d.NewStream(surface.Output), detecttest.Split(newGenerator(13).Rand, prose, 7)
	if n := testing.AllocsPerRun(10, func() {
		d.Scan(prose, surface.Output)
		for _, delta := range deltas {
			s.Write(delta)
		}
	}); n > 0 {
		t.Errorf("%v allocations, want none", n)
	}
}

func FuzzStream(f *testing.F) {
	g, rules := newGenerator(14), allRules(f)
	for _, r := range rules[len(rules)-len(ownRules())-10:] {
		f.Add("so " + g.sample(r).text() + ". 好")
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "é")
		for _, found := range detecttest.CheckStream(t, detector(t), text, surface.Output) {
			if found.Start == found.End || !utf8.ValidString(text[found.Start:found.End]) {
				t.Errorf("%+v is empty or splits a rune", found)
			}
		}
	})
}
