package scan

import (
	"errors"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/pii"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// privateUnits name the detectors whose findings must not be shown.
var privateUnits = []string{"secrets", "pii", "promptLeak", "canary"}

// PrivacyScanner returns a scanner for secrets and every built-in kind of personal
// data, on the system surface.
func (l *Library) PrivacyScanner() *Scanner {
	off := v1alpha1.Detector{Enabled: new(false)}
	var spec v1alpha1.Detectors
	spec.Injection, spec.Exfiltration.Detector, spec.PromptLeak.Detector, spec.Canary.Detector = off, off, off, off
	spec.PII.Kinds, spec.PII.Surfaces = pii.Kinds(), []string{string(surface.System)}
	s, err := l.Scanner(&spec)
	if err != nil {
		panic(err) // The settings are fixed.
	}
	s.library = &Library{findings: l.findings} // Its hits and misses say nothing of traffic.
	return s
}

// Identity is the same for two scanners only if they find the same. It is a key for
// this process's caches, and must not leave it.
func (s *Scanner) Identity() string { return string(s.settings[:]) + string(s.request[:]) }

// ScanPrivate returns what must not be shown of text, whatever surfaces the
// scanner's detectors are set to read.
func (s *Scanner) ScanPrivate(text Text) (found []detect.Finding, err error) {
	for _, u := range slices.Concat(s.fixed, s.bound) {
		if slices.Contains(privateUnits, u.name) {
			more, unitErr := u.scan(text, surface.Output)
			found, err = append(found, more...), errors.Join(err, unitErr)
		}
	}
	return found, err
}
