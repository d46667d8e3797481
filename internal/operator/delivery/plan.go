package delivery

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// plan lists what goes into a filter's snapshot. It is cheap to make, as nothing is
// validated or encoded yet.
type plan struct {
	workload policy.Workload
	shared   bool
	// namespaces, sorted, are those that the filter serves.
	namespaces []string
	policies   []plannedPolicy
	pins       []*pinEntry
	rootKey    []byte
}

type plannedPolicy struct {
	*policyEntry
	routes []string
}

// planKey is equal for plans that give the same snapshot, as a Deployment's pods' do.
type planKey [sha256.Size]byte

// plan returns nil if the pod is gone.
func (c *catalog) plan(id podID, rootKey []byte) *plan {
	c.mu.RLock()
	defer c.mu.RUnlock()
	home, pod := c.find(id)
	if pod == nil {
		return nil
	}
	p := &plan{shared: c.isShared(pod), rootKey: rootKey}
	sources := []*space{c.cluster}
	if p.shared {
		for name, s := range c.spaces {
			if len(s.routes) > 0 {
				sources, p.namespaces = append(sources, s), append(p.namespaces, name)
			}
		}
		for _, s := range sources {
			for _, e := range s.policies {
				if routes := c.routesOf(e); len(routes) > 0 {
					p.policies = append(p.policies, plannedPolicy{c.budgetedPolicy(e), routes})
				}
			}
		}
	} else {
		sources, p.namespaces = append(sources, home), []string{pod.Namespace}
		p.workload = policy.Workload{Namespace: pod.Namespace, Name: serviceAccountOf(pod), Labels: pod.Labels}
		for _, e := range c.selecting(home, pod) {
			p.policies = append(p.policies, plannedPolicy{policyEntry: c.budgetedPolicy(e)})
		}
	}
	for _, s := range sources {
		for _, e := range s.pins {
			p.pins = append(p.pins, s.budgetedPin(e))
		}
	}
	slices.Sort(p.namespaces)
	slices.SortFunc(p.policies, func(a, b plannedPolicy) int { return compareRefs(a.ref, b.ref) })
	slices.SortFunc(p.pins, func(a, b *pinEntry) int { return compareRefs(a.ref, b.ref) })
	return p
}

func compareRefs(a, b bundle.Ref) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// policy returns nil for an unknown one. It needs the lock.
func (c *catalog) policy(namespace, name string) *policyEntry {
	if s := c.space(namespace); s != nil {
		return s.policies[name]
	}
	return nil
}

// routesOf returns the routes that a policy covers, sorted. A cluster policy is delivered
// for routes that are not attached too, so that it is there when they are. It needs the lock.
func (c *catalog) routesOf(e *policyEntry) []string {
	if !e.mayCoverRoutes() {
		return nil
	}
	var routes []string
	for _, s := range c.reach(e.ref.Namespace) {
		if len(s.routes) == 0 || !e.scope.HasNamespace(s.namespace) {
			continue
		}
		for name, route := range s.routes {
			if e.coversRoute(route) {
				routes = append(routes, s.namespace.Name+"/"+name)
			}
		}
	}
	slices.Sort(routes)
	return routes
}

func (p *plan) key() planKey {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %t %q %x\n", p.workload, p.shared, p.namespaces, p.rootKey)
	for _, planned := range p.policies {
		fmt.Fprintln(hash, planned.uid, planned.generation, planned.refusal != "", planned.routes)
	}
	for _, e := range p.pins {
		fmt.Fprintf(hash, "%s %d %t %q\n", e.uid, e.generation, e.closed, e.driftFor(p.namespaces...))
	}
	return planKey(hash.Sum(nil))
}

func (p *plan) snapshot(checker *checker) (*bundle.Snapshot, error) {
	snapshot := &bundle.Snapshot{Workload: p.workload, Shared: p.shared, CanaryKeys: map[string][]byte{}}
	for _, planned := range p.policies {
		snapshot.Policies = append(snapshot.Policies, bundle.Policy{
			Ref: planned.ref, Spec: *planned.spec, Routes: planned.routes, Refused: checker.refusal(planned.policyEntry),
		})
	}
	for _, e := range p.pins {
		snapshot.Pins = append(snapshot.Pins, bundle.Pin{Ref: e.ref, Spec: e.spec, Drift: e.driftFor(p.namespaces...)})
	}
	for _, namespace := range p.namespaces {
		key, err := canaryKey(p.rootKey, namespace)
		if err != nil {
			return nil, err
		}
		snapshot.CanaryKeys[namespace] = key
	}
	return snapshot, nil
}

func (p plannedPolicy) deliveredStamp() stamp {
	if p.routes == nil {
		return p.stamp
	}
	return stampOf(p.ref, p.revision, p.routes)
}
