package scan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/injection"
	"github.com/shieldmesh/shieldmesh/internal/detect/pii"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// injectionField is the name of the injection detector's unit.
const injectionField = "injection"

// bySurface is a detector for each surface.
type bySurface map[surface.Surface]detect.Detector

func (d bySurface) Scan(text string, on surface.Surface) []detect.Finding {
	return d[on].Scan(text, on)
}

func (l *Library) injectionUnit(entries []v1alpha1.InjectionTuning) (unit, error) {
	if len(entries) == 0 {
		return unit{detector: l.injection, joins: true}, nil
	}
	if err := checkPhrases(entries); err != nil {
		return unit{}, err
	}
	// Surfaces that the same entries cover share a detector.
	detectors, built := bySurface{}, map[string]detect.Detector{}
	for _, on := range surface.All() {
		var covering []int
		for i := range entries {
			if names := entries[i].Surfaces; len(names) == 0 || slices.Contains(names, string(on)) {
				covering = append(covering, i)
			}
		}
		key := fmt.Sprint(covering)
		if built[key] == nil {
			d, err := l.tuned(entries, covering)
			if err != nil {
				return unit{}, &SettingsError{"injectionTuning", fmt.Errorf("on the surface %s: %w", on, err)}
			}
			built[key] = d
		}
		detectors[on] = built[key]
	}
	return unit{detector: detectors, joins: true}, nil
}

func checkPhrases(entries []v1alpha1.InjectionTuning) error {
	for i := range entries {
		for _, list := range []struct {
			field   string
			phrases []string
		}{{"allowPhrases", entries[i].AllowPhrases}, {"denyPhrases", entries[i].DenyPhrases}} {
			for j, phrase := range list.phrases {
				if err := injection.CheckPhrase(phrase); err != nil {
					return &SettingsError{fmt.Sprintf("injectionTuning[%d].%s[%d]", i, list.field, j), err}
				}
			}
		}
	}
	return nil
}

// tuned combines the entries with these indices.
func (l *Library) tuned(entries []v1alpha1.InjectionTuning, indices []int) (*injection.Tuned, error) {
	var s injection.Settings
	var thresholds v1alpha1.InjectionThresholds
	var classifier *bool
	var patterns pii.Config // Its search for patterns is linear, which that of package regexp is not.
	for _, i := range indices {
		e := &entries[i]
		thresholds, classifier = cmp.Or(thresholds, e.Thresholds), cmp.Or(classifier, e.Classifier)
		s.Allow, s.Deny = append(s.Allow, e.AllowPhrases...), append(s.Deny, e.DenyPhrases...)
		for _, p := range e.Patterns {
			severity := cmp.Or(detect.Severity(p.Severity), detect.High)
			patterns.Custom = append(patterns.Custom, pii.Custom{Kind: p.Kind, Pattern: p.Pattern, Severity: severity})
		}
	}
	s.Medium, s.High = *cmp.Or(thresholds.Medium, new(0.0)), *cmp.Or(thresholds.High, new(0.0))
	s.NoClassifier = classifier != nil && !*classifier
	if len(patterns.Custom) > 0 {
		d, err := pii.New(patterns)
		if err != nil {
			return nil, err
		}
		s.Patterns = d
	}
	return l.injection.With(s)
}
