package mesh

import (
	"fmt"
	"net/netip"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

// SidecarAddress is where the sidecar listens for Envoy.
const SidecarAddress = "127.0.0.1:15901"

// idleStreamVersions matches the releases of Istio that are built on Envoy 1.38 and 1.39.
const idleStreamVersions = `^1\.3[01]\..*`

// Istio patches a waypoint as it does a sidecar's inbound side.
var patchContexts = map[v1alpha1.IstioContext]string{
	v1alpha1.IstioOutbound: "SIDECAR_OUTBOUND",
	v1alpha1.IstioInbound:  "SIDECAR_INBOUND",
	v1alpha1.IstioGateway:  "GATEWAY",
	v1alpha1.IstioWaypoint: "SIDECAR_INBOUND",
}

// priority has Istio apply enforcing patches last, so that they replace auditing ones.
func (t Target) priority() int64 {
	if t.audit {
		return 10
	}
	return 20
}

func (t Target) name() string {
	id := digest(t.Namespace, t.selector, t.Waypoint)
	if t.audit {
		id += "-audit"
	}
	return nameFor(id)
}

// Key is the same for two patches if their EnvoyFilters are.
func (p Patch) Key() string { return fmt.Sprintf("%#v %v", p.Target, p.places) }

// EnvoyFilter builds the object. It removes the filter from a chain before it inserts it,
// so a proxy that several objects select has it once. Its cluster has the object's name,
// so that no two objects add the same one.
func (p Patch) EnvoyFilter() (*unstructured.Unstructured, error) {
	var e encoder
	name := p.name()
	patches := list{fields{
		"applyTo": "CLUSTER",
		"patch":   fields{"operation": "ADD", "value": e.cluster(name, netip.MustParseAddrPort(SidecarAddress))},
	}}
	for _, at := range p.places {
		if patchContexts[at.context] == "" {
			return nil, fmt.Errorf("unknown Istio context %q", at.context)
		}
		patches = append(patches,
			filterPatch(at.match(filterName), fields{"operation": "REMOVE"}),
			filterPatch(at.match("envoy.filters.http.router"), fields{"operation": "INSERT_BEFORE", "value": e.httpFilter(processor(name, p.audit))}))
		if !p.audit {
			affected := at.match(filterName)
			affected["proxy"] = fields{"proxyVersion": idleStreamVersions}
			patches = append(patches, filterPatch(affected, fields{"operation": "REPLACE", "value": e.idleStreamFilter(name)}))
		}
	}
	spec := fields{"priority": p.priority(), "configPatches": patches}
	if p.Waypoint != "" {
		spec["targetRefs"] = list{fields{"group": gatewayGroup, "kind": "Gateway", "name": p.Waypoint}}
		return newObject(EnvoyFilterKind, p.Namespace, name, spec), e.err
	}
	set, err := labels.ConvertSelectorToLabelsMap(p.selector)
	if err != nil {
		return nil, err
	}
	selector := fields{v1alpha1.InjectedLabel: "true"}
	for key, value := range set {
		selector[key] = value
	}
	spec["workloadSelector"] = fields{"labels": selector}
	return newObject(EnvoyFilterKind, p.Namespace, name, spec), e.err
}

func (at place) match(httpFilter string) fields {
	listener := fields{"filterChain": fields{"filter": fields{
		"name": "envoy.filters.network.http_connection_manager", "subFilter": fields{"name": httpFilter},
	}}}
	if at.port != 0 {
		listener["portNumber"] = int64(at.port)
	}
	return fields{"context": patchContexts[at.context], "listener": listener}
}

func filterPatch(match, patch fields) fields {
	return fields{"applyTo": "HTTP_FILTER", "match": match, "patch": patch}
}
