package mesh

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// deniedHost is a service with no endpoints, so connections routed to it are closed.
const deniedHost = "denied.shieldmesh.invalid"

// Egress returns Istio's objects that let the pods of a namespace call providers by
// plain HTTP, which the filter can read. The proxy originates TLS and checks the
// certificate. It closes the pods' own TLS connections to those hosts.
func Egress(namespace string, hosts []string) ([]*unstructured.Unstructured, error) {
	if len(hosts) == 0 {
		return nil, nil
	}
	const httpPort, tlsPort = int64(80), int64(443)
	var objects []*unstructured.Unstructured
	add := func(kind, host string, spec fields) {
		spec["exportTo"] = list{"."}
		objects = append(objects, newObject(schema.GroupVersionKind{Group: istioGroup, Version: "v1", Kind: kind}, namespace, nameFor(host), spec))
	}
	tls := func() fields { return fields{"number": tlsPort, "name": "tls", "protocol": "TLS"} }
	add("ServiceEntry", deniedHost, fields{"hosts": list{deniedHost}, "ports": list{tls()}, "resolution": "STATIC"})

	var done []string
	for _, given := range hosts {
		host := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(given), "."))
		if _, err := netip.ParseAddr(host); err == nil || len(validation.IsDNS1123Subdomain(host)) > 0 {
			return nil, fmt.Errorf("%q is not a host name such as api.openai.com, with no scheme, port or wildcard", given)
		}
		if slices.Contains(done, host) {
			continue
		}
		done = append(done, host)
		add("ServiceEntry", host, fields{
			"hosts": list{host}, "location": "MESH_EXTERNAL", "resolution": "DNS",
			"ports": list{fields{"number": httpPort, "name": "http", "protocol": "HTTP", "targetPort": tlsPort}, tls()},
		})
		add("DestinationRule", host, fields{"host": host, "trafficPolicy": fields{"portLevelSettings": list{fields{
			"port": fields{"number": httpPort},
			"tls":  fields{"mode": "SIMPLE", "sni": host, "subjectAltNames": list{host}, "caCertificates": "/etc/ssl/certs/ca-certificates.crt"},
		}}}})
		add("VirtualService", host, fields{"hosts": list{host}, "tls": list{fields{
			"match": list{fields{"port": tlsPort, "sniHosts": list{host}}},
			"route": list{fields{"destination": fields{"host": deniedHost, "port": fields{"number": tlsPort}}}},
		}}})
	}
	return objects, nil
}
