package pins

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
)

var errAddress = errors.New("the address is not allowed")

var (
	// publicIPv6 leaves out loopback, link-local, unique local, multicast and NAT64.
	publicIPv6 = netip.MustParsePrefix("2000::/3")
	special    = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // this host
		netip.MustParsePrefix("10.0.0.0/8"),       // private
		netip.MustParsePrefix("100.64.0.0/10"),    // shared
		netip.MustParsePrefix("127.0.0.0/8"),      // loopback
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's platform services
		netip.MustParsePrefix("169.254.0.0/16"),   // link-local
		netip.MustParsePrefix("172.16.0.0/12"),    // private
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),     // documentation
		netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
		netip.MustParsePrefix("192.168.0.0/16"),   // private
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarks
		netip.MustParsePrefix("198.51.100.0/24"),  // documentation
		netip.MustParsePrefix("203.0.113.0/24"),   // documentation
		netip.MustParsePrefix("224.0.0.0/3"),      // multicast, reserved and broadcast
		netip.MustParsePrefix("2001::/23"),        // protocol assignments, with Teredo
		netip.MustParsePrefix("2001:db8::/32"),    // documentation
		netip.MustParsePrefix("2002::/16"),        // 6to4
		netip.MustParsePrefix("3fff::/20"),        // documentation
	}
)

// reach is where the administrator lets polls go.
type reach struct {
	hosts    []string
	networks []netip.Prefix
}

// hasHost matches "host", for any port, and "host:port".
func (r reach) hasHost(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil || u.Hostname() == "" {
		return false
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return slices.ContainsFunc(r.hosts, func(allowed string) bool {
		return strings.EqualFold(allowed, u.Hostname()) || strings.EqualFold(allowed, net.JoinHostPort(u.Hostname(), port))
	})
}

func (r reach) hasAddress(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	holds := func(network netip.Prefix) bool { return network.Contains(address) }
	return slices.ContainsFunc(r.networks, holds) ||
		(address.Is4() || holds(publicIPv6)) && !slices.ContainsFunc(special, holds)
}

// dialer checks each address just before it connects, so a name cannot resolve to
// one address for the check and another for the connection.
func (r reach) dialer() *net.Dialer {
	return &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !r.hasAddress(to.Addr()) {
			return errAddress
		}
		return nil
	}}
}
