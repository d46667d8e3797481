package guard

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/address"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const kindUnpinnedServer = "unpinned_server"

// server is the MCP server of a message.
type server struct {
	// name is the same under each of its aliases. id keys what is remembered of it.
	name, id string
	// baselineName and baselineID are what those would be without the namespace's pins.
	baselineName, baselineID string
	// pins has the cluster's first.
	pins []*loadedPin
	// firstUse stands in for pins, for the policies that ask for it.
	firstUse *pin.FirstUse
}

// server identifies the server at path by the route, never by what it says of itself.
func (x *Exchange) server(path string) server {
	at := address.Server(x.transport.Destination, path)
	cluster, own := x.snapshot.clusterPins[at], x.snapshot.ownPins[at]
	for _, name := range address.ShortNames(x.host, x.snapshot.workload.Namespace) {
		short := name + strings.TrimPrefix(at, x.host)
		cluster, own = withPins(cluster, x.snapshot.clusterPins[short]), withPins(own, x.snapshot.ownPins[short])
	}
	s := server{baselineName: at, pins: slices.Concat(cluster, own)}
	if len(cluster) > 0 {
		s.baselineName = cluster[0].Servers()[0]
	}
	s.baselineID = x.snapshot.tenant + " " + s.baselineName
	s.name, s.id = s.baselineName, s.baselineID
	if len(own) > 0 {
		s.name = s.pins[0].Servers()[0]
		// No namespace has this form, so aliases never lead to the baseline's entries.
		s.id = x.snapshot.tenant + "/own " + s.name
	}
	if len(s.pins) > 0 {
		return s
	}
	for i := range x.seats {
		if x.seats[i].spec.MCP.TrustOnFirstUse {
			s.firstUse = x.engine.firstUseOf(x.snapshot.tenant)
		}
	}
	return s
}

// withPins adds those that are new. It changes neither slice, as snapshots are shared.
func withPins(pins, more []*loadedPin) []*loadedPin {
	pins = slices.Clip(pins)
	for _, p := range more {
		if !slices.Contains(pins, p) {
			pins = append(pins, p)
		}
	}
	return pins
}

// isPinnedFor reports whether the server has a pin that satisfies a policy.
func (s *server) isPinnedFor(c *policyCase) bool {
	return slices.ContainsFunc(s.pins, func(p *loadedPin) bool { return !p.closed && (!c.cluster || isCluster(p.ref)) })
}

// shelf is the server's key in the catalog. Without a pin, the query may be all
// that tells two servers apart.
func (s *server) shelf(rpc *wire.RPC) string {
	if len(s.pins) > 0 || s.firstUse != nil {
		return s.id
	}
	return s.id + "?" + rpc.Query
}

// check returns the least favourable status that a pin gives a definition.
func (s *server) check(kind pin.Kind, name string, definition []byte) pin.Status {
	if s.firstUse != nil {
		return s.firstUse.Check(s.id, kind, name, definition)
	}
	worst := pin.Status{State: pin.None}
	for _, p := range s.pins {
		if status := p.Check(kind, name, definition); worst.State == pin.None || status.Severity.Rank() > worst.Severity.Rank() {
			worst = status
		}
	}
	return worst
}

// approved returns the definition that a pin stores, or nil.
func (s *server) approved(name string) []byte {
	for _, p := range s.pins {
		if definition := p.Definition(pin.Tool, name); definition != nil {
			return definition
		}
	}
	return nil
}

// flagDrift reports a definition that the server's pin does not approve.
func (t *trial) flagDrift(part *wire.Part, status pin.Status) {
	if status.State != pin.Changed && status.State != pin.Unknown {
		return
	}
	f := detect.Finding{Type: detect.Pin, Kind: string(status.State), Severity: status.Severity, Score: 1}
	if t.server.firstUse == nil {
		t.flagForAll(part, f)
	} else {
		t.flag(part, f, "", func(c *policyCase) bool { return c.spec.MCP.TrustOnFirstUse })
	}
}

// requirePin reports a server without a pin to the policies that require one.
func (t *trial) requirePin() {
	unmet := func(c *policyCase) bool { return c.spec.MCP.RequirePins && !t.server.isPinnedFor(c) }
	for i := range t.cases {
		if unmet(&t.cases[i]) {
			f := detect.Finding{Type: detect.Pin, Kind: kindUnpinnedServer, Severity: detect.High, Score: 1}
			t.flag(&wire.Part{Locked: true}, f, "", unmet)
			return
		}
	}
}
