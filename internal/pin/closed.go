package pin

import (
	"net/url"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/address"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// Closed stands in for a spec that does not compile. It approves nothing, for each
// server that the spec can be taken to name and that except, if any, does not cover.
func Closed(spec *v1alpha1.MCPServerPinSpec, except *Pin) *Pin {
	p := &Pin{approvals: map[Kind]map[string]approval{Tool: nil, Prompt: nil, Instructions: nil}}
	seen := map[string]bool{}
	for _, rawURL := range slices.Concat([]string{spec.URL}, spec.Aliases) {
		if rawURL = strings.TrimSpace(rawURL); !strings.Contains(rawURL, "://") {
			rawURL = "//" + rawURL
		}
		u, err := url.Parse(rawURL)
		if err != nil || u.Hostname() == "" {
			continue
		}
		server := address.Server(u.Host, wire.CleanPath(u.EscapedPath()))
		if !seen[server] && (except == nil || !slices.Contains(except.servers, server)) {
			seen[server], p.servers = true, append(p.servers, server)
		}
	}
	return p
}
