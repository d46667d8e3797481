package stack

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	referenceConfig = "config/envoy/envoy.yaml"
	// filterName names both the HTTP filter and its cluster there.
	filterName = "shieldmesh"
)

// Object is a JSON object in Envoy's configuration. Changes to it, and to the
// objects that its methods return, change the configuration.
type Object map[string]any

// Get follows keys through nested objects. It returns nil if one is missing.
func (o Object) Get(keys ...string) Object {
	for _, key := range keys {
		o = asObject(o[key])
	}
	return o
}

// List returns the objects in the array under key. To add or remove one, assign
// the new slice to o[key].
func (o Object) List(key string) []Object {
	if objects, ok := o[key].([]Object); ok {
		return objects
	}
	items, _ := o[key].([]any)
	objects := make([]Object, len(items))
	for i, item := range items {
		objects[i] = asObject(item)
	}
	return objects
}

func asObject(value any) Object {
	if object, ok := value.(Object); ok {
		return object
	}
	object, _ := value.(map[string]any)
	return object
}

// Bootstrap is Envoy's whole configuration.
type Bootstrap struct{ Object }

// Listener returns the only listener.
func (b Bootstrap) Listener() Object {
	return b.Get("static_resources").List("listeners")[0]
}

// ConnectionManager returns the listener's HttpConnectionManager.
func (b Bootstrap) ConnectionManager() Object {
	return b.Listener().List("filter_chains")[0].List("filters")[0].Get("typed_config")
}

// ExtProc returns the filter's ExternalProcessor, or nil in mode [EnvoyAlone].
func (b Bootstrap) ExtProc() Object {
	return find(b.ConnectionManager().List("http_filters"), filterName).Get("typed_config")
}

// VirtualHost returns the only virtual host.
func (b Bootstrap) VirtualHost() Object {
	return b.ConnectionManager().Get("route_config").List("virtual_hosts")[0]
}

// Routes returns the routes, in the order in which Envoy tries them.
func (b Bootstrap) Routes() []Object { return b.VirtualHost().List("routes") }

// Cluster returns a cluster, such as "shieldmesh" or "upstream", or nil.
func (b Bootstrap) Cluster(name string) Object {
	return find(b.Get("static_resources").List("clusters"), name)
}

func (b Bootstrap) keepClusters(keep func(Object) bool) {
	resources := b.Get("static_resources")
	resources["clusters"] = slices.DeleteFunc(resources.List("clusters"), func(c Object) bool { return !keep(c) })
}

func named(name string) func(Object) bool {
	return func(o Object) bool { return o["name"] == name }
}

func find(objects []Object, name string) Object {
	if i := slices.IndexFunc(objects, named(name)); i >= 0 {
		return objects[i]
	}
	return nil
}

func routeOverrides(route Object) Object {
	return route.Get("typed_per_filter_config", filterName, "overrides")
}

func socketAddress(host string, port int) Object {
	return Object{"socket_address": Object{"address": host, "port_value": port}}
}

func setEndpoint(cluster, address Object) {
	cluster.Get("load_assignment").List("endpoints")[0].List("lb_endpoints")[0].Get("endpoint")["address"] = address
}

// newBootstrap adapts the reference configuration to opts and to the
// processor's address.
func newBootstrap(root string, opts Options, processor string) (Bootstrap, error) {
	var b Bootstrap
	text, err := os.ReadFile(filepath.Join(root, referenceConfig))
	if err != nil {
		return b, err
	}
	if err := yaml.Unmarshal(text, &b.Object); err != nil {
		return b, fmt.Errorf("read %s: %w", referenceConfig, err)
	}
	b.Object["admin"] = Object{"address": socketAddress(loopback, 0)}
	b.Listener()["address"] = socketAddress(loopback, opts.Port)
	if err := b.setUpstream(opts); err != nil {
		return b, err
	}
	if opts.Mode != EnvoyAlone {
		if err := b.setProcessor(processor); err != nil {
			return b, err
		}
	}
	if err := b.setMode(opts.Mode); err != nil {
		return b, err
	}
	if opts.Edit != nil {
		opts.Edit(b)
	}
	return b, nil
}

func (b Bootstrap) setProcessor(address string) error {
	if path, ok := strings.CutPrefix(address, "unix://"); ok {
		setEndpoint(b.Cluster(filterName), Object{"pipe": Object{"path": path}})
		return nil
	}
	tcp, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("processor address %q: %w", address, err)
	}
	setEndpoint(b.Cluster(filterName), socketAddress(tcp.Addr().String(), int(tcp.Port())))
	return nil
}
