// Package address spells hosts and servers in one way, so that no other spelling
// escapes a policy or a pin.
package address

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Host returns the host of an authority in lower case, without port or final dot.
func Host(authority string) string {
	host, _ := split(authority)
	return host
}

// Server returns the identity of the server at an authority and a cleaned path.
// Ports 80 and 443 and the scheme are left out, since a proxy that originates TLS
// changes them, and so is case, which some servers ignore.
func Server(authority, path string) string {
	host, port := split(authority)
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port != 0 && port != 80 && port != 443 {
		host += ":" + strconv.Itoa(port)
	}
	return host + strings.ToLower(strings.TrimSuffix(path, "/"))
}

// ShortNames returns the other names by which a pod of a namespace reaches host, if
// that is the full name of a Kubernetes Service. Istio gives only the full one.
func ShortNames(host, namespace string) []string {
	short, isService := strings.CutSuffix(host, ".svc.cluster.local")
	if !isService {
		return nil
	}
	if local, ok := strings.CutSuffix(short, "."+namespace); ok {
		return []string{short + ".svc", short, local}
	}
	return []string{short + ".svc", short}
}

func split(authority string) (host string, port int) {
	if ip, err := netip.ParseAddr(authority); err == nil {
		return ip.Unmap().String(), 0
	}
	u := url.URL{Host: authority[strings.LastIndexByte(authority, '@')+1:]}
	port, _ = strconv.Atoi(u.Port()) // A missing port is 0.
	host = strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Unmap().String()
	}
	return host, port
}
