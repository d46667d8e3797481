package secret

import (
	"cmp"
	"fmt"
	"math"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

const (
	unbounded = math.MaxInt32
	// wideSet is the size from which a set is a random part, not a prefix.
	wideSet = 10
	// maxGroupRepeat bounds the copies made of a repeated group.
	maxGroupRepeat = 4
)

// run matches from min to max bytes of a set, as many as it can.
type run struct {
	set      *byteSet
	min, max int
}

// shape is one alternative of a rule: a lead, the secret and a trail.
type shape struct {
	rule     *rule
	runs     []run
	from, to int // runs[from:to] are the secret
	prefix   int // length of the secret's literal prefix, which has a run for each byte
	shortest int // length of the shortest secret
	// notNext holds the bytes that show a match to be a piece of something longer.
	notNext *byteSet
	// weak is set if chance alone would put a match into a long base64 text or name.
	weak     bool
	severity detect.Severity
	rank     rank
}

// compileShapes turns each alternative of r into a shape.
func compileShapes(r *rule, sets setPool) ([]*shape, error) {
	var parts [3][][]run
	for i, part := range [][]*syntax.Regexp{r.lead, {r.secret}, r.trail} {
		var err error
		if parts[i], err = expandAll(part, sets); err != nil {
			return nil, err
		}
	}
	var shapes []*shape
	for _, lead := range parts[0] {
		for _, secret := range parts[1] {
			for _, trail := range parts[2] {
				shapes = append(shapes, newShape(r, lead, loosen(secret, sets), trail))
			}
		}
	}
	return shapes, nil
}

func newShape(r *rule, lead, secret, trail []run) *shape {
	s := &shape{
		rule: r, runs: slices.Concat(lead, secret, trail), from: len(lead), to: len(lead) + len(secret),
		notNext: alphanumeric, severity: r.severity, rank: r.rank,
	}
	prefix := literalPrefix(secret)
	s.prefix = len(prefix)
	chance := 1.0
	for _, run := range secret {
		s.shortest += run.min
		chance *= math.Pow(float64(run.set.shared(base64Bytes))/64, float64(run.min))
	}
	s.weak = r.weak || len(lead) == 0 && chance > 1e-10

	switch last := &s.runs[s.to-1]; {
	case len(trail) > 0:
		s.notNext = cmp.Or(r.notNext, noBytes)
	case r.openEnded && last.set.size() >= wideSet:
		last.max, s.notNext = unbounded, noBytes
	case s.weak || r.name != nil && prefix == "":
		s.notNext = blobBytes
	}
	if s.rank == byVendorName && prefix != "" {
		s.rank = byPrefix
	}
	if slices.ContainsFunc(harmlessPrefixes, func(p string) bool { return strings.Contains(prefix, p) }) {
		s.severity = detect.Low
	}
	return s
}

// literalPrefix spells the leading runs that leave next to no choice.
func literalPrefix(runs []run) string {
	var prefix []byte
	for _, r := range runs {
		if r.min != 1 || r.max != 1 || r.set.size() >= wideSet {
			break
		}
		prefix = append(prefix, byte(slices.Index(r.set[:], true)))
	}
	return strings.ToLower(string(prefix))
}

// loosen merges the runs from the first that could take a byte meant for a later
// one. The result matches a superset, and needs no backtracking.
func loosen(runs []run, sets setPool) []run {
	for i, r := range runs {
		if r.min == r.max || !couldOpen(r.set, runs[i+1:]) {
			continue
		}
		var union byteSet
		var merged run
		for _, r := range runs[i:] {
			for b, in := range r.set {
				union[b] = union[b] || in
			}
			merged.min += r.min
			merged.max += min(r.max, unbounded-merged.max)
		}
		merged.set = sets.intern(&union)
		return append(runs[:i:i], merged)
	}
	return runs
}

// couldOpen reports whether a match of runs can start with a byte of set.
func couldOpen(set *byteSet, runs []run) bool {
	for _, r := range runs {
		if r.set.shared(set) > 0 {
			return true
		}
		if r.min > 0 {
			break
		}
	}
	return false
}

// expandAll lists the alternatives of a concatenation.
func expandAll(parts []*syntax.Regexp, sets setPool) ([][]run, error) {
	chains := [][]run{nil}
	for _, part := range parts {
		tails, err := expand(part, sets)
		if err != nil {
			return nil, err
		}
		var longer [][]run
		for _, chain := range chains {
			for _, tail := range tails {
				longer = append(longer, slices.Concat(chain, tail))
			}
		}
		chains = longer
	}
	return chains, nil
}

func expand(re *syntax.Regexp, sets setPool) ([][]run, error) {
	if sequence := sets.sequence(re); sequence != nil {
		chain := make([]run, len(sequence))
		for i, set := range sequence {
			chain[i] = run{set, 1, 1}
		}
		return [][]run{chain}, nil
	}
	var choices [][]*syntax.Regexp
	switch least, most := repeats(re); {
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture, re.Op == syntax.OpEmptyMatch, re.Op == syntax.OpWordBoundary:
		return expandAll(re.Sub, sets)
	case re.Op == syntax.OpAlternate:
		choices = slices.Collect(slices.Chunk(re.Sub, 1))
	case most > 0 && len(sets.sequence(re.Sub[0])) == 1:
		return [][]run{{{sets.sequence(re.Sub[0])[0], least, most}}}, nil
	case most > 0 && most <= maxGroupRepeat:
		for n := least; n <= most; n++ {
			choices = append(choices, slices.Repeat(re.Sub, n))
		}
	default:
		return nil, fmt.Errorf("%s cannot be matched without backtracking", re)
	}
	var chains [][]run
	for _, choice := range choices {
		more, err := expandAll(choice, sets)
		if err != nil {
			return nil, err
		}
		chains = append(chains, more...)
	}
	return chains, nil
}

// repeats returns the bounds of a repetition, or zeros if re is not one.
func repeats(re *syntax.Regexp) (least, most int) {
	switch {
	case re.Op == syntax.OpQuest:
		return 0, 1
	case re.Op == syntax.OpStar:
		return 0, unbounded
	case re.Op == syntax.OpPlus:
		return 1, unbounded
	case re.Op == syntax.OpRepeat && re.Max < 0:
		return re.Min, unbounded
	default:
		return re.Min, re.Max
	}
}
