package selection

import (
	"fmt"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// Undeclared says which endpoint a policy names and may not use. It is empty if there
// is none. namespace is empty for a cluster policy.
func Undeclared(cfg *config.Config, namespace string, spec *v1alpha1.ShieldPolicySpec) (refusal string) {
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
