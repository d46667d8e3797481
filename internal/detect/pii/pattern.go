package pii

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// Limits on a pattern. Work for each character grows with its instructions.
const (
	maxPatternLen   = 1024
	maxInstructions = 1000
	// maxMatch is the length at which an open match is reported as it stands.
	maxMatch = detect.MaxHold - longestEscape
)

// pattern is a compiled regular expression. Package regexp cannot say whether
// a text may yet match, so its program is run here, a character at a time.
type pattern struct {
	label
	program *syntax.Prog
	// starts has the ASCII characters that a match may start with.
	starts [utf8.RuneSelf]bool
}

func compilePattern(l label, expr string) (*pattern, error) {
	if len(expr) > maxPatternLen {
		return nil, fmt.Errorf("its pattern is longer than %d bytes", maxPatternLen)
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("its pattern is not RE2: %w", err)
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, fmt.Errorf("compile its pattern: %w", err)
	}
	if len(program.Inst) > maxInstructions {
		return nil, fmt.Errorf("its pattern compiles to more than %d instructions; lower its repeat counts", maxInstructions)
	}
	p := &pattern{label: l, program: program}
	s := patternStream{pattern: p}
	s.beginStep()
	if s.follow(thread{pc: uint32(program.Start)}, ^syntax.EmptyOp(0)) {
		return nil, errors.New("its pattern matches the empty string")
	}
	for c := range p.starts {
		p.starts[c] = slices.ContainsFunc(s.ready, func(t thread) bool { return p.takes(t.pc, rune(c)) })
	}
	return p, nil
}

func (p *pattern) takes(pc uint32, r rune) bool { return p.program.Inst[pc].MatchRune(r) }

// thread is a match in progress.
type thread struct {
	pc    uint32
	start int
}

type span struct{ start, end int }

// patternStream finds leftmost-longest matches in one pass. Threads are ordered
// by start, and the earlier wins an instruction.
type patternStream struct {
	*pattern
	waiting []thread // have taken the last character
	ready   []thread // can take the next
	visited []int    // the step in which each instruction was last reached
	step    int
	last    rune
	written int
	// matches are complete, but an earlier or longer one may replace them.
	matches []span
}

func (s *patternStream) Write(delta string) (found []detect.Finding, settled int) {
	for delta != "" {
		r, size := utf8.DecodeRuneInString(delta)
		found, delta = s.take(found, r, size), delta[size:]
	}
	return found, s.settled()
}

func (s *patternStream) writeRune(r rune, size int) ([]detect.Finding, int) {
	found := s.take(nil, r, size)
	return found, s.settled()
}

// take reads a character of size bytes, and appends the matches that it settles.
func (s *patternStream) take(found []detect.Finding, r rune, size int) []detect.Finding {
	if len(s.waiting) > 0 || r >= utf8.RuneSelf || s.starts[r] {
		s.read(r)
		found = s.release(found)
	}
	s.last, s.written = r, s.written+size
	if len(s.waiting) > 0 && s.written-s.waiting[0].start > maxMatch {
		found = append(found, s.finding(s.waiting[0].start, s.written))
		s.waiting, s.matches = s.waiting[:0], s.matches[:0]
	}
	return found
}

func (s *patternStream) settled() int {
	if len(s.waiting) > 0 {
		return s.waiting[0].start
	}
	return s.written
}

func (s *patternStream) Close() []detect.Finding {
	s.read(-1)
	return s.release(nil)
}

// read takes the next character, or -1 for the end of the text.
func (s *patternStream) read(r rune) {
	context := syntax.EmptyOpContext(s.last, r)
	s.beginStep()
	matched := s.written // the start of the match that ends here
	for _, t := range s.waiting {
		if t.start > matched {
			break // these overlap it
		}
		if !s.follow(t, context) {
			continue
		}
		matched = t.start
		for len(s.matches) > 0 && s.matches[len(s.matches)-1].start >= t.start {
			s.matches = s.matches[:len(s.matches)-1]
		}
		s.matches = append(s.matches, span{t.start, s.written})
	}
	s.follow(thread{uint32(s.program.Start), s.written}, context)
	s.waiting = s.waiting[:0]
	for _, t := range s.ready {
		if r >= 0 && s.takes(t.pc, r) {
			s.waiting = append(s.waiting, thread{s.program.Inst[t.pc].Out, t.start})
		}
	}
}

func (s *patternStream) beginStep() {
	if s.visited == nil {
		s.visited = make([]int, len(s.program.Inst))
	}
	s.step++
	s.ready = s.ready[:0]
}

// follow adds to ready all that t reaches without a character, and reports
// whether it reaches the end of the pattern.
func (s *patternStream) follow(t thread, context syntax.EmptyOp) (matched bool) {
	if s.visited[t.pc] == s.step {
		return false
	}
	s.visited[t.pc] = s.step
	inst := &s.program.Inst[t.pc]
	next := thread{inst.Out, t.start}
	switch inst.Op {
	case syntax.InstMatch:
		return true
	case syntax.InstFail:
		return false
	case syntax.InstAlt, syntax.InstAltMatch:
		matched = s.follow(next, context)
		return s.follow(thread{inst.Arg, t.start}, context) || matched
	case syntax.InstEmptyWidth:
		return syntax.EmptyOp(inst.Arg)&^context == 0 && s.follow(next, context)
	case syntax.InstCapture, syntax.InstNop:
		return s.follow(next, context)
	default:
		s.ready = append(s.ready, t)
		return false
	}
}

// release appends the matches that no thread can replace any more.
func (s *patternStream) release(found []detect.Finding) []detect.Finding {
	for len(s.matches) > 0 && (len(s.waiting) == 0 || s.waiting[0].start > s.matches[0].start) {
		found = append(found, s.finding(s.matches[0].start, s.matches[0].end))
		s.matches = s.matches[1:]
	}
	return found
}
