package delivery

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// markInterval is the least time between two notices of one policy.
const markInterval = 100 * time.Millisecond

// Coverage says how far one generation of a policy is in force.
type Coverage struct {
	Revision string
	// Refused says why the policy may not run, if it may not.
	Refused string
	// Filters counts the live pods that should have it. Of those, Current have loaded it,
	// Rejected could not, and Silent are not polling. The others have an older snapshot.
	Filters, Current, Rejected, Silent int32
	// Starting counts the pending pods that have not reported. They are not among Filters.
	Starting int32
	// Unguarded counts the selected pods that have no filter, and Unproxied those whose
	// filter has no proxy to call it.
	Unguarded, Unproxied int32
	// Routes counts the HTTPRoutes that it covers. They are unknown without a shared filter.
	// For a cluster policy, those that no ShieldPolicy attaches count as Unattached instead.
	Routes, Unattached int32
	// ClosedPins counts the pins of its namespace that are past the budget.
	ClosedPins int32
	// Unsure is how much longer a silent filter may merely be unknown to a new leader.
	Unsure time.Duration
}

// Watch calls changed for every policy, and then for each whose coverage may have
// changed, until ctx ends. There can be one watcher.
func (f *Fleet) Watch(ctx context.Context, changed func(bundle.Ref)) {
	select {
	case <-f.catalog.synced:
	case <-ctx.Done():
		return
	}
	marked := f.catalog.watchMarks()
	for {
		for ref := range marked.take() {
			changed(ref)
		}
		select {
		case <-marked.filled:
			sleep(ctx, markInterval)
		case <-ctx.Done():
			return
		}
	}
}

// Coverage returns that of a policy of either kind. It reports false if that generation
// is not the one being delivered; [Fleet.Watch] tells when to ask again. With istio,
// a sidecar counts only beside Istio's proxy.
func (f *Fleet) Coverage(policy metav1.Object, istio bool) (Coverage, bool) {
	select {
	case <-f.catalog.synced:
	default:
		return Coverage{}, false
	}
	entry, coverage := f.count(policy, istio)
	if entry == nil {
		return Coverage{}, false
	}
	coverage.Revision, coverage.Refused = entry.revision, f.catalog.checker.refusal(entry)
	return coverage, true
}

func (f *Fleet) count(policy metav1.Object, istio bool) (*policyEntry, Coverage) {
	c := f.catalog
	c.mu.RLock()
	defer c.mu.RUnlock()
	e := c.policy(policy.GetNamespace(), policy.GetName())
	if e == nil || e.version != versionOf(policy) {
		return nil, Coverage{}
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	routes := c.routesOf(e)
	coverage := Coverage{Unsure: f.expiry, ClosedPins: c.space(e.ref.Namespace).closedPins()}
	if !e.isCluster() {
		coverage.Routes = int32(len(routes))
	}
	if !f.opened.IsZero() {
		coverage.Unsure = max(0, f.expiry-time.Since(f.opened))
	}
	for _, s := range c.reach(e.ref.Namespace) {
		// A baseline is not expected to guard the control plane.
		exempt := e.isCluster() && c.cfg.IsExempt(s.namespace.Name)
		if e.isCluster() && len(s.routes) > 0 && e.scope.HasNamespace(s.namespace) {
			attached := s.attachedRoutes()
			coverage.Routes += attached
			if !exempt {
				coverage.Unattached += int32(len(s.routes)) - attached
			}
		}
		for _, pod := range s.pods {
			switch {
			case !e.scope.HasPod(s.namespace, pod) || !selection.IsLive(pod) || c.isShared(pod):
			case selection.IsGuarded(pod) && (!istio || selection.HasProxy(pod)):
				f.tally(&coverage, pod, e.stamp)
			case exempt:
			case selection.IsGuarded(pod):
				coverage.Unproxied++
			default:
				coverage.Unguarded++
			}
		}
	}
	if home := c.spaces[c.cfg.Namespace]; home != nil && coverage.Routes > 0 {
		want := stampOf(e.ref, e.revision, routes)
		for _, pod := range home.pods {
			if c.isShared(pod) && selection.IsLive(pod) {
				f.tally(&coverage, pod, want)
			}
		}
	}
	return c.budgetedPolicy(e), coverage
}

// attachedRoutes counts the routes that a ShieldPolicy brings to the shared filter.
func (s *space) attachedRoutes() int32 {
	var attached int32
	for _, route := range s.routes {
		for name := range s.attached {
			if e := s.policies[name]; e != nil && e.coversRoute(route) {
				attached++
				break
			}
		}
	}
	return attached
}

func (f *Fleet) tally(coverage *Coverage, pod *corev1.Pod, want stamp) {
	r, known := f.reports[idOf(pod)]
	if !known && pod.Status.Phase == corev1.PodPending {
		coverage.Starting++ // It sends nothing before its filter has a snapshot.
		return
	}
	coverage.Filters++
	if !known {
		coverage.Silent++
	} else if _, loaded := slices.BinarySearch(r.Loaded, want); loaded {
		coverage.Current++
	} else if slices.Contains(r.Rejected, want) {
		coverage.Rejected++
	}
}
