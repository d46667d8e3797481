package delivery

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

// namespaceBudget bounds the JSON of a namespace's specs, so that one tenant's cannot
// fill a snapshot that also carries the baseline, or other tenants' policies.
const namespaceBudget = 4 << 20

// maxStubAddress bounds a host or URL in what stands in for an object past the budget.
const maxStubAddress = 512

// digestOfNothing is well formed, and that of no known text.
var digestOfNothing = "v1:sha256:" + strings.Repeat("0", 64)

// cost is what an object takes of the budget. Older objects take theirs first.
type cost struct {
	bytes   int
	created time.Time
}

func costOf(object metav1.Object, spec any) cost {
	encoded, _ := json.Marshal(spec) // It was decoded from JSON.
	return cost{len(encoded), object.GetCreationTimestamp().Time}
}

// rebudget follows a change to a space's policies or pins. It needs the lock.
func (c *catalog) rebudget(s *space) {
	if s == c.cluster {
		return
	}
	excess := s.overBudget()
	if maps.Equal(excess, s.excess) {
		return
	}
	s.excess = excess
	c.wakeSidecars(s, func(*corev1.Pod) bool { return true })
	c.wakeShared()
	for _, e := range s.policies {
		c.mark(e)
	}
}

func (s *space) overBudget() map[bundle.Ref]bool {
	type item struct {
		ref *bundle.Ref
		cost
	}
	items, total := make([]item, 0, len(s.policies)+len(s.pins)), 0
	for _, e := range s.policies {
		items, total = append(items, item{&e.ref, e.cost}), total+e.cost.bytes
	}
	for _, e := range s.pins {
		items, total = append(items, item{&e.ref, e.cost}), total+e.cost.bytes
	}
	if total <= namespaceBudget {
		return nil
	}
	slices.SortFunc(items, func(a, b item) int {
		return cmp.Or(a.created.Compare(b.created), cmp.Compare(a.ref.Name, b.ref.Name), cmp.Compare(a.ref.Kind, b.ref.Kind))
	})
	excess, left := map[bundle.Ref]bool{}, namespaceBudget
	for _, it := range items {
		if it.bytes > left {
			excess[*it.ref] = true
		} else {
			left -= it.bytes
		}
	}
	return excess
}

// budgetedPolicy returns the policy or, past the budget, a refused one with only its
// scope and its way of failing. It needs the lock.
func (c *catalog) budgetedPolicy(e *policyEntry) *policyEntry {
	if !c.space(e.ref.Namespace).excess[e.ref] {
		return e
	}
	stub := *e
	stub.spec = &v1alpha1.ShieldPolicySpec{Hosts: shortened(e.spec.Hosts), Mode: e.spec.Mode, FailurePolicy: e.spec.FailurePolicy}
	stub.refusal = fmt.Sprintf("the namespace's policies and pins exceed %d MiB: delete or shorten some", namespaceBudget>>20)
	return &stub
}

// budgetedPin returns the pin or, past the budget, one that approves nothing of the
// kinds that it pins.
func (s *space) budgetedPin(e *pinEntry) *pinEntry {
	if !s.excess[e.ref] {
		return e
	}
	stub := *e
	stub.closed, stub.drift = true, nil
	stub.spec = v1alpha1.MCPServerPinSpec{URL: shorten(e.spec.URL), Aliases: shortened(e.spec.Aliases), Prompts: e.spec.Prompts[:0]}
	if e.spec.Instructions != nil {
		stub.spec.Instructions = &v1alpha1.PinnedInstructions{Digests: []string{digestOfNothing}}
	}
	return &stub
}

func shorten(address string) string { return address[:min(len(address), maxStubAddress)] }

func shortened(addresses []string) []string {
	var short []string
	for _, address := range addresses {
		short = append(short, shorten(address))
	}
	return short
}

func (s *space) closedPins() int32 {
	var closed int32
	for ref := range s.excess {
		if ref.Kind == v1alpha1.MCPServerPinKind {
			closed++
		}
	}
	return closed
}
