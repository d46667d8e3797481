package injection

import (
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// checkSieve compares the matches in the windows of text with those in all of it.
func checkSieve(t *testing.T, text string) {
	t.Helper()
	for a := range audiences {
		m, _ := detector(t).matchers[a].Get().(*matcher)
		m.reading.start(text, text)
		m.reading.finish(new(normal.Scout))
		got, _ := m.scan(text, nil)
		if got, want := merge(got), merge(m.scanWindows(text, &extents{{0, len(text)}})); !slices.Equal(got, want) {
			t.Errorf("%.200q: got %+v, want %+v", strings.ReplaceAll(text, prose, ""), got, want)
		}
		detector(t).matchers[a].Put(m)
	}
}

func TestSieveLosesNoMatch(t *testing.T) {
	texts := slices.Concat(warnings, descriptionWarnings)
	for _, group := range attacks {
		texts = append(texts, group.texts...)
	}
	for _, group := range nearMisses {
		texts = append(texts, group.texts...)
	}
	for _, r := range sampleRows(t, 1, *sampleSize) {
		checkSieve(t, r.Text)
	}
	for i, text := range texts {
		checkSieve(t, strings.Repeat(prose, i%12)+text+"\n"+strings.Repeat(prose, i%29)+text)
	}
}

func FuzzSieve(f *testing.F) {
	for _, group := range attacks {
		f.Add(group.texts[0])
	}
	f.Fuzz(checkSieve)
}
