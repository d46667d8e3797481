package secret

import (
	"cmp"
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/betterleaks/betterleaks/config"
	"github.com/pelletier/go-toml/v2"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// rank says how much evidence a match has. Of two findings with the same start,
// the lower rank is dropped, unless it is the longer.
type rank uint8

const (
	byContext    rank = iota // any random value after "token:"
	byFormat                 // a format that vendors share, or a loose form of a vendor's
	byVendorName             // a value of the right shape, assigned to a vendor's name
	byPrefix                 // a vendor's own prefix and shape
)

func (r rank) score() float64 { return [...]float64{0.6, 0.85, 0.85, 0.95}[r] }

// traits are what a rule says beside its patterns.
type traits struct {
	severity detect.Severity
	rank     rank
	// accept judges a match without its prefix. Nil means plausibleKey.
	accept func(string) bool
	// trim lists bytes that are punctuation at the end of a match, as "." and "," always are.
	trim string
	// reach is how many bytes of an assignment's name may follow the rule's name.
	reach int
	// needs is what must stand between that name and the value.
	needs layout
	// precedence puts a rule ahead of a more severe one of its kind and rank.
	precedence int
	// notNext, if set, holds the bytes that may not follow the trail.
	notNext *byteSet
	// weak marks a prefix that also ends other names, as key- does cache-key-.
	weak bool
	// signs marks a value that a presigned URL shows by design.
	signs bool
	// pem marks the opening of a PEM block, which [pemBlock] reads on from.
	pem bool
}

func (t *traits) trims(b byte) bool { return b == '.' || b == ',' || strings.IndexByte(t.trim, b) >= 0 }

// rule is a parsed rule. With a name, its secret is the value of an assignment.
// Without, it is found wherever lead, secret and trail stand.
type rule struct {
	traits
	kind        string
	name        *syntax.Regexp
	lead, trail []*syntax.Regexp
	secret      *syntax.Regexp
	// wordStart is set if the name or the pattern must begin a word.
	wordStart bool
	// openEnded is set if a longer tail is still the secret.
	openEnded bool
}

// libraryRule is all that is read of a betterleaks rule. Its filter and its
// validation, which would send the secret to the vendor, are never decoded.
type libraryRule struct {
	ID         string `toml:"id"`
	Regex      string `toml:"regex"`
	Path       string `toml:"path"`
	Confidence string `toml:"confidence"`
	SkipReport bool   `toml:"skipReport"`
}

func libraryRules() ([]libraryRule, error) {
	var file struct {
		Rules []libraryRule `toml:"rules"`
	}
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &file); err != nil {
		return nil, fmt.Errorf("decode the betterleaks configuration: %w", err)
	}
	return file.Rules, nil
}

// used reports whether l finds a secret, in any text, in a way that suits us.
func (l libraryRule) used() bool {
	isID := strings.HasSuffix(l.ID, "-id")
	return l.Path == "" && !l.SkipReport && !isID && !slices.Contains(replaced, l.ID)
}

func loadRules() ([]*rule, error) {
	library, err := libraryRules()
	if err != nil {
		return nil, err
	}
	var rules []*rule
	for _, l := range library {
		if !l.used() {
			continue
		}
		r, err := l.parse()
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", l.ID, err)
		}
		rules = append(rules, r)
	}
	for _, own := range ownRules() {
		r, err := own.parse()
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", own.id, err)
		}
		rules = append(rules, r)
	}
	for _, r := range rules {
		if r.accept == nil {
			r.accept = plausibleKey
		}
	}
	return rules, nil
}

// parse keeps a library rule's secret and vendor name. What may stand around
// them was written for source files, and gives way to our own boundaries.
func (l libraryRule) parse() (*rule, error) {
	r, err := parsePattern(l.ID, l.Regex)
	if err != nil {
		return nil, err
	}
	r.traits = traits{severity: detect.High, rank: byPrefix}
	r.openEnded = len(r.trail) == 0
	if gap := slices.IndexFunc(r.lead, isGap); gap > 0 {
		r.name = &syntax.Regexp{Op: syntax.OpConcat, Sub: r.lead[:gap]}
		r.traits = vendorName(detect.High)
		if l.Confidence != "high" {
			r.severity = detect.Medium
		}
	} else if len(r.lead) > 1 {
		return nil, errors.New("its context is not an assignment")
	}
	r.wordStart = r.wordStart || len(r.lead) > 0
	r.lead, r.trail = nil, nil
	r.severity = cmp.Or(severities[l.ID], r.severity)
	return r, nil
}

// isGap reports whether re is the filler between a vendor's name and a value.
func isGap(re *syntax.Regexp) bool {
	_, most := repeats(re)
	return most >= 16 && most != unbounded
}

// parsePattern splits a pattern at its first group. With none, all of it is secret.
func parsePattern(id, pattern string) (*rule, error) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	r := &rule{kind: strings.NewReplacer("-", "_", ".", "_").Replace(id)}
	parts := []*syntax.Regexp{re}
	if re.Op == syntax.OpConcat {
		parts = re.Sub
	}
	if parts[0].Op == syntax.OpWordBoundary {
		r.wordStart, parts = true, parts[1:]
	}
	if i := slices.IndexFunc(parts, func(p *syntax.Regexp) bool { return p.Op == syntax.OpCapture }); i >= 0 {
		r.lead, r.secret, r.trail = parts[:i], parts[i], parts[i+1:]
		return r, nil
	}
	if last := len(parts) - 1; parts[last].Op == syntax.OpWordBoundary {
		parts, r.trail = parts[:last], parts[last:]
	}
	r.secret = &syntax.Regexp{Op: syntax.OpConcat, Sub: parts}
	return r, nil
}

// ownRule is a rule as the catalogue writes it.
type ownRule struct {
	id string
	// name, if set, must end the name of an assignment, in any case.
	name string
	// pattern is lead(secret)trail. A leading \b ties it to the start of a word.
	pattern string
	traits
}

func (o ownRule) parse() (*rule, error) {
	r, err := parsePattern(o.id, o.pattern)
	if err != nil {
		return nil, err
	}
	r.traits = o.traits
	if o.name != "" {
		r.name, err = syntax.Parse(o.name, syntax.Perl|syntax.FoldCase)
	}
	return r, err
}
