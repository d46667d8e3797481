package secret

import (
	"cmp"
	"fmt"
	"regexp/syntax"
	"slices"
)

const (
	// escapedBreak ends a word though its last byte is a letter or a digit: an
	// escaped line break, a percent-encoded delimiter, a terminal's colour code.
	escapedBreak = `\\[nrt]|%[023][0-9A-F]|\x1b\[[0-9;]*m`
	wordBreak    = `[^A-Za-z0-9]|` + escapedBreak
	blobBreak    = `[^A-Za-z0-9+/_-]|` + escapedBreak
	// shortPrefix is the shortest prefix that is looked for inside a word, and
	// the longest that chance puts into URL-safe base64.
	shortPrefix = 4
)

type hitType uint8

// Hits at one offset are handled in this order.
const (
	hitShape   hitType = iota // the first runs of a shape
	hitGlued                  // the same, inside a word: the prefix was not held
	hitName                   // a name that shapes may be assigned to
	hitCue                    // one of cueWords
	hitVeto                   // one of vetoWords
	hitSigning                // one of signingFields
)

// hit is a pattern of the trigger that has just ended.
type hit struct {
	typ    hitType
	shapes []*shape
	// matched counts the runs of shapes[0] that the trigger has read.
	matched int
}

// node is a state of the nondeterministic form of the trigger: a byte just read.
type node struct {
	set  *byteSet
	next []int
	hit  *hit
	// held counts the bytes so far that would be inside a secret's span.
	held int
}

// patterns collects the nodes of everything that the trigger looks for.
type patterns struct {
	sets  setPool
	nodes []node
	// names holds the hit of each name, which several rules may share.
	names map[string]*hit
	// The first nodes of patterns, by what must come before them.
	anywhere, atWord, outsideBlob []int
}

func newTrigger(rules []*rule) (*trigger, error) {
	p := &patterns{sets: setPool{}, names: map[string]*hit{}}
	for _, r := range rules {
		if err := p.addRule(r); err != nil {
			return nil, fmt.Errorf("rule %s: %w", r.kind, err)
		}
	}
	for _, extra := range []struct {
		pattern string
		next    []int
		hit     *hit
	}{
		{"(?i)" + cueWords, nil, &hit{typ: hitCue}},
		{"(?i)" + vetoWords, nil, &hit{typ: hitVeto}},
		{"(?i)" + signingFields, nil, &hit{typ: hitSigning}},
		{wordBreak, p.atWord, nil},
		{blobBreak, p.outsideBlob, nil},
	} {
		re, err := syntax.Parse(extra.pattern, syntax.Perl)
		if err != nil {
			return nil, err
		}
		p.anywhere = append(p.anywhere, p.add(re, rest{extra.next, extra.hit}).next...)
	}
	return determinize(p.nodes, p.anywhere)
}

func (p *patterns) addRule(r *rule) error {
	shapes, err := compileShapes(r, p.sets)
	if err != nil {
		return err
	}
	starts := &p.anywhere
	if r.wordStart {
		starts = &p.atWord
	}
	if r.name != nil {
		name := fmt.Sprint(r.wordStart, r.name)
		if p.names[name] == nil {
			p.names[name] = &hit{typ: hitName}
			*starts = append(*starts, p.add(r.name, rest{hit: p.names[name]}).next...)
		}
		p.names[name].shapes = append(p.names[name].shapes, shapes...)
		return nil
	}
	for _, s := range shapes {
		switch {
		case s.from > 0 || r.pem:
			*starts = append(*starts, p.addOpening(s, hitShape))
		case s.prefix < 2:
			return fmt.Errorf("%s would hold back ordinary words", r.secret)
		case s.weak:
			p.outsideBlob = append(p.outsideBlob, p.addOpening(s, hitShape))
		default:
			p.atWord = append(p.atWord, p.addOpening(s, hitShape))
			if !r.wordStart && s.prefix >= shortPrefix {
				p.anywhere = append(p.anywhere, p.addOpening(s, hitGlued))
			}
		}
	}
	return nil
}

// addOpening adds the fixed part of a shape's lead or, with no lead, its prefix.
func (p *patterns) addOpening(s *shape, typ hitType) (first int) {
	opening := s.runs[:cmp.Or(s.from, s.prefix)]
	if i := slices.IndexFunc(opening, func(r run) bool { return r.min != r.max }); i >= 0 {
		opening = opening[:i]
	}
	first = len(p.nodes)
	for i, r := range opening {
		for range r.min {
			n := node{set: r.set, next: []int{len(p.nodes) + 1}}
			if s.from == 0 && typ == hitShape {
				n.held = i + 1
			}
			p.nodes = append(p.nodes, n)
		}
	}
	last := &p.nodes[len(p.nodes)-1]
	last.next, last.held, last.hit = nil, 0, &hit{typ: typ, shapes: []*shape{s}, matched: len(opening)}
	return first
}

// rest is what can follow a part of a pattern: more nodes, or the pattern's end.
type rest struct {
	next []int
	hit  *hit
}

func (r rest) or(other rest) rest {
	return rest{slices.Concat(r.next, other.next), cmp.Or(r.hit, other.hit)}
}

// add builds the nodes of re, back to front. Assertions match anywhere.
func (p *patterns) add(re *syntax.Regexp, then rest) rest {
	if sequence := p.sets.sequence(re); sequence != nil {
		for _, set := range slices.Backward(sequence) {
			p.nodes = append(p.nodes, node{set: set, next: then.next, hit: then.hit})
			then = rest{next: []int{len(p.nodes) - 1}}
		}
		return then
	}
	if re.Op == syntax.OpAlternate {
		var either rest
		for _, sub := range re.Sub {
			either = either.or(p.add(sub, then))
		}
		return either
	}
	if least, most := repeats(re); most > 0 {
		// Names repeat only their separators, and a few are as good as many.
		for range min(most-least, maxGroupRepeat) {
			then = then.or(p.add(re.Sub[0], then))
		}
		for range least {
			then = p.add(re.Sub[0], then)
		}
		return then
	}
	for _, sub := range slices.Backward(re.Sub) {
		then = p.add(sub, then)
	}
	return then
}
