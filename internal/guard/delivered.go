package guard

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// errNotLoaded is all that a client is told. The cause is for the policy's owner.
var errNotLoaded = errors.New("a policy could not be loaded")

// versions remembers the policies and pins of the last delivered snapshot.
type versions struct {
	policies map[bundle.Ref]policyVersions
	pins     map[bundle.Ref]pinVersions
}

type policyVersions struct {
	// good is the last that loaded, or nil.
	good *loadedPolicy
	// tried is the revision that was compiled last, and err its fault.
	tried string
	err   error
}

type pinVersions struct {
	good     *v1alpha1.MCPServerPinSpec
	compiled *pin.Pin
}

// LoadSnapshot puts what the operator delivered in force for new exchanges, and
// compiles only what has changed. Where an object does not load, its last good
// version stays, and is also noted in s. Failing that, a policy fails the exchanges
// that it selects, and a pin approves nothing. After an error, the engine is unchanged.
func (e *Engine) LoadSnapshot(s *bundle.Snapshot) ([]bundle.Rejection, error) {
	e.loading.Lock()
	defer e.loading.Unlock()
	next, err := e.newSnapshot(s.Workload)
	if err != nil {
		return nil, err
	}
	if s.Shared {
		next.gateway = &gateway{routes: map[string]*selection{}, pins: map[string]pinIndex{}, canaryKeys: s.CanaryKeys}
	} else if key := s.CanaryKeys[s.Workload.Namespace]; len(key) > 0 {
		next.canaryKey = key
	}
	known := versions{policies: map[bundle.Ref]policyVersions{}, pins: map[bundle.Ref]pinVersions{}}
	var rejections []bundle.Rejection
	for i := range s.Policies {
		source := &s.Policies[i]
		v, err := e.revisePolicy(source)
		known.policies[source.Ref] = v
		p := v.good
		if err != nil {
			rejections = append(rejections, bundle.Rejection{Ref: source.Ref, Err: err, Kept: p != nil})
			if p != nil {
				source.LastGood = p.spec
			} else {
				p = brokenPolicy(source, next.fallback)
			}
		}
		next.place(p, source)
	}
	for i := range s.Pins {
		source := &s.Pins[i]
		v, err := e.revisePin(source)
		known.pins[source.Ref] = v
		if v.good != nil {
			next.addPin(&loadedPin{Pin: v.compiled, ref: source.Ref, drift: indexDrift(source.Drift)})
		}
		if err != nil {
			rejections = append(rejections, bundle.Rejection{Ref: source.Ref, Err: err, Kept: v.good != nil})
			source.LastGood = v.good
			next.addPin(&loadedPin{Pin: pin.Closed(&source.Spec, v.compiled), ref: source.Ref, closed: true})
		}
	}
	e.versions = known
	e.snapshot.Store(next)
	return rejections, nil
}

// revisePolicy returns the policy's versions, and why the newest is not the good one.
func (e *Engine) revisePolicy(source *bundle.Policy) (policyVersions, error) {
	v, revision := e.versions.policies[source.Ref], manifest.Revision(&source.Spec)
	if v.good == nil && source.LastGood != nil {
		v.good, _ = e.compilePolicy(source.Ref, source.LastGood) // If that fails too, there is none.
	}
	isGood := v.good != nil && v.good.revision == revision
	switch {
	case source.Unreadable && source.Refused == "":
		return v, errors.New("it has a field that this version of the filter does not know")
	case source.Refused != "":
		if isGood { // The operator has withdrawn its leave for this very version.
			v = policyVersions{}
		}
		return v, fmt.Errorf("the operator refused it: %s", source.Refused)
	case isGood:
		return v, nil
	case v.tried != revision || v.err == nil:
		var p *loadedPolicy
		if p, v.err = e.compilePolicy(source.Ref, &source.Spec); v.err == nil {
			v.good = p
		}
		v.tried = revision
	}
	return v, v.err
}

func (e *Engine) compilePolicy(ref bundle.Ref, spec *v1alpha1.ShieldPolicySpec) (p *loadedPolicy, err error) {
	err = errPanic
	survives(func() {
		source, faults := manifest.CompilePolicy(spec)
		if len(faults) > 0 {
			err = faults[0]
			return
		}
		p, err = e.loadPolicy(ref, &source)
	})
	return p, err
}

// brokenPolicy stands in for one that never loaded. It inspects as the default
// policy does, which its presence would otherwise switch off.
func brokenPolicy(source *bundle.Policy, fallback *loadedPolicy) *loadedPolicy {
	p := *fallback
	p.name, p.cluster, p.revision, p.broken = nameOf(source.Ref), isCluster(source.Ref), manifest.Revision(&source.Spec), errNotLoaded
	p.spec = &v1alpha1.ShieldPolicySpec{Hosts: source.Spec.Hosts}
	if len(manifest.CheckPolicy(p.spec)) > 0 {
		p.spec.Hosts = nil // There is no telling which were meant.
	}
	p.spec.Mode, p.spec.FailurePolicy, p.spec.Streaming = source.Spec.Mode, source.Spec.FailurePolicy, source.Spec.Streaming
	if hasQuarantine(&source.Spec) {
		p.spec.FailurePolicy = v1alpha1.FailurePolicyFail // Raw results would go on.
	}
	return &p
}

// revisePin is like revisePolicy.
func (e *Engine) revisePin(source *bundle.Pin) (pinVersions, error) {
	v := e.versions.pins[source.Ref]
	if reflect.DeepEqual(v.good, &source.Spec) {
		return v, nil
	}
	spec := source.Spec
	compiled, err := pin.Compile(&spec)
	if err == nil {
		return pinVersions{&spec, compiled}, nil
	}
	if v.good == nil && source.LastGood != nil {
		if compiled, err := pin.Compile(source.LastGood); err == nil {
			v = pinVersions{source.LastGood, compiled}
		}
	}
	return v, err
}

// place adds a policy: on a shared filter, to those of its routes that it may cover.
func (s *snapshot) place(p *loadedPolicy, source *bundle.Policy) {
	if s.gateway == nil {
		s.add(p)
		return
	}
	for _, route := range slices.Compact(slices.Sorted(slices.Values(source.Routes))) {
		if !p.cluster && !strings.HasPrefix(route, source.Namespace+"/") {
			continue
		}
		if s.gateway.routes[route] == nil {
			s.gateway.routes[route] = new(selection)
		}
		s.gateway.routes[route].add(p)
	}
}
