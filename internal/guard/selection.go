package guard

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/shieldmesh/shieldmesh/internal/address"
)

// selection is the policies of a workload or a route.
type selection struct {
	policies []*loadedPolicy
	// byHost indexes policies by each of their hosts: "a.example", ".example" for
	// a wildcard, or "" for all.
	byHost map[string][]int
	// watchesRoutes says that some policy has a rule for unknown routes.
	watchesRoutes bool
}

func (e *Engine) inNamespace(namespace string) bool {
	own := e.config.Workload.Namespace
	return namespace == "" || own == "" || namespace == own
}

// selects reports whether an object of this namespace and selector covers the workload.
func (e *Engine) selects(namespace string, selector *metav1.LabelSelector) (bool, error) {
	workload := &e.config.Workload
	if !e.inNamespace(namespace) {
		return false, nil
	}
	if selector == nil || len(workload.Labels) == 0 {
		return true, nil
	}
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && matcher.Matches(labels.Set(workload.Labels)), err
}

// maySelectNamespace applies what it can of a selector: of a namespace's labels,
// only the one with its name is known.
func (e *Engine) maySelectNamespace(selector *metav1.LabelSelector) bool {
	const nameLabel = "kubernetes.io/metadata.name"
	name := e.config.Workload.Namespace
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || name == "" {
		return true
	}
	requirements, _ := matcher.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return r.Key() == nameLabel && !r.Matches(labels.Set{nameLabel: name})
	})
}

func (s *selection) add(p *loadedPolicy) {
	if s.byHost == nil {
		s.byHost = map[string][]int{}
	}
	hosts := p.spec.Hosts
	if len(hosts) == 0 {
		hosts = []string{""}
	}
	for _, host := range hosts {
		key := address.Host(strings.TrimPrefix(host, "*"))
		s.byHost[key] = append(s.byHost[key], len(s.policies))
	}
	s.policies, s.watchesRoutes = append(s.policies, p), s.watchesRoutes || watchesRoutes(p.spec)
}

// forHost returns the policies that select host: the cluster's and then the rest, each
// in the order in which they were loaded.
func (s *snapshot) forHost(host string) []*loadedPolicy {
	found := slices.Clone(s.byHost[""])
	for _, name := range append([]string{host}, address.ShortNames(host, s.workload.Namespace)...) {
		found = append(found, s.byHost[name]...)
		for i := range len(name) {
			if name[i] == '.' {
				found = append(found, s.byHost[name[i:]]...)
			}
		}
	}
	slices.Sort(found)
	var cluster, own []*loadedPolicy
	for _, i := range slices.Compact(found) {
		if p := s.policies[i]; p.cluster {
			cluster = append(cluster, p)
		} else {
			own = append(own, p)
		}
	}
	if cluster == nil {
		return own
	}
	return append(cluster, own...)
}
