package guard

import (
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// mayOverlap reports whether a request may leave before its judges have answered:
// whether holding its response is enough to undo it.
func (t *trial) mayOverlap(m *wire.Message) bool {
	x := t.x
	return !t.offline && t.input.Phase == policy.PhaseRequest && t.input.MCP == nil && x.pending == nil &&
		x.response.state == unopened && x.response.accessGap() == nil && !m.ProviderMayAct()
}

// recordOrAdjourn records the trial, unless judges are still out. The exchange then
// holds the response for them.
func (t *trial) recordOrAdjourn() {
	if t.adjourned != nil && t.refusal() == nil {
		t.x.pending, t.sent = t.adjourned, true
		return
	}
	t.adjourned.dismiss()
	t.record()
}

// Pending returns nil unless the request has been let go while judges are out. The
// channel then signals when [Exchange.Poll] has something to do. The response's steps
// wait for the verdicts in any case, so polling only makes a refusal prompt.
func (x *Exchange) Pending() <-chan struct{} {
	if x.pending == nil {
		return nil
	}
	return x.pending.news
}

// Poll applies the verdicts that have come. If they refuse the request, it returns
// the reply, and the proxy should cancel the upstream call.
func (x *Exchange) Poll() *wire.Reply { return x.settle(false) }

func (x *Exchange) settle(wait bool) *wire.Reply {
	h := x.pending
	if h == nil {
		return nil
	}
	return x.request.guarded(nil, func() {
		x.pending = nil // After a panic, the failure policy has the last word.
		if !h.advance(wait) {
			x.pending = h
			return
		}
		h.dismiss()
		h.t.record()
		if refusal := h.t.refusal(); refusal != nil {
			x.request.refuse(*refusal)
		}
	}).Reply
}

// abandonPending records a request whose exchange ended before its verdicts.
func (x *Exchange) abandonPending() {
	h := x.pending
	if h == nil {
		return
	}
	x.pending = nil
	h.dismiss()
	survives(func() {
		h.t.noteUnjudged(h.pleas[0].policyCase, h.pleas[0].part, "the exchange ended before the verdict")
		h.t.record()
	})
}
