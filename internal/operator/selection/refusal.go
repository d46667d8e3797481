package selection

import (
	"fmt"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

// Refusal says why a namespaced policy would borrow the operator's privileges. It is
// empty if the policy may run.
func Refusal(cfg *config.Config, p *v1alpha1.ShieldPolicy) string {
	switch {
	case p.Namespace == cfg.IstioRootNamespace:
		return fmt.Sprintf("a ShieldPolicy in Istio's root namespace, %s, would affect the whole mesh: use a ClusterShieldPolicy", p.Namespace)
	case len(p.Spec.TargetRefs) > 0 && p.Spec.Rego != "" && !cfg.AllowTenantRego:
		return "spec.rego would run on the shared filter, and the administrator has not allowed tenants' Rego there: use spec.rules"
	}
	return Undeclared(cfg, p.Namespace, &p.Spec)
}
