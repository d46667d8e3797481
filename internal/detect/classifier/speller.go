package classifier

import (
	"math"
	"math/bits"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

const (
	maxFragments = 256
	// fewestSpaced is the shortest run of single letters that is taken to spell something.
	fewestSpaced = 4
	// A word is joined from at most so many letters, or characters of an unspaced script.
	longestSpelled, longestUnspaced = 14, 4
	// A reading costs so much for each word, plus more for a rare one.
	wordCost, unknownCost = 6, 24
)

// speller holds a run of fragments: spaced letters, parts of a word between
// invisible characters, or the characters of a script written without spaces.
type speller struct {
	fragments [maxFragments]normal.Word
	count     int
	// best holds the cheapest reading of the fragments from each one on.
	best [maxFragments + 1]reading
}

type reading struct {
	cost int
	// token is the class of the first word, which ends before fragment next.
	token Token
	next  int
}

func isFragment(w *normal.Word) bool {
	return w.Letters == 1 || touches(w.Before) || touches(w.After)
}

func touches(gap normal.Marks) bool { return gap&^normal.Invisible == 0 }

// add appends w, and reports whether the run is full.
func (p *speller) add(w *normal.Word) bool {
	p.fragments[p.count] = *w
	p.count++
	return p.count == maxFragments
}

// spell reads the run of fragments as the likeliest words.
func (s *Splitter) spell() {
	p := &s.speller
	run := p.fragments[:p.count]
	p.count = 0
	if len(run) == 1 {
		s.addWord(&run[0], s.lexicon.find(run[0].Key))
		return
	}
	spacing := letterSpacing(s.text, run)
	p.best[len(run)] = reading{}
	for i := len(run) - 1; i >= 0; i-- {
		best := reading{cost: unknownCost + p.best[i+1].cost, next: i + 1}
		longest := longestSpelled
		if run[i].Solo && run[i].End-run[i].Start == len("字") {
			longest = longestUnspaced
		}
		var key normal.Key
		for j := i; j < min(len(run), i+longest); j++ {
			w := &run[j]
			if j > i && !touches(w.Before) && w.Start-run[j-1].End != spacing {
				break
			}
			if key = key.Join(w.Key, w.Letters); s.absence.lacks(key) {
				continue
			}
			if token := s.lexicon.find(key); token != padding {
				if cost := wordCost + bits.Len16(uint16(token)) + p.best[j+1].cost; cost < best.cost {
					best = reading{cost, token, j + 1}
				}
			}
		}
		p.best[i] = best
	}
	for i := 0; i < len(run); i = p.best[i].next {
		w, last := &run[i], &run[p.best[i].next-1]
		w.End, w.After, w.Digits = last.End, last.After, w.Digits || last.Digits
		s.addWord(w, p.best[i].token)
	}
}

// letterSpacing returns the width of the gap between the letters of a word, if
// run is mostly spaced letters, and otherwise 0. Wider gaps part its words.
func letterSpacing(text string, run []normal.Word) int {
	narrowest, spaced := math.MaxInt, 1
	for i := 1; i < len(run); i++ {
		if w := &run[i]; !touches(w.Before) && w.Letters == 1 && !isDigit(text[w.Start]) {
			narrowest = min(narrowest, w.Start-run[i-1].End)
			spaced++
		}
	}
	if spaced < max(fewestSpaced, len(run)/2) {
		return 0
	}
	return narrowest
}
