package selection

import (
	"fmt"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// Refusal says why the administrator's settings rule a policy out. It is empty if they
// do not. namespace is empty for a cluster policy.
func Refusal(cfg *config.Config, namespace string, spec *v1alpha1.ShieldPolicySpec) string {
	switch {
	case namespace == "":
	case namespace == cfg.IstioRootNamespace:
		return fmt.Sprintf("a ShieldPolicy in Istio's root namespace, %s, would affect the whole mesh: use a ClusterShieldPolicy", namespace)
	case len(spec.TargetRefs) > 0 && spec.Rego != "" && !cfg.AllowTenantRego:
		return "spec.rego would run on the shared filter, and the administrator has not allowed tenants' Rego there: use spec.rules"
	}
	return undeclared(cfg, namespace, spec)
}

// undeclared names the first endpoint that a policy may not use, if there is one.
func undeclared(cfg *config.Config, namespace string, spec *v1alpha1.ShieldPolicySpec) (refusal string) {
	check := func(path, name string, kinds ...endpoint.Kind) {
		if _, err := endpoint.Find(cfg.Endpoints, name, namespace, kinds...); err != nil && name != "" && refusal == "" {
			refusal = fmt.Sprintf("spec.%s: %v", path, err)
		}
	}
	for i, tuning := range spec.Detectors.InjectionTuning {
		if judges, path := tuning.Judges, fmt.Sprintf("detectors.injectionTuning[%d].judges", i); judges != nil {
			for _, name := range judges.Escalate {
				check(path+".escalate", name)
			}
			check(path+".secondary", judges.Secondary)
		}
	}
	for i, tool := range spec.Tools {
		if tool.Quarantine != nil {
			check(fmt.Sprintf("tools[%d].quarantine.endpoint", i), tool.Quarantine.Endpoint, endpoint.KindChat)
		}
	}
	if spec.Plan != nil {
		check("plan.endpoint", spec.Plan.Endpoint, endpoint.KindChat)
	}
	return refusal
}
