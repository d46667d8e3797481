package scan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/cachekey"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Scanner runs one policy's detectors. It is safe for concurrent use. The zero
// Scanner has none.
type Scanner struct {
	library  *Library
	settings [16]byte
	// request stands for what the bound units were told.
	request cachekey.Key
	// The findings of fixed units are cached. Unbound units depend on the
	// request, and become bound ones in [Scanner.For].
	fixed, unbound, bound []unit
}

// unit is a detector with its place.
type unit struct {
	name     string
	surfaces []surface.Surface
	detector detect.Detector
	// bind returns the detector for a request, or nil if it needs none.
	bind func(*Request) (detect.Detector, error)
	// joins says that it also reads the joined values of JSON.
	joins bool
}

func (u *unit) reads(on surface.Surface) bool { return slices.Contains(u.surfaces, on) }

// Request is what some detectors need to know about an exchange.
type Request struct {
	// Prompts are the system prompts, before hardening.
	Prompts []string
	// Canary is the generated token that was planted, if any.
	Canary string
}

func (r *Request) key() (key cachekey.Key) {
	key.SetStrings(append([]string{r.Canary}, r.Prompts...)...)
	return key
}

// For returns the scanner for the exchange that r describes.
func (s *Scanner) For(r *Request) (*Scanner, error) {
	bound := *s
	bound.bound, bound.request = nil, r.key()
	for _, u := range s.unbound {
		var err error
		if u.detector, err = u.bind(r); err != nil {
			return s, fmt.Errorf("preparing the %s detector: %w", u.name, err)
		}
		if u.detector != nil {
			bound.bound = append(bound.bound, u)
		}
	}
	return &bound, nil
}

// ChecksDefinitions reports whether the policy looks for injections in tool definitions.
func (s *Scanner) ChecksDefinitions() bool {
	return slices.ContainsFunc(s.fixed, func(u unit) bool { return u.name == injectionField && u.reads(surface.ToolDescription) })
}

// Text is a text that is decoded only if its findings are not known yet.
type Text interface {
	// Key, with form, determines the text.
	Key() (key cachekey.Key, form byte)
	String() string
	// Joined returns another reading of the text, if it has one, and a map from
	// its offsets to those of String.
	Joined() (joined string, locate func(int) int)
	// Obscured reports whether the text has escapes that String could not decode.
	Obscured() bool
}

// Scan returns the findings in text, in the order of [detect.Compare]. The caller
// must not change them. If a detector fails, the others' findings are still returned.
func (s *Scanner) Scan(text Text, on surface.Surface) ([]detect.Finding, error) {
	found, err := s.scanCached(text, on)
	more, moreErr := run(s.bound, text, on)
	if len(more) > 0 {
		found = append(more, found...)
		slices.SortFunc(found, detect.Compare)
	}
	return found, errors.Join(err, moreErr)
}

func (s *Scanner) scanCached(text Text, on surface.Surface) ([]detect.Finding, error) {
	if !slices.ContainsFunc(s.fixed, func(u unit) bool { return u.reads(on) }) {
		return nil, nil
	}
	if slices.Contains(replySurfaces, on) {
		return s.scanFixed(text, on) // A reply comes back on another surface, if at all.
	}
	sum, form := text.Key()
	key := findingsKey{sum, s.settings, on, form}
	if found, ok := s.library.findings.GetIfPresent(key); ok {
		s.library.hits.Add(1)
		return found, nil
	}
	s.library.misses.Add(1)
	found, err := s.scanFixed(text, on)
	if err == nil {
		s.library.findings.Set(key, found)
	}
	return found, err
}

func (s *Scanner) scanFixed(text Text, on surface.Surface) ([]detect.Finding, error) {
	found, err := run(s.fixed, text, on)
	if !text.Obscured() {
		return found, err
	}
	// Blocking a history would end the conversation, so only a call counts as malformed.
	gap := detect.Finding{Type: detect.Uninspected, Kind: "unparsed_json", Severity: detect.Medium, Score: 1}
	if on == surface.ToolCall {
		gap.Kind, gap.Severity = "malformed", detect.High
	}
	found = append(found, gap)
	slices.SortFunc(found, detect.Compare)
	return found, err
}

func run(units []unit, text Text, on surface.Surface) (found []detect.Finding, err error) {
	for i := range units {
		if u := &units[i]; u.reads(on) {
			more, unitErr := u.scan(text, on)
			found, err = append(found, more...), errors.Join(err, unitErr)
		}
	}
	slices.SortFunc(found, detect.Compare)
	return found, err
}

func (u *unit) scan(text Text, on surface.Surface) (found []detect.Finding, err error) {
	defer u.contain(&err)
	found = u.detector.Scan(text.String(), on)
	if !u.joins {
		return found, nil
	}
	joined, locate := text.Joined()
	if joined == "" {
		return found, nil
	}
	more := u.detector.Scan(joined, on)
	for i, f := range more {
		more[i].Start, more[i].End = locate(f.Start), locate(max(f.End-1, f.Start))+1
	}
	return append(found, novel(more, found)...), nil
}

// contain turns a detector's panic into an error. The panic's value is left out,
// as it could hold inspected text.
func (u *unit) contain(err *error) {
	if recover() != nil {
		*err = errors.Join(*err, fmt.Errorf("the %s detector panicked", u.name))
	}
}

// novel returns the candidates that overlap no known finding as severe as they are.
func novel(candidates, known []detect.Finding) []detect.Finding {
	slices.SortFunc(known, detect.Compare)
	slices.SortFunc(candidates, func(a, b detect.Finding) int { return a.End - b.End })
	reach := map[detect.Severity]int{}
	return slices.DeleteFunc(candidates, func(c detect.Finding) bool {
		for ; len(known) > 0 && known[0].Start < c.End; known = known[1:] {
			reach[known[0].Severity] = max(reach[known[0].Severity], known[0].End)
		}
		for severity, end := range reach {
			if severity.Rank() >= c.Severity.Rank() && end > c.Start {
				return true
			}
		}
		return false
	})
}
