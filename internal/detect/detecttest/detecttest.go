// Package detecttest checks detectors against the contract of package detect.
package detecttest

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// CheckStream fails tb unless d finds the same in text whether it comes whole,
// a rune at a time, or in seeded random pieces. It returns the findings, sorted.
func CheckStream(tb testing.TB, d detect.Streamer, text string, on surface.Surface) []detect.Finding {
	tb.Helper()
	want := d.Scan(text, on)
	slices.SortFunc(want, detect.Compare)
	for _, f := range want {
		if f.Start < 0 || f.End < f.Start || f.End > len(text) {
			tb.Fatalf("finding %+v lies outside a text of %d bytes", f, len(text))
		}
	}
	rng := rand.New(rand.NewPCG(uint64(len(text)), 1))
	for _, longest := range []int{1, 3, 8, 40, 1000, len(text) + 1} {
		got := feed(tb, d.NewStream(on), Split(rng, text, longest))
		if !slices.Equal(got, want) {
			tb.Fatalf("in pieces of up to %d bytes of %.200q:\nstream found %+v\nScan found   %+v", longest, text, got, want)
		}
	}
	return want
}

// Split cuts text at rune boundaries into pieces of about 1 to longest bytes.
func Split(rng *rand.Rand, text string, longest int) []string {
	var pieces []string
	for text != "" {
		n := min(1+rng.IntN(longest), len(text))
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		pieces, text = append(pieces, text[:n]), text[n:]
	}
	return pieces
}

func feed(tb testing.TB, s detect.Stream, pieces []string) []detect.Finding {
	tb.Helper()
	var all []detect.Finding
	written, settled := 0, 0
	keep := func(found []detect.Finding) {
		for _, f := range found {
			if f.Start < settled {
				tb.Fatalf("finding %+v starts in text that was settled up to %d", f, settled)
			}
		}
		all = append(all, found...)
	}
	for _, piece := range pieces {
		found, now := s.Write(piece)
		written += len(piece)
		keep(found)
		if now < settled || now > written || written-now > detect.MaxHold {
			tb.Fatalf("settled went from %d to %d with %d bytes written", settled, now, written)
		}
		settled = now
	}
	keep(s.Close())
	slices.SortFunc(all, detect.Compare)
	return all
}
