package stack

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
)

const upstreamCluster = "upstream"

// setUpstream points the routes at opts.Upstream, and removes the clusters to
// which none leads any more.
func (b Bootstrap) setUpstream(opts Options) error {
	if opts.Upstream == "" && opts.RealProviders {
		b.VirtualHost()["routes"] = slices.DeleteFunc(b.Routes(), leadsTo(upstreamCluster))
	} else if err := b.routeToUpstream(opts); err != nil {
		return err
	}
	b.keepClusters(func(cluster Object) bool {
		return cluster["name"] == filterName || slices.ContainsFunc(b.Routes(), leadsTo(cluster["name"]))
	})
	return b.trustSystemAuthorities()
}

func leadsTo(cluster any) func(Object) bool {
	return func(route Object) bool { return route.Get("route")["cluster"] == cluster }
}

func (b Bootstrap) routeToUpstream(opts Options) error {
	target, port, err := parseUpstream(opts.Upstream)
	if err != nil {
		return err
	}
	host := target.Hostname()
	ip := net.ParseIP(host)

	cluster := b.Cluster(upstreamCluster)
	setEndpoint(cluster, socketAddress(host, port))
	if ip == nil {
		cluster["type"], cluster["dns_lookup_family"] = "LOGICAL_DNS", "ALL"
	}
	if target.Scheme == "https" {
		cluster["transport_socket"] = tlsTo(host)
	}

	for _, route := range b.Routes() {
		if leadsTo(upstreamCluster)(route) {
			setDestination(route, cmp.Or(opts.Destination, target.Host))
		} else if opts.RealProviders {
			continue
		}
		action := route.Get("route")
		action["cluster"] = upstreamCluster
		action["host_rewrite_literal"] = target.Host
		// A local server sees the client's Host, or its check against DNS
		// rebinding would always pass.
		if host == "localhost" || ip.IsLoopback() {
			delete(action, "host_rewrite_literal")
		}
	}
	return nil
}

func parseUpstream(upstream string) (target *url.URL, port int, err error) {
	target, err = url.Parse(upstream)
	if err != nil || target.Hostname() == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return nil, 0, errors.New("the upstream must be an http or https URL, such as http://127.0.0.1:8000/v1")
	}
	if target.User != nil {
		return nil, 0, errors.New("the upstream URL holds credentials: have the client send them instead")
	}
	if target.Port() == "" {
		return target, map[string]int{"http": 80, "https": 443}[target.Scheme], nil
	}
	port, err = strconv.Atoi(target.Port())
	if err != nil || port < 1 || port > 65535 {
		return nil, 0, fmt.Errorf("the upstream's port %s is not between 1 and 65535", target.Port())
	}
	return target, port, nil
}

func setDestination(route Object, destination string) {
	overrides := routeOverrides(route)
	if destination == NoDestination {
		delete(overrides, "grpc_initial_metadata")
		return
	}
	overrides.List("grpc_initial_metadata")[0]["value"] = destination
}

// tlsTo returns a transport socket that accepts only a certificate for host,
// once trustSystemAuthorities has completed it.
func tlsTo(host string) Object {
	name := Object{"san_type": "IP_ADDRESS", "matcher": Object{"exact": host}}
	config := Object{
		"@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext",
		"common_tls_context": Object{
			"tls_params":         Object{"tls_maximum_protocol_version": "TLSv1_3"},
			"validation_context": Object{"match_typed_subject_alt_names": []Object{name}},
		},
	}
	if net.ParseIP(host) == nil {
		name["san_type"], config["sni"] = "DNS", host
	}
	return Object{"name": "envoy.transport_sockets.tls", "typed_config": config}
}

func (b Bootstrap) trustSystemAuthorities() error {
	for _, cluster := range b.Get("static_resources").List("clusters") {
		validation := cluster.Get("transport_socket", "typed_config", "common_tls_context", "validation_context")
		if validation == nil {
			continue
		}
		bundle, err := authorityBundle()
		if err != nil {
			return err
		}
		validation["trusted_ca"] = Object{"filename": bundle}
	}
	return nil
}

func authorityBundle() (string, error) {
	if path := os.Getenv("SSL_CERT_FILE"); path != "" {
		return path, nil
	}
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem",
		"/etc/ssl/cert.pem",
	} {
		if exists(path) {
			return path, nil
		}
	}
	return "", errors.New("found no bundle of certificate authorities: set SSL_CERT_FILE")
}
