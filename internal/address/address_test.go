package address_test

import (
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/address"
)

func TestSpellingsAgree(t *testing.T) {
	for _, c := range []struct {
		host, server string
		authorities  []string
	}{
		{"api.test", "api.test/mcp", []string{"api.test", "API.Test.", "api.test:443", "api.test.:80", "api.test:0443", "api.test:", "a:b@api.test"}},
		{"api.test", "api.test:8080/mcp", []string{"api.test:8080", "other.test@api.test:08080"}},
		{"10.0.0.1", "10.0.0.1/mcp", []string{"10.0.0.1:80", "[::ffff:10.0.0.1]:443", "::ffff:a00:1"}},
		{"fd00::a", "[fd00::a]/mcp", []string{"fd00::a", "[FD00:0::A]", "[fd00::000a]:443"}},
		{"::1", "[::1]:9/mcp", []string{"[::1]:9"}},
	} {
		for _, authority := range c.authorities {
			if host, server := address.Host(authority), address.Server(authority, "/MCP/"); host != c.host || server != c.server {
				t.Errorf("%s: %s and %s, want %s and %s", authority, host, server, c.host, c.server)
			}
		}
	}
}
