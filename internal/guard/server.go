package guard

import (
	"github.com/shieldmesh/shieldmesh/internal/address"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const kindUnpinnedServer = "unpinned_server"

// server is the MCP server of a message.
type server struct {
	// id is the same under each of its aliases.
	id   string
	pins []*pin.Pin
	// firstUse stands in for pins, for the policies that ask for it.
	firstUse *pin.FirstUse
}

// server identifies the server at path by the route, never by what it says of itself.
func (x *Exchange) server(path string) server {
	s := server{id: address.Server(x.transport.Destination, path)}
	if s.pins = x.snapshot.pins[s.id]; len(s.pins) > 0 {
		s.id = s.pins[0].Servers()[0]
		return s
	}
	for i := range x.seats {
		if x.seats[i].spec.MCP.TrustOnFirstUse {
			s.firstUse = x.engine.firstUse
		}
	}
	return s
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
	t.flag(part, f, "", func(c *policyCase) bool { return t.server.firstUse == nil || c.spec.MCP.TrustOnFirstUse })
}

// requirePin reports a server without a pin to the policies that require one.
func (t *trial) requirePin() {
	if len(t.server.pins) == 0 {
		f := detect.Finding{Type: detect.Pin, Kind: kindUnpinnedServer, Severity: detect.High, Score: 1}
		t.flag(&wire.Part{Locked: true}, f, "", func(c *policyCase) bool { return c.spec.MCP.RequirePins })
	}
}
