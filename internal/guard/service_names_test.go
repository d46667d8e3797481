package guard_test

import (
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/mcp"
)

func TestShortNamesCoverAService(t *testing.T) {
	const full = "tickets.tools.svc.cluster.local"
	for _, c := range []struct {
		written, caller, destination string
		covers                       bool
	}{
		{full, "agents", full, true},
		{"tickets.tools.svc", "agents", full, true},
		{"tickets.tools", "agents", "Tickets.Tools.svc.cluster.local.", true},
		{"tickets", "tools", full, true},
		{"tickets", "agents", full, false},
		{"tickets.other", "agents", full, false},
		{"tickets.tools", "agents", full + ".example.com", false},
		{full, "agents", "tickets.tools", false},
	} {
		policy := gt.Policy("p", "hosts: ["+c.written+"]\nmcp: {requirePins: true}")
		pin := strings.Replace(pinOf(t, "", readTool), "api.test", c.written+":8080", 1)
		for kind, manifest := range map[string]string{"policy": policy, "pin": pin} {
			g := gt.NewWith(t, manifest, func(config *guard.Config) {
				config.Protocols, config.Workload.Namespace = []wire.Protocol{mcp.New()}, c.caller
			})
			if r := g.Do(sentTo(c.destination+":8080", "/mcp", callSend)); r.Forwarded == c.covers {
				t.Errorf("%s for %+v: forwarded: %t", kind, c, r.Forwarded)
			}
		}
	}
}
