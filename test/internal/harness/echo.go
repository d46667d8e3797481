package harness

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

// WithEcho starts a second duplex ext_proc, and returns the edit that puts it at a
// place among Envoy's HTTP filters.
func WithEcho(tb testing.TB, place int) func(stack.Bootstrap) {
	tb.Helper()
	binary, err := stack.Build(tb.Context(), "./internal/dev/echofilter")
	if err != nil {
		tb.Fatal(err)
	}
	processor := Start(tb, "", http.NotFoundHandler(), stack.Options{FilterBinary: binary, UnixSocket: true}).Processor
	return func(b stack.Bootstrap) {
		cluster := maps.Clone(b.Cluster("shieldmesh"))
		address := stack.Object{"pipe": stack.Object{"path": strings.TrimPrefix(processor, "unix://")}}
		cluster["name"], cluster["load_assignment"] = "echo", stack.Object{
			"cluster_name": "echo",
			"endpoints":    []stack.Object{{"lb_endpoints": []stack.Object{{"endpoint": stack.Object{"address": address}}}}},
		}
		resources := b.Get("static_resources")
		resources["clusters"] = append(resources.List("clusters"), cluster)

		config := maps.Clone(b.ExtProc())
		config["grpc_service"] = stack.Object{"envoy_grpc": stack.Object{"cluster_name": "echo"}}
		manager := b.ConnectionManager()
		manager["http_filters"] = slices.Insert(manager.List("http_filters"), place, stack.Object{"name": "echo", "typed_config": config})
	}
}
