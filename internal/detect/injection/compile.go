package injection

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
)

// program is the rules of one audience, as an automaton over terms.
type program struct {
	audience audience
	lexicon  *lexicon
	steps    []step
	sieve    sieve
	// These terms match on the character after a word.
	snakeCase, emailAddress *term
}

// step is one element of a pattern.
type step struct {
	rule *rule
	// before and after each need one of their marks next to the term, unless zero.
	before, after normal.Marks
	// gap is the number of letters that may precede the term.
	gap              int
	acrossSentences  bool
	first, last      bool
	optional, repeat bool
	// next lists the steps that may follow.
	next []int
}

// punctuation names the marks that a pattern can ask for.
var punctuation = map[string]normal.Marks{
	"pause":    normal.Clause,
	"sentence": normal.Sentence,
	"line":     normal.Line | normal.Sentence | normal.Opening,
	"comma":    normal.Comma,
	"colon":    normal.Colon,
	"address":  normal.Colon | normal.Comma | normal.Stop | normal.Dash,
	"angle":    normal.Angle,
	"square":   normal.Square,
	"bracket":  normal.Angle | normal.Square,
	"banner":   normal.Angle | normal.Square | normal.Hash | normal.Dash | normal.Curly,
	"pipe":     normal.Pipe,
	"slash":    normal.Slash,
	"dot":      normal.Stop,
	"token":    normal.Token,
}

var stepSyntax = regexp.MustCompile(`^(?:\[(\w+)\])?([^][?*~]+)(?:\[(\w+)\])?([?*]?)$`)

func compile(rules []rule, lists map[string]string, a audience) (*program, error) {
	p := &program{audience: a, lexicon: newLexicon(), sieve: sieve{lexicon: newLexicon()}}
	for _, r := range rules {
		if r.on[a] == none {
			continue
		}
		for _, pattern := range r.patterns {
			if err := p.addPattern(&r, pattern, lists); err != nil {
				return nil, fmt.Errorf("pattern %q: %w", pattern, err)
			}
		}
	}
	for role, list := range contextWords {
		phrases, err := expand(strings.Fields(list), lists)
		if err != nil {
			return nil, fmt.Errorf("context words: %w", err)
		}
		for _, phrase := range phrases {
			p.lexicon.term(phrase).roles |= role
		}
	}
	p.snakeCase, p.emailAddress = p.lexicon.term(snakeCase), p.lexicon.term(emailAddress)
	p.addMisspellings()
	p.lexicon.finish()
	p.sieve.lexicon.finish()
	return p, nil
}

func (p *program) addPattern(r *rule, pattern string, lists map[string]string) error {
	base := len(p.steps)
	s := step{rule: r}
	var accepted [][]string
	for field := range strings.FieldsSeq(pattern) {
		if letters := strings.TrimLeft(field, "~"); letters != field {
			gap, err := strconv.Atoi(letters)
			if err != nil {
				return fmt.Errorf("gap: %w", err)
			}
			s.gap, s.acrossSentences = gap, strings.HasPrefix(field, "~~")
			continue
		}
		phrases, err := p.addStep(s, field, lists)
		if err != nil {
			return err
		}
		s, accepted = step{rule: r}, append(accepted, phrases)
	}
	steps := p.steps[base:]
	if len(steps) == 0 || steps[0].optional || steps[len(steps)-1].optional {
		return errors.New("must start and end with a required term")
	}
	steps[0].first, steps[len(steps)-1].last = true, true
	for i := range steps {
		if steps[i].repeat {
			steps[i].next = append(steps[i].next, base+i)
		}
		for j := i + 1; j < len(steps); j++ {
			steps[i].next = append(steps[i].next, base+j)
			if !steps[j].optional {
				break
			}
		}
	}
	return p.sieve.add(steps, accepted)
}

// addStep returns the phrases that the step accepts.
func (p *program) addStep(s step, field string, lists map[string]string) ([]string, error) {
	parts := stepSyntax.FindStringSubmatch(field)
	if parts == nil {
		return nil, fmt.Errorf("malformed step %q", field)
	}
	before, alternatives, after, quantifier := parts[1], parts[2], parts[3], parts[4]
	s.before, s.after = punctuation[before], punctuation[after]
	if before != "" && s.before == 0 || after != "" && s.after == 0 {
		return nil, fmt.Errorf("unknown punctuation in %q", field)
	}
	s.optional, s.repeat = quantifier != "", quantifier == "*"
	phrases, err := expand(strings.Split(alternatives, "|"), lists)
	if err != nil {
		return nil, err
	}
	for _, phrase := range phrases {
		p.lexicon.term(phrase).addStep(len(p.steps))
	}
	p.steps = append(p.steps, s)
	return phrases, nil
}

// expand resolves the lists and endings in alternatives.
func expand(alternatives []string, lists map[string]string) ([]string, error) {
	var phrases []string
	for _, alternative := range alternatives {
		if name, isList := strings.CutPrefix(alternative, "@"); isList {
			list, ok := lists[name]
			if !ok {
				return nil, fmt.Errorf("unknown list %q", name)
			}
			more, err := expand(strings.Fields(list), lists)
			if err != nil {
				return nil, err
			}
			phrases = append(phrases, more...)
			continue
		}
		forms := strings.Split(alternative, "/")
		if len(normal.Prefixes(forms[0])) == 0 {
			return nil, fmt.Errorf("empty term %q", alternative)
		}
		phrases = append(phrases, forms[0])
		for _, ending := range forms[1:] {
			phrases = append(phrases, forms[0]+ending)
		}
	}
	return phrases, nil
}
