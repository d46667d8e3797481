package secret

import "math"

// unknown stands for an offset that the text has not reached.
const unknown = math.MaxInt

type outcome uint8

const (
	undecided outcome = iota
	matched
	failed
)

// attempt is a shape being matched against the text.
type attempt struct {
	shape      *shape
	run, count int // the run being read, and its bytes so far
	start, end int // the span
	body       int // where the random part of the span starts
	stop       int // the byte that decided the attempt
	// overlong is set once a piece was reported for reaching detect.MaxHold.
	overlong bool
	pem      pemBlock
}

// advance reads text, which starts at the offset base. If last is set, nothing
// follows it. It returns the number of bytes that it took.
func (a *attempt) advance(text string, base int, last bool) (int, outcome) {
	s := a.shape
	if s.rule.pem {
		n, result := a.pem.advance(text, base, last)
		a.end = a.pem.end
		return n, result
	}
	i := 0
	for a.run < len(s.runs) {
		if a.run == s.from && a.start == unknown {
			a.start, a.body = base+i, base+i+s.prefix
		}
		r := &s.runs[a.run]
		n := span(text[i:i+min(len(text)-i, r.max-a.count)], r.set)
		i, a.count = i+n, a.count+n
		if a.run < s.to {
			a.end = base + i
		}
		if a.count < r.max && i == len(text) && !last {
			return i, undecided
		}
		if a.count < r.min {
			return i, failed
		}
		a.run, a.count = a.run+1, 0
	}
	switch {
	case i == len(text) && !last:
		return i, undecided
	case i < len(text) && s.notNext[text[i]]:
		return i, failed
	default:
		return i, matched
	}
}

// span counts the leading bytes of text that are in set.
func span(text string, set *byteSet) int {
	for i := range len(text) {
		if !set[text[i]] {
			return i
		}
	}
	return len(text)
}
