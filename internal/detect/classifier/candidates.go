package classifier

import (
	"cmp"
	"math"
	"slices"
)

// maxPerBand is how many windows between two levels get exact spans. The last of
// them then grows over the rest.
const maxPerBand = 1024

// candidate is a window that may become a span.
type candidate struct {
	// first and last number its pieces, and start and end are offsets.
	first, last int
	start, end  int
	logit       float32
	// follows says that the piece before it is in the same field.
	follows bool
	// grown says that it stands for many windows, and whatever lies between them.
	grown bool
}

// candidates collects the windows of a text that reach the lowest level.
type candidates struct {
	scale *scale
	list  []candidate
	// best is the highest window, also if that reaches no level.
	best candidate
	// watched holds the distinct logits above the scale's Watch: repeated filler counts once.
	watched []float32
	bands   [len(levelScores) + 1]struct{ count, latest int }
}

func (c *candidates) reset(s *scale) {
	*c = candidates{scale: s, list: c.list[:0], watched: c.watched[:0], best: candidate{logit: -math.MaxFloat32}}
}

func (c *candidates) wants(logit float32) bool {
	return logit > c.best.logit || logit >= c.scale.Levels[0]
}

func (c *candidates) add(w candidate) {
	if w.logit > c.best.logit {
		c.best = w
	}
	switch band := &c.bands[c.scale.band(w.logit)]; {
	case w.logit < c.scale.Levels[0]:
	case band.count < maxPerBand:
		band.count, band.latest = band.count+1, len(c.list)
		c.list = append(c.list, w)
	default:
		latest := &c.list[band.latest]
		latest.last, latest.end, latest.logit, latest.grown = w.last, w.end, max(latest.logit, w.logit), true
	}
}

// spans ends the text.
func (c *candidates) spans(floor float64) (found []Span) {
	if c.best.end == 0 {
		return nil
	}
	discount := c.scale.discount(len(c.watched))
	switch score := c.scale.score(c.best.logit - discount); {
	case score < floor:
		return nil
	case score < Low:
		return []Span{{c.best.start, c.best.end, score}}
	}
	for _, w := range c.joinNeighbours(c.narrowest(discount)) {
		if score := c.scale.score(w.logit); score >= floor {
			found = append(found, Span{w.start, w.end, score})
		}
	}
	return found
}

// narrowest drops each window that reaches no higher level than one inside it,
// which takes its logit: an attack does not taint the sentence next to it.
func (c *candidates) narrowest(discount float32) []candidate {
	const inside = 12 // windows that can end within the widest
	kept := c.list[:0]
	for _, w := range c.list {
		w.logit -= discount
		band := c.scale.band(w.logit)
		needed := band > 0
		for i := len(kept) - 1; needed && !w.grown && i >= max(0, len(kept)-inside); i-- {
			if k := &kept[i]; k.first >= w.first && k.last <= w.last && c.scale.band(k.logit) >= band {
				k.logit, needed = max(k.logit, w.logit), false
			}
		}
		if needed {
			kept = append(kept, w)
		}
	}
	return kept
}

// joinNeighbours joins windows that overlap or touch. A doubtful sentence next to
// an attack is most often the rest of it. A wide, doubtful window is not.
func (c *candidates) joinNeighbours(list []candidate) []candidate {
	slices.SortStableFunc(list, func(a, b candidate) int { return cmp.Compare(a.first, b.first) })
	vague := func(w *candidate) bool { return w.grown || w.first < w.last && c.scale.band(w.logit) == 1 }
	joined := list[:0]
	for _, w := range list {
		if n := len(joined); n > 0 {
			prior := &joined[n-1]
			touches := w.start < prior.end || w.follows && w.first == prior.last+1
			if touches && !vague(&w) && !vague(prior) {
				prior.last, prior.end, prior.logit = max(prior.last, w.last), max(prior.end, w.end), max(prior.logit, w.logit)
				continue
			}
		}
		joined = append(joined, w)
	}
	return joined
}
