package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/mesh"
)

// grouped holds the specs of policies by namespace or by route.
type grouped map[string][]*v1alpha1.ShieldPolicySpec

func (o *attachOptions) istio(policies []manifest.Policy) (documents []any, err error) {
	byNamespace := grouped{}
	for _, p := range policies {
		if len(p.Object.Spec.TargetRefs) > 0 {
			continue
		}
		namespaces, err := o.istioNamespacesOf(p)
		if err != nil {
			return nil, err
		}
		for _, namespace := range namespaces {
			byNamespace[namespace] = append(byNamespace[namespace], &p.Object.Spec)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		for _, patch := range mesh.PlanIstio(namespace, byNamespace[namespace]) {
			object, err := patch.EnvoyFilter()
			if err != nil {
				return nil, err
			}
			documents = append(documents, object)
		}
	}
	if len(documents) == 0 {
		return nil, errors.New("no policy selects workloads; for targetRefs, use `attach envoy-gateway`")
	}
	if o.egressOnly {
		if len(o.providers) == 0 {
			return nil, errors.New("--egress-only needs --provider")
		}
		documents = nil
	}
	egress, err := o.egress(slices.Collect(maps.Keys(byNamespace)))
	return append(documents, egress...), err
}

func (o *attachOptions) istioNamespacesOf(p manifest.Policy) ([]string, error) {
	if err := mesh.CheckIstio(&p.Object.Spec); err != nil {
		return nil, fmt.Errorf("%s: %w", p.Source, err)
	}
	everywhere := p.NamespaceSelector == nil || p.NamespaceSelector.Size() == 0
	if p.Object.Kind == v1alpha1.ClusterShieldPolicyKind && everywhere && !mesh.UsesWaypoint(&p.Object.Spec) {
		return []string{o.rootNamespace}, nil
	}
	namespaces, err := o.namespacesOf(p)
	if slices.Contains(namespaces, o.rootNamespace) {
		return nil, fmt.Errorf("%s: an EnvoyFilter in %s would affect the whole mesh: use a ClusterShieldPolicy with no namespaceSelector", p.Source, o.rootNamespace)
	}
	return namespaces, err
}

// egress returns the rules for the policies' namespaces and those of --namespace.
func (o *attachOptions) egress(namespaces []string) (documents []any, err error) {
	namespaces = slices.DeleteFunc(slices.Concat(namespaces, o.namespaces), func(name string) bool { return name == o.rootNamespace })
	if len(o.providers) > 0 && len(namespaces) == 0 {
		return nil, errors.New("say with --namespace whose pods call the providers")
	}
	slices.Sort(namespaces)
	for _, namespace := range slices.Compact(namespaces) {
		objects, err := mesh.Egress(namespace, o.providers)
		if err != nil {
			return nil, fmt.Errorf("--provider: %w", err)
		}
		for _, object := range objects {
			documents = append(documents, object)
		}
	}
	return documents, nil
}

func (o *attachOptions) envoyGateway(policies []manifest.Policy) (documents []any, err error) {
	// Namespaces' labels are not in the files, so every cluster policy is taken to apply.
	var baseline []*v1alpha1.ShieldPolicySpec
	routes := map[string]grouped{}
	for _, p := range policies {
		if p.Object.Kind == v1alpha1.ClusterShieldPolicyKind {
			baseline = append(baseline, &p.Object.Spec)
		}
		for i, target := range p.Object.Spec.TargetRefs {
			if target.Kind != "HTTPRoute" {
				return nil, p.ErrorAt(fmt.Sprintf("spec.targetRefs[%d]", i), errors.New("only the operator can find a Gateway's routes: name the HTTPRoutes"))
			}
			namespaces, err := o.namespacesOf(p)
			if err != nil {
				return nil, err
			}
			for _, namespace := range namespaces {
				if routes[namespace] == nil {
					routes[namespace] = grouped{}
				}
				routes[namespace][target.Name] = append(routes[namespace][target.Name], &p.Object.Spec)
			}
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(routes)) {
		documents = append(documents, o.shared.ReferenceGrant(namespace))
		for _, route := range slices.Sorted(maps.Keys(routes[namespace])) {
			documents = append(documents, o.shared.ExtensionPolicy(namespace, route, mesh.OnlyAudit(slices.Concat(routes[namespace][route], baseline))))
		}
	}
	if len(documents) == 0 {
		return nil, errors.New("no policy has targetRefs; for workloads, use `attach istio`")
	}
	return documents, nil
}
