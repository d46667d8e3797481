package guard_test

import (
	"encoding/json"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// refOf takes "namespace/name", or the name of a cluster-scoped object.
func refOf(kind, name string) bundle.Ref {
	if namespace, name, found := strings.Cut(name, "/"); found {
		return bundle.Ref{Kind: kind, Namespace: namespace, Name: name}
	}
	return bundle.Ref{Kind: "Cluster" + kind, Name: name}
}

// deliveredPolicy takes a spec in YAML, which need not be valid.
func deliveredPolicy(t *testing.T, name, spec string, routes ...string) bundle.Policy {
	p := bundle.Policy{Ref: refOf(v1alpha1.ShieldPolicyKind, name), Routes: routes}
	var tree any
	if err := yaml.Unmarshal([]byte(spec), &tree); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(tree)
	if err == nil {
		err = json.Unmarshal(data, &p.Spec)
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// deliveredPin pins tools at the first of urls, which are separated by spaces.
func deliveredPin(t *testing.T, name, urls string, tools ...string) bundle.Pin {
	all := strings.Fields(urls)
	p := bundle.Pin{Ref: refOf(v1alpha1.MCPServerPinKind, name), Spec: v1alpha1.MCPServerPinSpec{URL: all[0], Aliases: all[1:]}}
	for _, definition := range tools {
		digest, err := pin.Digest(pin.Tool, []byte(definition), nil)
		if err != nil {
			t.Fatal(err)
		}
		p.Spec.Tools = append(p.Spec.Tools, v1alpha1.PinnedDefinition{
			Name: gt.Gather(t, definition, "name"), Digests: []string{digest}, Definition: &runtime.RawExtension{Raw: []byte(definition)},
		})
	}
	return p
}

// deliver loads s with the policies and pins added, as it comes off the wire. It
// returns what was loaded, and checks the names that were rejected.
func deliver(t *testing.T, g *gt.Guard, s bundle.Snapshot, rejected string, objects ...any) *bundle.Snapshot {
	t.Helper()
	for _, object := range objects {
		switch object := object.(type) {
		case bundle.Policy:
			s.Policies = append(s.Policies, object)
		case bundle.Pin:
			s.Pins = append(s.Pins, object)
		}
	}
	encoded, err := bundle.Encode(&s)
	if err != nil {
		t.Fatal(err)
	}
	received, err := bundle.Decode(encoded)
	if err != nil {
		t.Fatal(err)
	}
	rejections, err := g.LoadSnapshot(received)
	var names []string
	for _, r := range rejections {
		names = append(names, r.Name)
	}
	if err != nil || strings.Join(names, " ") != rejected {
		t.Fatalf("rejected %v (%v), want %q", rejections, err, rejected)
	}
	return received
}

func onRoute(route string, e gt.Exchange) gt.Exchange {
	e.Transport.Route = "httproute/" + route + "/rule/0/match/0/*"
	return e
}

func atHost(host string, e gt.Exchange) gt.Exchange {
	e.Transport.Destination = host
	return e
}

// blockIf returns a spec whose Rego blocks on a condition.
func blockIf(condition string) string {
	return "rego: |\n  package shield\n  block contains {\"reason\": \"no\"} if { " + condition + " }\n"
}
