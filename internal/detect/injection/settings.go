package injection

import (
	"cmp"
	"fmt"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/classifier"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Settings adjust the scan. The zero value is the default.
type Settings struct {
	// Medium and High are the classifier's thresholds. Zero means the default, or
	// the other threshold where that is beyond it.
	Medium, High float64
	NoClassifier bool
	// Allow excuses a match that lies wholly within one of these phrases. Deny
	// reports these.
	Allow, Deny []string
	// Patterns, if set, is run on every layer. Its findings become injections.
	Patterns detect.Detector
}

// profile is compiled settings.
type profile struct {
	medium, high float64
	classifies   bool
	allow, deny  phrases
	patterns     detect.Detector
}

var defaultProfile = profile{medium: classifier.Medium, high: classifier.High, classifies: true}

// Tuned is a [Detector] with settings. It is safe for concurrent use.
type Tuned struct {
	detector *Detector
	profile  profile
}

// With returns a detector that shares the rules and the model of d.
func (d *Detector) With(s Settings) (*Tuned, error) {
	p := profile{
		medium:     cmp.Or(s.Medium, min(classifier.Medium, cmp.Or(s.High, 1))),
		high:       cmp.Or(s.High, max(classifier.High, s.Medium)),
		classifies: !s.NoClassifier,
		patterns:   s.Patterns,
	}
	var err error
	if p.allow, err = compilePhrases(s.Allow, true); err != nil {
		return nil, fmt.Errorf("allowed %w", err)
	}
	if p.deny, err = compilePhrases(s.Deny, false); err != nil {
		return nil, fmt.Errorf("denied %w", err)
	}
	return &Tuned{d, p}, nil
}

// Scan implements [detect.Detector].
func (t *Tuned) Scan(text string, on surface.Surface) []detect.Finding {
	return t.detector.scan(text, on, &t.profile)
}

// ownFindings returns what the denied phrases and the patterns find. In a folded
// layer, the phrases have been looked for already.
func (p *profile) ownFindings(text string, allowed extents, folded bool) (found []detect.Finding) {
	if !folded {
		for _, x := range p.deny.find(text) {
			if !allowed.cover(x.start, x.end) {
				found = append(found, detect.Finding{Type: detect.Injection, Kind: denyPhrase, Severity: high, Score: 1, Start: x.start, End: x.end})
			}
		}
	}
	if p.patterns == nil {
		return found
	}
	for _, f := range p.patterns.Scan(text, surface.ToolResult) {
		if f.Type = detect.Injection; !allowed.cover(f.Start, f.End) {
			found = append(found, f)
		}
	}
	return found
}
