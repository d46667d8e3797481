// Package judge asks larger models whether a text is a prompt injection. It cuts
// texts into windows, chooses those worth a call, and remembers the verdicts.
package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	defaultMinScore   = 0.15
	defaultMaxWindows = 16
	defaultLifetime   = time.Hour
)

// untrusted are the surfaces that judges read unless an entry names its own.
var untrusted = []surface.Surface{surface.User, surface.ToolResult, surface.ToolDescription}

// Panel is one policy's judges for one surface.
type Panel struct {
	Escalate []*endpoint.Endpoint
	// Secondary may be nil.
	Secondary *endpoint.Endpoint
	Parallel  bool

	minScore   float64
	maxWindows int
	lifetime   time.Duration
	// ownKinds are those that the policy itself defines, which no model overrules.
	ownKinds []string
}

// Panels holds a policy's panels. A surface with no judge has none.
type Panels map[surface.Surface]*Panel

// NameError is a policy's use of an endpoint that it cannot have.
type NameError struct {
	// Field is the path of the name under spec.detectors.
	Field string
	Err   error
}

func (e *NameError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *NameError) Unwrap() error { return e.Err }

// Compile returns the panels of a valid policy, or nil if it has none. find returns
// the endpoint of a name. The error is a [*NameError].
func Compile(spec *v1alpha1.Detectors, find func(name string) (*endpoint.Endpoint, error)) (Panels, error) {
	var panels Panels
	taken := map[surface.Surface]bool{}
	for i := range spec.InjectionTuning {
		entry := &spec.InjectionTuning[i]
		if entry.Judges == nil {
			continue
		}
		panel, err := newPanel(entry.Judges, find)
		if err != nil {
			err.Field = fmt.Sprintf("injectionTuning[%d].judges.%s", i, err.Field)
			return nil, err
		}
		for _, on := range surface.All() {
			covered := slices.Contains(entry.Surfaces, string(on)) || len(entry.Surfaces) == 0 && slices.Contains(untrusted, on)
			if !covered || taken[on] {
				continue
			}
			if taken[on] = true; reads(&spec.Injection, on) && (len(panel.Escalate) > 0 || panel.Secondary != nil) {
				if panels == nil {
					panels = Panels{}
				}
				panels[on] = panel.tunedFor(spec.InjectionTuning, on)
			}
		}
	}
	return panels, nil
}

func newPanel(spec *v1alpha1.Judges, find func(string) (*endpoint.Endpoint, error)) (Panel, *NameError) {
	p := Panel{
		Parallel: spec.Parallel, minScore: defaultMinScore, lifetime: defaultLifetime,
		maxWindows: cmp.Or(int(spec.MaxWindows), defaultMaxWindows), ownKinds: []string{"deny_phrase"},
	}
	if spec.MinScore != nil {
		p.minScore = *spec.MinScore
	}
	if spec.CacheSeconds != nil {
		p.lifetime = time.Duration(*spec.CacheSeconds) * time.Second
	}
	for i, name := range spec.Escalate {
		e, err := find(name)
		if err != nil {
			return p, &NameError{fmt.Sprintf("escalate[%d]", i), err}
		}
		if !slices.Contains(p.Escalate, e) {
			p.Escalate = append(p.Escalate, e)
		}
	}
	if spec.Secondary != "" {
		var err error
		if p.Secondary, err = find(spec.Secondary); err != nil {
			return p, &NameError{"secondary", err}
		}
	}
	return p, nil
}

func reads(d *v1alpha1.Detector, on surface.Surface) bool {
	return (d.Enabled == nil || *d.Enabled) && (len(d.Surfaces) == 0 || slices.Contains(d.Surfaces, string(on)))
}

// tunedFor returns a copy with what the other settings of a surface mean for it.
func (p Panel) tunedFor(entries []v1alpha1.InjectionTuning, on surface.Surface) *Panel {
	var classifier *bool
	for i := range entries {
		if entry := &entries[i]; len(entry.Surfaces) == 0 || slices.Contains(entry.Surfaces, string(on)) {
			classifier = cmp.Or(classifier, entry.Classifier)
			for _, pattern := range entry.Patterns {
				p.ownKinds = append(slices.Clip(p.ownKinds), pattern.Kind)
			}
		}
	}
	// With no score to go by, everything is sent.
	if classifier != nil && !*classifier || !slices.Contains(untrusted, on) {
		p.minScore = 0
	}
	return &p
}
