package guard

import (
	"errors"
	"log/slog"
	"runtime"
	"runtime/debug"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

var (
	errShutdown = errors.New("the filter is shutting down")
	errPanic    = errors.New("the filter panicked")
)

// Abort gives up on the exchange because the filter is shutting down. It returns
// the last step for each direction, as the failure policy asks.
func (x *Exchange) Abort() (request, response Step) {
	x.pending.dismiss()
	if reply := x.settle(true); reply != nil {
		return Step{Reply: reply}, Step{}
	}
	abort := func(d *direction) Step {
		if d.state != collecting && d.state != streaming {
			return Step{}
		}
		return d.guarded(nil, func() { d.fail(decision.CauseShutdown, errShutdown) })
	}
	return abort(&x.request), abort(&x.response)
}

// fail ends the inspection of a direction without a decision. What follows is
// refused or passed unread, as the failure policies say.
func (d *direction) fail(cause decision.Cause, err error) {
	x := d.x
	if d.state == streaming {
		d.stream.fail(cause, err)
		d.drainStream(false)
		return
	}
	if x.claim == nil && !x.settleForNamed() {
		// The bytes held so far did not show that the exchange is ours.
		if len(x.claims) == 0 || cause != decision.CauseInternal {
			x.disown(PassedRoute)
			return
		}
		x.claim = &x.claims[0]
	}
	t := x.newTrial(d.phase)
	t.failAll(cause, err)
	t.record()
	d.passUnless(t.refusal())
}

// recoverFromPanic applies the failure policy, without losing the piece in hand.
func (d *direction) recoverFromPanic(chunk []byte) {
	if d.phase == policy.PhaseRequest && len(d.x.seats) == 0 && d.state == unopened {
		panic("a protocol panicked before any policy was chosen")
	}
	if !d.body.taken {
		d.body.raw = append(d.body.raw, chunk...)
	}
	d.fail(decision.CauseInternal, errPanic)
}

// survives runs f, and reports whether it returned. Of a panic's value, only the
// runtime's own messages are logged, as any other could hold inspected text.
func survives(f func()) (ok bool) {
	defer func() {
		if ok {
			return
		}
		cause := "panic"
		if err, isRuntime := recover().(runtime.Error); isRuntime {
			cause = err.Error()
		}
		slog.Error("recovered from a panic", "cause", cause, "stack", string(debug.Stack()))
	}()
	f()
	return true
}
