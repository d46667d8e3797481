package judge

import (
	"crypto/sha256"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// window is as much of a text as one call carries.
type window struct {
	start, end int
	digest     [sha256.Size]byte
	// score is the embedded classifier's, if it was asked.
	score float64
}

func (w *window) overlaps(f detect.Finding) bool { return f.Start < w.end && w.start < f.End }

type layoutKey struct {
	source [sha256.Size]byte
	form   byte
	on     surface.Surface
	size   int
	scored bool
}

// windows returns a text's windows. They are cached, so that a history is not
// decoded and scored again on each turn.
func (c *Court) windows(s *Subject, size int, scored bool) []window {
	source, form := s.Text.Digest()
	key := layoutKey{source, form, s.On, size, scored}
	if known, ok := c.layouts.GetIfPresent(key); ok {
		return known
	}
	text := s.Text.String()
	windows := cut(text, size)
	for i := range windows {
		w := &windows[i]
		if w.digest = sha256.Sum256([]byte(text[w.start:w.end])); scored {
			w.score = c.score(text[w.start:w.end], s.On)
		}
	}
	c.layouts.Set(key, windows)
	return windows
}

// cut covers text with windows of at most size bytes. Neighbours share a sixth of
// that, so that a sentence on their border is whole in one of them.
func cut(text string, size int) []window {
	var windows []window
	for start := 0; start < len(text); {
		end := runeStart(text, start+size)
		if windows = append(windows, window{start: start, end: end}); end == len(text) {
			break
		}
		start = runeStart(text, end-size/6)
	}
	return windows
}

// runeStart returns the last boundary between runes that is not after at.
func runeStart(text string, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for back := range min(utf8.UTFMax, at+1) {
		if utf8.RuneStart(text[at-back]) {
			return at - back
		}
	}
	return at
}
