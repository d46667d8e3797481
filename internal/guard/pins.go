package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/catalog"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// pinIndex holds pins under each address of their servers.
type pinIndex map[string][]*loadedPin

type loadedPin struct {
	*pin.Pin
	ref bundle.Ref
	// closed says that it stands in for one that did not load.
	closed bool
	drift  map[driftKey]detect.Severity
}

// driftKey's namespace is empty for drift that affects all.
type driftKey struct {
	kind            pin.Kind
	name, namespace string
}

func (s *snapshot) addPin(p *loadedPin) {
	index := s.ownPins
	switch namespace := p.ref.Namespace; {
	case isCluster(p.ref):
		index = s.clusterPins
	case s.gateway != nil:
		if s.gateway.pins[namespace] == nil {
			s.gateway.pins[namespace] = pinIndex{}
		}
		index = s.gateway.pins[namespace]
	}
	for _, server := range p.Servers() {
		index[server] = append(index[server], p)
	}
}

func indexDrift(list []bundle.Drift) map[driftKey]detect.Severity {
	index := make(map[driftKey]detect.Severity, len(list))
	for _, d := range list {
		key, severity := driftKey{pin.Kind(d.Kind), d.Name, d.Namespace}, detect.Severity(d.Severity)
		if severity.Rank() == 0 {
			severity = detect.High
		}
		index[key] = graver(index[key], severity)
	}
	return index
}

func graver(a, b detect.Severity) detect.Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}

// drifted returns the severity of a change that other filters have seen, or "".
func (p *loadedPin) drifted(kind pin.Kind, name, namespace string) detect.Severity {
	return graver(p.drift[driftKey{kind, name, ""}], p.drift[driftKey{kind, name, namespace}])
}

// recall returns a definition as it was last listed.
func (t *trial) recall(kind pin.Kind, name string, rpc *wire.RPC) catalog.Entry {
	s := &t.server
	entry := t.x.engine.catalog.Get(s.shelf(rpc), kind, name)
	if len(s.pins) == 0 {
		return entry
	}
	// It may have been listed before the namespace, or anyone, pinned its server.
	for _, shelf := range []string{s.baselineID, s.baselineID + "?" + rpc.Query} {
		if entry.Definition == nil {
			entry = t.x.engine.catalog.Get(shelf, kind, name)
		}
	}
	return entry
}

// statusOf checks a name that a message refers to, minding what other filters have seen.
func (t *trial) statusOf(kind pin.Kind, name string, definition []byte) pin.Status {
	s := &t.server
	status := s.check(kind, name, definition)
	for _, p := range s.pins {
		severity := p.drifted(kind, name, t.x.snapshot.workload.Namespace)
		if status.State != pin.Unknown && severity.Rank() > status.Severity.Rank() {
			status = pin.Status{State: pin.Changed, Severity: severity}
		}
	}
	return status
}

// reportListing hands on what a server has listed, for each of its pins.
func (x *Exchange) reportListing(m *wire.Message, pins []*loadedPin) {
	for _, p := range pins {
		if p.closed || x.engine.config.Sighted == nil {
			continue
		}
		x.reportDefinitions(p, pin.Tool, m.Tools)
		x.reportDefinitions(p, pin.Prompt, m.RPC.Prompts)
		if m.RPC.Instructions.Exists() {
			x.reportDefinitions(p, pin.Instructions, []wire.Tool{{Definition: m.RPC.Instructions}})
		}
	}
}

// reportDefinitions puts changes first, so that new names cannot crowd them out,
// and reports each name once, so that an approved twin cannot clear one.
func (x *Exchange) reportDefinitions(p *loadedPin, kind pin.Kind, listed []wire.Tool) {
	namespace := x.snapshot.workload.Namespace
	byState := map[pin.State][]wire.Tool{}
	for _, item := range listed {
		state := p.Check(kind, item.Name, item.Definition.Raw()).State
		if len(item.Name) <= pin.MaxNameBytes && (state != pin.Approved || p.drifted(kind, item.Name, namespace) != "") {
			byState[state] = append(byState[state], item)
		}
	}
	reported := map[string]bool{}
	for _, item := range slices.Concat(byState[pin.Changed], byState[pin.Approved], byState[pin.Unknown]) {
		if !reported[item.Name] {
			reported[item.Name] = true
			x.engine.config.Sighted(p.ref, namespace, bundle.Sighting{Kind: string(kind), Name: item.Name, Definition: item.Definition.Raw()})
		}
	}
}
