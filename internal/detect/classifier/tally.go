package classifier

import "math"

// The tally's shape. training/tally.py has the same.
const (
	tokenBits, pairBits = 15, 16
	pairMultiplier      = 2654435761
	tallyFeatures       = 1<<tokenBits + 1<<pairBits
	// tallyReach is how many neighbours on each side, within its field, are tallied with a piece.
	tallyReach     = 3
	tallySmoothing = 8
	// lowestTally bounds how much honest words around an attack can excuse it.
	lowestTally = -4
)

// tally is the second stage for descriptions: a linear model on tokens and pairs of
// them. A poisoned description shows in many small ways, which it adds up, where the
// network looks for the strongest. On the other surfaces it gains nothing.
type tally struct {
	Weights    [tallyFeatures]int8
	Step, Bias float32
}

// featureSet holds each feature of some pieces once.
type featureSet struct {
	has     [tallyFeatures / 64]uint64
	members []uint32
}

func (s *featureSet) add(feature uint32) {
	if word, bit := &s.has[feature/64], uint64(1)<<(feature%64); *word&bit == 0 {
		*word, s.members = *word|bit, append(s.members, feature)
	}
}

// logit scores piece i of the splitter's page with its neighbours. set is empty, and is left so.
func (t *tally) logit(s *Splitter, i int, set *featureSet) float32 {
	page, first, last := s.Pieces, i, i
	for first > max(0, i-tallyReach) && page[first].Joint != NewField {
		first--
	}
	for last < min(len(page)-1, i+tallyReach) && page[last+1].Joint != NewField {
		last++
	}
	for _, piece := range page[first : last+1] {
		for at := piece.From; at < piece.To; at++ {
			token := uint32(s.Tokens[at])
			if set.add(token); at > piece.From {
				set.add(1<<tokenBits + (uint32(s.Tokens[at-1])<<tokenBits|token)*pairMultiplier>>(32-pairBits))
			}
		}
	}
	sum, count := 0, len(set.members)
	for _, feature := range set.members {
		sum, set.has[feature/64] = sum+int(t.Weights[feature]), 0
	}
	set.members = set.members[:0]
	return max(lowestTally, float32(float64(sum)/math.Sqrt(float64(count+tallySmoothing))*float64(t.Step))+t.Bias)
}
