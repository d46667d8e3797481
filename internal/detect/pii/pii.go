// Package pii finds personal data: built-in kinds by their shape and checksum,
// and the user's own kinds by pattern or phrase.
//
// In "Card 4111 1111 1111 1111, order 4111111111111112", the first number is a
// finding of kind credit_card, and the second, which fails Luhn's check, is none.
package pii

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const maxCustomKinds = 64

var kindName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`)

// Config says what to find.
type Config struct {
	// Kinds names built-in kinds. If it is empty, none of them is looked for.
	Kinds  []string
	Custom []Custom
}

// Custom is a kind given by a pattern, by phrases, or by both.
type Custom struct {
	// Kind names the findings, in lower snake case.
	Kind string
	// Pattern is in RE2 syntax. Matches are leftmost-longest and do not overlap.
	Pattern string
	// Phrases are matched as whole words, whatever their case and spacing.
	Phrases []string
	// Severity is medium if empty.
	Severity detect.Severity
}

// DefaultKinds returns the kinds to find when the user names none.
func DefaultKinds() []string { return []string{"email", "phone", "credit_card", "iban", "us_ssn"} }

// Kinds returns every built-in kind.
func Kinds() []string {
	names := make([]string, len(builtins))
	for i, k := range builtins {
		names[i] = k.name
	}
	return names
}

// Detector finds personal data. It is a [detect.Streamer].
type Detector struct {
	// byFirst lists the built-in kinds that can start with each byte.
	byFirst  [256][]*kind
	builtin  bool
	patterns []*pattern
	phrases  []*phrases
}

// New returns a detector, or an error that names the first fault in config.
func New(config Config) (*Detector, error) {
	d := &Detector{builtin: len(config.Kinds) > 0}
	for _, name := range config.Kinds {
		if !slices.Contains(Kinds(), name) {
			return nil, fmt.Errorf("unknown kind of personal data %q; the kinds are %s", name, strings.Join(Kinds(), ", "))
		}
	}
	for _, k := range builtins {
		for c := range d.byFirst {
			if slices.Contains(config.Kinds, k.name) && k.startsWith(byte(c)) {
				d.byFirst[c] = append(d.byFirst[c], k)
			}
		}
	}
	if len(config.Custom) > maxCustomKinds {
		return nil, fmt.Errorf("%d custom kinds are more than the limit of %d", len(config.Custom), maxCustomKinds)
	}
	for _, c := range config.Custom {
		if err := d.addCustom(c); err != nil {
			return nil, fmt.Errorf("custom kind %q: %w", c.Kind, err)
		}
	}
	return d, nil
}

func (d *Detector) addCustom(c Custom) error {
	l := label{c.Kind, cmp.Or(c.Severity, detect.Medium), 1}
	switch {
	case !kindName.MatchString(c.Kind):
		return errors.New("its name must be in lower snake case, and at most 63 bytes long")
	case l.severity.Rank() == 0:
		return fmt.Errorf("severity %q is not low, medium, high or critical", c.Severity)
	case c.Pattern == "" && len(c.Phrases) == 0:
		return errors.New("it needs a pattern or phrases")
	}
	if c.Pattern != "" {
		p, err := compilePattern(l, c.Pattern)
		if err != nil {
			return err
		}
		d.patterns = append(d.patterns, p)
	}
	if len(c.Phrases) > 0 {
		p, err := compilePhrases(l, c.Phrases)
		if err != nil {
			return err
		}
		d.phrases = append(d.phrases, p)
	}
	return nil
}

// label is what all findings of a kind share.
type label struct {
	name     string
	severity detect.Severity
	score    float64
}

func (l label) finding(start, end int) detect.Finding {
	return detect.Finding{Type: detect.PII, Kind: l.name, Severity: l.severity, Score: l.score, Start: start, End: end}
}

// Scan implements [detect.Detector].
func (d *Detector) Scan(text string, on surface.Surface) []detect.Finding {
	s := d.NewStream(on)
	found, _ := s.Write(text)
	return append(found, s.Close()...)
}

// NewStream implements [detect.Streamer].
func (d *Detector) NewStream(surface.Surface) detect.Stream {
	s := new(stream)
	if d.builtin {
		s.parts = append(s.parts, &builtinStream{detector: d})
	}
	for _, p := range d.patterns {
		s.parts = append(s.parts, &patternStream{pattern: p, last: -1})
	}
	for _, p := range d.phrases {
		s.parts = append(s.parts, &phraseStream{phrases: p})
	}
	return s
}

// part is the stream of the built-in kinds, of a pattern or of phrases.
type part interface {
	detect.Stream
	// writeRune is Write for one character that takes size bytes of the text.
	writeRune(r rune, size int) (found []detect.Finding, settled int)
}

// stream gives its parts each escape as one character, so no span divides one.
type stream struct {
	parts      []part
	escapes    unescaper
	unfinished string // the start of an escape, which the parts have not seen
	written    int
}

func (s *stream) Write(delta string) (found []detect.Finding, settled int) {
	s.written += len(delta)
	for text := s.unfinished + delta; ; {
		plain, r, size := s.escapes.cut(text)
		settled = s.written
		for _, p := range s.parts {
			more, upTo := p.Write(text[:plain])
			if found = append(found, more...); size > 0 {
				more, upTo = p.writeRune(r, size)
				found = append(found, more...)
			}
			settled = min(settled, upTo)
		}
		if text = text[plain+size:]; size == 0 {
			s.unfinished = strings.Clone(text)
			return found, settled
		}
	}
}

func (s *stream) Close() (found []detect.Finding) {
	for _, p := range s.parts {
		more, _ := p.Write(s.unfinished)
		found = append(append(found, more...), p.Close()...)
	}
	return found
}
