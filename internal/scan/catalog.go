package scan

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/canary"
	"github.com/shieldmesh/shieldmesh/internal/detect/exfil"
	"github.com/shieldmesh/shieldmesh/internal/detect/pii"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

var (
	replySurfaces = []surface.Surface{surface.Output, surface.Reasoning, surface.ToolCall}
	inputSurfaces = []surface.Surface{
		surface.System, surface.User, surface.Assistant, surface.ToolResult, surface.ToolDescription, surface.ToolCall,
	}
)

// entry wires one detector to its settings.
type entry struct {
	// field is its name under spec.detectors.
	field    string
	settings v1alpha1.Detector
	// on and surfaces apply where the settings are silent.
	on       bool
	surfaces []surface.Surface
	build    func() (unit, error)
}

// catalog lists every detector.
func (l *Library) catalog(spec *v1alpha1.Detectors) []entry {
	return []entry{
		{injectionField, spec.Injection, true, inputSurfaces, func() (unit, error) { return l.injectionUnit(spec.InjectionTuning) }},
		{"secrets", spec.Secrets, true, surface.All(), func() (unit, error) { return unit{detector: l.secret}, nil }},
		{"pii", spec.PII.Detector, len(spec.PII.Kinds)+len(spec.PII.Custom) > 0, replySurfaces, func() (unit, error) { return piiUnit(&spec.PII) }},
		{"exfiltration", spec.Exfiltration.Detector, true, replySurfaces, func() (unit, error) { return fixed(exfil.New(spec.Exfiltration.AllowedDomains)) }},
		{"promptLeak", spec.PromptLeak.Detector, true, replySurfaces, func() (unit, error) { return l.leakUnit(&spec.PromptLeak), nil }},
		{"canary", spec.Canary.Detector, true, replySurfaces, func() (unit, error) { return canaryUnit(spec.Canary.Token) }},
	}
}

func withNamedPIISurfaces(spec *v1alpha1.Detectors, rules []v1alpha1.Rule) *v1alpha1.Detectors {
	var named []string
	for _, r := range rules {
		if r.Action != v1alpha1.ActionAllow && slices.Contains(r.Match.Types, string(detect.PII)) {
			named = append(named, r.Match.Surfaces...)
		}
	}
	if len(named) == 0 || len(spec.PII.Surfaces) > 0 {
		return spec
	}
	for _, on := range replySurfaces {
		named = append(named, string(on))
	}
	widened := *spec
	widened.PII.Surfaces = named
	return &widened
}

func fixed(d detect.Detector, err error) (unit, error) { return unit{detector: d}, err }

func piiUnit(spec *v1alpha1.PIIDetector) (unit, error) {
	config := pii.Config{Kinds: spec.Kinds}
	if len(spec.Kinds) == 0 && spec.Enabled != nil {
		config.Kinds = pii.DefaultKinds()
	}
	for _, c := range spec.Custom {
		config.Custom = append(config.Custom, pii.Custom{
			Kind: c.Kind, Pattern: c.Pattern, Phrases: c.Phrases, Severity: detect.Severity(c.Severity),
		})
	}
	return fixed(pii.New(config))
}

func (l *Library) leakUnit(spec *v1alpha1.PromptLeakDetector) unit {
	return unit{bind: func(r *Request) (detect.Detector, error) {
		prompts := slices.Concat(spec.Prompts, r.Prompts)
		if len(prompts) == 0 {
			return nil, nil //nolint:nilnil // There is nothing to leak.
		}
		return l.leakDetector(prompts, int(spec.MinWords)), nil
	}}
}

func canaryUnit(token string) (unit, error) {
	u := unit{bind: func(r *Request) (detect.Detector, error) {
		if r.Canary == "" {
			return nil, nil //nolint:nilnil // None was planted.
		}
		return canary.New(r.Canary)
	}}
	if token == "" {
		return u, nil
	}
	var err error
	u.detector, err = canary.New(token)
	return u, err
}
