package secret

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const prose = `The ferry leaves at half past six, so we should be on the quay a little earlier than that. ` +
	`If the weather turns, the crossing takes about two hours and the upper deck is closed. ` +
	`Tickets can be changed until the evening before; the key point is that a refund needs the booking number. ` +
	"On the island, a bus meets every boat and stops at the harbour, the market and the old lighthouse.\n\n"

func fill(unit string, size int) string { return strings.Repeat(unit, size/len(unit)+1) }

// craftedTexts returns texts that are built to make the detector work hard.
func craftedTexts(tb testing.TB, size int) map[string]string {
	g := newGenerator(15)
	var names, prefixes, samples []string
	for _, r := range allRules(tb) {
		s := g.sample(r)
		samples = append(samples, s.text())
		if r.name != nil {
			names = append(names, g.matching(r.name))
		} else if len(r.lead) == 0 {
			prefixes = append(prefixes, s.secret[:strings.LastIndexAny(s.secret[:min(len(s.secret), 14)], "_-")+1])
		}
	}
	texts := map[string]string{
		"names":       strings.Join(names, " "),
		"assignments": strings.Join(names, "_key="),
		"prefixes":    strings.Join(prefixes, "-"),
		"secrets":     strings.Join(samples, " "),
		"one name":    "key",
		"one prefix":  "sk-",
		"passwords":   "password=a1b2c4 ",
		"wordy keys":  "api_key=someLongIdentifier ",
		"URLs":        "://a:",
		"BEGIN lines": pemLine("BEGIN", "PRIVATE KEY") + "\n",
	}
	for name, unit := range texts {
		texts[name] = fill(unit, size)
	}
	texts["endless token"] = "token=sk-" + g.text(alnum, size)
	return texts
}

func BenchmarkScan(b *testing.B) {
	code, err := os.ReadFile("stream.go")
	if err != nil {
		b.Fatal(err)
	}
	const size = 256 << 10
	texts := map[string]string{"50 bytes": prose[:50], "prose": fill(prose, size), "code": fill(string(code), size)}
	for name, text := range craftedTexts(b, size) {
		texts["crafted/"+name] = text
	}
	d := detector(b)
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		b.Run(name, func(b *testing.B) {
			text := texts[name]
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				d.Scan(text, surface.ToolResult)
			}
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	s, at := detector(b).NewStream(surface.Output), 0
	b.ReportAllocs()
	for b.Loop() {
		if at+4 > len(prose) {
			at = 0
		}
		s.Write(prose[at : at+4])
		at += 4
	}
}

func BenchmarkNewStream(b *testing.B) {
	d, open := detector(b), make([]detect.Stream, 1000)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		open[i%len(open)] = d.NewStream(surface.Output)
	}
}

func BenchmarkNew(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := New(); err != nil {
			b.Fatal(err)
		}
	}
}
