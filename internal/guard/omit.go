package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxCallsInNote bounds the refused calls that a reply's note explains one by one.
const maxCallsInNote = 16

func repliesToRefusals(spec *v1alpha1.ShieldPolicySpec) bool {
	return spec.Flows.OnRefusal == v1alpha1.RefusalReply
}

// orderBlock carries out a block. One that concerns a single call that has not left
// takes only that call out of the reply, if the policy asks for that.
func (t *trial) orderBlock(c *policyCase, order policy.Order) {
	k := c.class(order.Finding)
	if k == nil || k.Call == 0 || !repliesToRefusals(c.spec) {
		c.note(decision.Block, order)
		return
	}
	switch _, ordered := c.omissions[k.Call]; {
	case ordered:
	case k.Call <= t.sentCalls:
		c.note(decision.Block, order)
		return
	case c.omissions == nil:
		c.omissions = map[int]policy.Order{k.Call: order}
	default:
		c.omissions[k.Call] = order
	}
	c.note(decision.Redact, order)
}

// omissions returns an order for each call that must go and has not been dealt with.
func (t *trial) omissions() (orders map[int]policy.Order) {
	for i := range t.cases {
		c := &t.cases[i]
		for call, order := range c.omissions {
			if c.enforced && call > t.sentCalls {
				if orders == nil {
					orders = map[int]policy.Order{}
				}
				orders[call] = order
			}
		}
	}
	return orders
}

// omit takes the refused calls out of what is held. If codec cannot, the reply is blocked.
func (t *trial) omit(codec any, held []wire.Held) {
	orders, first := t.omissions(), t.sentCalls
	if t.sentCalls = len(t.calls); len(orders) == 0 {
		return
	}
	o := wire.Omission{Note: t.noteOn(orders)}
	for i := first; i < len(t.calls); i++ {
		_, goes := orders[i+1]
		o.Add(t.calls[i].ID, t.calls[i].Name, goes)
	}
	if omitter, ok := codec.(wire.Omitter); ok && len(held) > 0 {
		omitter.Omit(held, &o)
	}
	if o.Done() {
		return
	}
	for i := range t.cases {
		c := &t.cases[i]
		for _, call := range slices.Sorted(maps.Keys(c.omissions)) {
			c.note(decision.Block, c.omissions[call])
		}
	}
}

// noteOn words what the agent reads in place of the calls. It is a paragraph of its
// own, as clients join it to the reply's text.
func (t *trial) noteOn(orders map[int]policy.Order) string {
	var note strings.Builder
	note.WriteString("\n")
	for i, call := range slices.Sorted(maps.Keys(orders)) {
		if i == maxCallsInNote {
			fmt.Fprintf(&note, "\nShieldMesh refused %d more calls.", len(orders)-i)
			break
		}
		fmt.Fprintf(&note, "\nShieldMesh refused a call to %s: %s", t.x.loggable(t.calls[call-1].Name), orders[call].Reason)
	}
	return note.String() + " (decision " + t.x.decisionID() + ")"
}

// omitFromReply is omit for a reply that is one document.
func (t *trial) omitFromReply(root jsondoc.Value, ed *jsondoc.Editor) {
	if len(t.calls) > 0 && t.refusal() == nil {
		t.omit(t.x.claim.Codec, []wire.Held{{Root: root, Editor: ed}})
	}
}

// gateCalls holds the stream from the client's first call to its end, if calls may have
// to be taken out: what follows a call counts on it.
func (s *stream) gateCalls(e *event) {
	hasCall := slices.ContainsFunc(e.event.Calls, func(c wire.Call) bool { return !c.Hosted }) ||
		slices.ContainsFunc(e.event.Deltas, func(d wire.Delta) bool { return d.Call != nil && !d.Call.Hosted })
	if hasCall && s.queue.gate == nil && s.x.anyEnforcing(policy.PhaseResponse, repliesToRefusals) {
		s.queue.gate = e
	}
}

// openGate takes the refused calls out of the events behind the gate, and lets them go.
func (s *stream) openGate() {
	var held []wire.Held
	for e := s.queue.gate; e != nil; e = e.next {
		held = append(held, wire.Held{Frame: &e.frame, Root: e.root, Editor: &e.editor})
	}
	if s.stopping { // The rest would pass unread, and may repeat a refused call.
		s.trial.omit(nil, held)
	} else {
		s.trial.omit(s.codec, held)
	}
	for i, e := 0, s.queue.gate; e != nil; i, e = i+1, e.next {
		e.before, e.dropped = held[i].Before, e.dropped || held[i].Dropped
	}
	s.queue.gate = nil
}
