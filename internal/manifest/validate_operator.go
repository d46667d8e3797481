package manifest

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

// These check the fields that only the operator acts on.

const (
	gatewayGroup    = "gateway.networking.k8s.io"
	maxTargetRefs   = 64
	maxPorts        = 64
	minPollInterval = 10 * time.Second
)

func (v *validator) attachment(spec *v1alpha1.ShieldPolicySpec) {
	if len(spec.TargetRefs) > 0 && spec.Selector != nil {
		v.fail("spec.targetRefs", "cannot be set with selector: a policy picks routes or workloads")
	}
	if len(spec.TargetRefs) > 0 && len(spec.Istio.Contexts)+len(spec.Istio.Ports) > 0 {
		v.fail("spec.istio", "applies to workloads, so it cannot be set with targetRefs")
	}
	each(v, "spec.targetRefs", spec.TargetRefs, maxTargetRefs, func(path string, ref v1alpha1.TargetRef) {
		emptyOrOneOf(v, path+".group", ref.Group, gatewayGroup)
		oneOf(v, path+".kind", ref.Kind, "HTTPRoute", "Gateway")
		v.failAll(path+".name", validation.IsDNS1123Subdomain(ref.Name))
	})
	contexts := []v1alpha1.IstioContext{v1alpha1.IstioOutbound, v1alpha1.IstioInbound, v1alpha1.IstioGateway, v1alpha1.IstioWaypoint}
	each(v, "spec.istio.contexts", spec.Istio.Contexts, len(contexts), func(path string, context v1alpha1.IstioContext) {
		oneOf(v, path, context, contexts...)
	})
	each(v, "spec.istio.ports", spec.Istio.Ports, maxPorts, func(path string, port int32) {
		between(v, path, &port, 1, math.MaxUint16)
	})
}

func (v *validator) clusterPolicy(spec *v1alpha1.ClusterShieldPolicySpec) {
	if len(spec.TargetRefs) > 0 {
		v.fail("spec.targetRefs", "cannot be set on a ClusterShieldPolicy, which covers every guarded route of its namespaces")
	}
	v.selector("spec.namespaceSelector", spec.NamespaceSelector)
}

func (v *validator) poll(poll *v1alpha1.Poll) {
	if poll == nil {
		return
	}
	if poll.Interval != nil && poll.Interval.Duration < minPollInterval {
		v.fail("spec.poll.interval", "must be at least %v", minPollInterval)
	}
	if poll.HeadersSecret != "" {
		v.failAll("spec.poll.headersSecret", validation.IsDNS1123Subdomain(poll.HeadersSecret))
	}
}

func (v *validator) clusterPin(spec *v1alpha1.MCPServerPinSpec) {
	if spec.Poll != nil && spec.Poll.HeadersSecret != "" {
		v.fail("spec.poll.headersSecret", "cannot be set on a ClusterMCPServerPin, which has no namespace to take a Secret from")
	}
}
