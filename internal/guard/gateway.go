package guard

import (
	"crypto/hmac"
	"crypto/sha256"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// gateway is what a shared filter holds for its tenants.
type gateway struct {
	// routes are by "namespace/name", and the rest by namespace.
	routes     map[string]*selection
	pins       map[string]pinIndex
	canaryKeys map[string][]byte
}

// forRoute returns what an exchange on one of the proxy's routes may see.
func (s *snapshot) forRoute(route string) *snapshot {
	if s == nil || s.gateway == nil {
		return s
	}
	namespace, name := parseRoute(route)
	view := &snapshot{
		fallback: s.fallback, clusterPins: s.clusterPins, ownPins: s.gateway.pins[namespace],
		tenant: namespace, workload: policy.Workload{Namespace: namespace}, canaryKey: s.gateway.canaryKeys[namespace],
	}
	if covering := s.gateway.routes[namespace+"/"+name]; covering != nil {
		view.selection = *covering
	}
	if len(view.canaryKey) == 0 {
		derived := hmac.New(sha256.New, s.canaryKey)
		derived.Write([]byte(namespace))
		view.canaryKey = derived.Sum(nil)
	}
	return view
}

// parseRoute reads Envoy Gateway's "httproute/NAMESPACE/NAME/rule/...". Any other
// route is in no namespace.
func parseRoute(route string) (namespace, name string) {
	if parts := strings.SplitN(route, "/", 4); len(parts) >= 3 && parts[0] == "httproute" {
		return parts[1], parts[2]
	}
	return "", ""
}

// firstUseOf returns a tenant's own memory, so that none can fill another's.
func (e *Engine) firstUseOf(tenant string) *pin.FirstUse {
	known, ok := e.firstUse.Load(tenant)
	if !ok {
		known, _ = e.firstUse.LoadOrStore(strings.Clone(tenant), pin.NewFirstUse())
	}
	memory, _ := known.(*pin.FirstUse)
	return memory
}
