package injection

import "github.com/shieldmesh/shieldmesh/internal/detect/normal"

// reading is the one pass over the words of a text, which the scout, the sieve
// and the classifier share.
type reading struct {
	batches normal.BatchReader
	scout   normal.Scout
	sifter  sifter
	// tagged says that the classifier's words need untagger.
	tagged   bool
	untagger normal.Untagger
}

// start begins text, of which the classifier reads untagged.
func (r *reading) start(text, untagged string) {
	r.batches.Reset(text)
	r.scout, r.tagged = normal.NewScout(text), untagged != text
	if r.tagged {
		r.untagger = normal.NewUntagger(untagged)
	}
}

// Next returns the classifier's next words, or none at the end.
func (r *reading) Next() []normal.Word {
	for {
		words := r.batches.Next()
		r.scout.Note(words)
		r.sifter.sift(words)
		if !r.tagged || len(words) == 0 {
			return words
		}
		if words = r.untagger.Filter(words); len(words) > 0 {
			return words
		}
	}
}

// finish reads the words that are left, hands over the scout, and lets go of the text.
func (r *reading) finish(scout *normal.Scout) {
	for words := r.Next(); len(words) > 0; {
		words = r.Next()
	}
	r.batches.Reset("")
	*scout, r.scout, r.untagger = r.scout, normal.Scout{}, normal.Untagger{}
}
