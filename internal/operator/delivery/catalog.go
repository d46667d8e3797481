package delivery

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// catalog is what this replica knows of the cluster, by namespace. Each change wakes the
// polls that it affects, and marks the policies whose coverage it may alter. It is safe
// for concurrent use. Its objects belong to the manager's cache, and are read-only.
type catalog struct {
	cfg     *config.Config
	checker *checker
	// synced is closed once the catalog is complete.
	synced chan struct{}

	mu      sync.RWMutex
	cluster *space
	spaces  map[string]*space
	// marked is nil until somebody watches coverage.
	marked *pending[bundle.Ref]
}

// space holds the objects of one namespace, or the cluster-scoped ones, by name.
type space struct {
	// namespace has only a name while seen is false.
	namespace *corev1.Namespace
	seen      bool
	policies  map[string]*policyEntry
	pins      map[string]*pinEntry
	pods      map[string]*corev1.Pod
	routes    map[string]*unstructured.Unstructured
	// attached has the policies with targetRefs whose condition Attached is true.
	attached map[string]bool
	// excess has the policies and pins that are past the namespace's budget.
	excess map[bundle.Ref]bool
	// polls gives the pod of each waiting poll.
	polls map[chan struct{}]string
}

func newCatalog(cfg *config.Config) *catalog {
	return &catalog{cfg: cfg, checker: newChecker(), synced: make(chan struct{}), cluster: newSpace(""), spaces: map[string]*space{}}
}

func newSpace(name string) *space {
	return &space{
		namespace: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}},
		policies:  map[string]*policyEntry{}, pins: map[string]*pinEntry{}, pods: map[string]*corev1.Pod{},
		routes: map[string]*unstructured.Unstructured{}, attached: map[string]bool{}, polls: map[chan struct{}]string{},
	}
}

// edit changes a namespace's space, or the cluster's for "", under the lock.
func (c *catalog) edit(namespace string, change func(*space)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.space(namespace)
	if s == nil {
		s = newSpace(namespace)
		c.spaces[namespace] = s
	}
	change(s)
	if !s.seen && len(s.policies)+len(s.pins)+len(s.pods)+len(s.routes)+len(s.polls) == 0 {
		delete(c.spaces, namespace)
	}
}

// replace stores an object, or removes the name for nil, and returns the old one.
func replace[T any](objects map[string]*T, name string, object *T) *T {
	old := objects[name]
	if object == nil {
		delete(objects, name)
	} else {
		objects[name] = object
	}
	return old
}

func (c *catalog) setPolicy(namespace, name string, entry *policyEntry) {
	c.edit(namespace, func(s *space) {
		for _, e := range []*policyEntry{replace(s.policies, name, entry), entry} {
			if e == nil {
				continue
			}
			c.mark(e)
			for _, reached := range c.reach(namespace) {
				c.wakeSidecars(reached, func(pod *corev1.Pod) bool { return e.scope.HasPod(reached.namespace, pod) })
			}
			if e.mayCoverRoutes() {
				c.wakeShared()
			}
			if len(e.spec.TargetRefs) > 0 {
				c.markRouted(c.cluster)
			}
		}
		c.rebudget(s)
	})
}

// setAttached notes whether a policy brings its routes to the shared filter, and so
// under the cluster's policies.
func (c *catalog) setAttached(namespace, name string, attached bool) {
	c.edit(namespace, func(s *space) {
		if s.attached[name] == attached {
			return
		}
		if attached {
			s.attached[name] = true
		} else {
			delete(s.attached, name)
		}
		c.markRouted(c.cluster)
	})
}

func (c *catalog) setPin(namespace, name string, entry *pinEntry) {
	c.edit(namespace, func(s *space) {
		old := replace(s.pins, name, entry)
		c.rebudget(s)
		sameSpec := old != nil && entry != nil && old.version == entry.version
		if sameSpec && slices.Equal(old.drift, entry.drift) {
			return
		}
		for _, reached := range c.reach(namespace) {
			if !sameSpec || !slices.Equal(old.driftFor(reached.namespace.Name), entry.driftFor(reached.namespace.Name)) {
				c.wakeSidecars(reached, func(*corev1.Pod) bool { return true })
			}
		}
		c.wakeShared()
	})
}

func (c *catalog) setPod(namespace, name string, pod *corev1.Pod) {
	c.edit(namespace, func(s *space) {
		old := replace(s.pods, name, pod)
		if old != nil && pod != nil && old.UID == pod.UID && maps.Equal(old.Labels, pod.Labels) &&
			selection.IsLive(old) == selection.IsLive(pod) && old.Status.Phase == pod.Status.Phase {
			return
		}
		for poll, polling := range s.polls {
			if polling == name {
				signal(poll)
			}
		}
		c.markSelecting(s, old)
		c.markSelecting(s, pod)
	})
}

func (c *catalog) setRoute(namespace, name string, route *unstructured.Unstructured) {
	c.edit(namespace, func(s *space) {
		if old := replace(s.routes, name, route); old != nil && route != nil && versionOf(old) == versionOf(route) {
			return
		}
		c.wakeShared()
		c.markRouted(s)
		c.markRouted(c.cluster)
	})
}

func (c *catalog) setNamespace(name string, namespace *corev1.Namespace) {
	c.edit(name, func(s *space) {
		if namespace == nil {
			s.seen = false
			return
		}
		old := s.namespace
		s.namespace, s.seen = namespace, true
		for _, e := range c.cluster.policies {
			if e.scope.HasNamespace(old) != e.scope.HasNamespace(namespace) {
				c.mark(e)
				c.wakeSidecars(s, func(*corev1.Pod) bool { return true })
				c.wakeShared()
			}
		}
	})
}

// subscribe returns a channel that receives when a pod's snapshot may have changed.
func (c *catalog) subscribe(id podID) (changed <-chan struct{}, cancel func()) {
	poll := make(chan struct{}, 1)
	c.edit(id.Namespace, func(s *space) { s.polls[poll] = id.Name })
	return poll, func() { c.edit(id.Namespace, func(s *space) { delete(s.polls, poll) }) }
}

// pod returns nil unless the pod is known, and its namespace too: without that one's
// labels, a cluster policy could be missed.
func (c *catalog) pod(id podID) *corev1.Pod {
	c.mu.RLock()
	defer c.mu.RUnlock()
	_, pod := c.find(id)
	return pod
}

// markPod marks the policies that select a pod.
func (c *catalog) markPod(id podID) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	c.markSelecting(c.find(id))
}

// watchMarks marks every policy, and returns where marks go from now on.
func (c *catalog) watchMarks() *pending[bundle.Ref] {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.marked = newPending[bundle.Ref]()
	for _, s := range append(c.reach(""), c.cluster) {
		for _, e := range s.policies {
			c.mark(e)
		}
	}
	return c.marked
}

func (c *catalog) isShared(pod *corev1.Pod) bool {
	return c.cfg.SharedFilter != "" && pod.Namespace == c.cfg.Namespace && pod.Spec.ServiceAccountName == c.cfg.SharedFilter
}

// The methods below need the lock.

func (c *catalog) space(namespace string) *space {
	if namespace == "" {
		return c.cluster
	}
	return c.spaces[namespace]
}

func (c *catalog) find(id podID) (*space, *corev1.Pod) {
	if s := c.spaces[id.Namespace]; s != nil && s.seen {
		if pod := s.pods[id.Name]; pod != nil && pod.UID == id.UID {
			return s, pod
		}
	}
	return nil, nil
}

// reach returns the spaces that an object of this namespace, which must have one, can affect.
func (c *catalog) reach(namespace string) []*space {
	if namespace == "" {
		return slices.Collect(maps.Values(c.spaces))
	}
	return []*space{c.spaces[namespace]}
}

func (c *catalog) wakeSidecars(s *space, affected func(*corev1.Pod) bool) {
	s.wake(func(pod *corev1.Pod) bool { return !c.isShared(pod) && affected(pod) })
}

func (c *catalog) wakeShared() {
	if home := c.spaces[c.cfg.Namespace]; home != nil {
		home.wake(c.isShared)
	}
}

func (s *space) wake(affected func(*corev1.Pod) bool) {
	for poll, name := range s.polls {
		if pod := s.pods[name]; pod != nil && affected(pod) {
			signal(poll)
		}
	}
}

func (c *catalog) mark(e *policyEntry) {
	if c.marked != nil {
		c.marked.add(e.ref)
	}
}

func (c *catalog) markRouted(s *space) {
	for _, e := range s.policies {
		if e.mayCoverRoutes() {
			c.mark(e)
		}
	}
}

func (c *catalog) markSelecting(s *space, pod *corev1.Pod) {
	switch {
	case pod == nil || c.marked == nil:
	case c.isShared(pod):
		for _, other := range append(c.reach(""), c.cluster) {
			c.markRouted(other)
		}
	default:
		for _, e := range c.selecting(s, pod) {
			c.mark(e)
		}
	}
}

func (c *catalog) selecting(s *space, pod *corev1.Pod) []*policyEntry {
	var entries []*policyEntry
	for _, source := range []*space{c.cluster, s} {
		for _, e := range source.policies {
			if e.scope.HasPod(s.namespace, pod) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}
