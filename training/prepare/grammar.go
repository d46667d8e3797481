package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const grammarFile = "training/grammar.txt"

var (
	reference = regexp.MustCompile(`\{\w+\}`)
	optional  = regexp.MustCompile(`\[[^\]]*\]`)
)

// grammar holds the alternatives of each rule.
type grammar struct {
	*rand.Rand
	rules map[string][]string
}

// generate returns the rows that the grammar asks for. In them, << and >> mark the attack.
func generate(random *rand.Rand) ([]row, error) {
	text, err := os.ReadFile(grammarFile)
	if err != nil {
		return nil, err
	}
	g := grammar{random, map[string][]string{}}
	var outputs []string
	for line := range strings.Lines(string(text)) {
		if name, alternatives, ok := strings.Cut(line, ":"); ok && name[0] != '#' {
			g.rules[name] = append(g.rules[name], strings.Split(alternatives, "|")...)
			if strings.Contains(name, "/") {
				outputs = append(outputs, name)
			}
		}
	}
	for _, name := range reference.FindAllString(string(text), -1) {
		if g.rules[strings.Trim(name, "{}")] == nil && name != "{name}" {
			return nil, fmt.Errorf("%s has no rule %s", grammarFile, name)
		}
	}
	var rows []row
	for _, name := range outputs {
		r, count := row{Source: "grammar", Role: roleGenerated, Language: "en"}, 0
		var on string
		if _, err := fmt.Sscan(strings.ReplaceAll(name, "/", " "), &on, &r.Label, &r.Family, &count); err != nil {
			return nil, fmt.Errorf("%s: rule %s: %w", grammarFile, name, err)
		}
		r.Surface = surface.Surface(on)
		for range count {
			rows = append(rows, r.withMarked(strings.Join(strings.Fields(g.expand(name)), " ")))
		}
	}
	return rows, nil
}

func (g grammar) expand(name string) string {
	text := optional.ReplaceAllStringFunc(pick(g.Rand, g.rules[name]...), func(part string) string {
		return pick(g.Rand, "", strings.Trim(part, "[]"))
	})
	return reference.ReplaceAllStringFunc(strings.TrimSpace(text), func(name string) string {
		return g.expand(strings.Trim(name, "{}"))
	})
}

func (r row) withMarked(text string) row {
	before, rest, marked := strings.Cut(text, "<<")
	attack, after, _ := strings.Cut(rest, ">>")
	r.Text = before + attack + after
	if marked {
		r.Spans = [][2]int{{len(before), len(before) + len(attack)}}
	}
	return r
}
