package guard

import (
	"crypto/rand"
	"encoding/hex"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/address"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// Exchange is one request and its response. The two may interleave, but calls
// must not be concurrent. No method panics, and it must be closed.
type Exchange struct {
	engine    *Engine
	snapshot  *snapshot
	transport Transport
	host      string
	head      *wire.Head
	id        string

	// claims are the protocols still in the running, and claim is the winner.
	claims []wire.Claim
	claim  *wire.Claim
	seats  []seat

	request, response direction
	status            int
	model             string
	// hardened says that the system prompt was added to, and acted that
	// something was redacted or refused.
	hardened, acted bool
	// edited holds the groups of text that were changed.
	edited map[int]bool
	// answered says that a [Step] has replied in the upstream's place.
	answered bool
	// reserved is this exchange's share of the engine's buffered bytes.
	reserved int
	// marker is set if the request says that a filter made it, and ownCall if that seems to be this one.
	marker  *endpoint.Marker
	ownCall bool
	// pending is the judges for which the response is held.
	pending *hearing
	// references is set if the reply may refer to quarantined text.
	references *quarantine.Vault
}

// seat is a policy's state within an exchange.
type seat struct {
	*loadedPolicy
	// boundScanner is the policy's scanner, once told about the request.
	boundScanner *scan.Scanner
	// removed maps the tools that it took out of the request to the rule that did.
	removed map[string]string
	// planning is set once an LLM request has been read, if the policy has a planner.
	planning *planning
	flowState
}

// Begin starts an exchange.
func (e *Engine) Begin(t Transport) *Exchange {
	x := &Exchange{engine: e, snapshot: e.snapshot.Load().forRoute(t.Route), transport: t, host: address.Host(t.Destination)}
	x.request = direction{x: x, phase: policy.PhaseRequest, access: t.Request}
	x.response = direction{x: x, phase: policy.PhaseResponse, access: t.Response}
	return x
}

// RequestHeaders takes the head of the request.
func (x *Exchange) RequestHeaders(head *wire.Head) Step {
	head.Tenant = x.snapshot.tenant
	return x.request.guarded(nil, func() { x.openRequest(head) })
}

// RequestBody takes the next piece of the request body. The exchange may keep it,
// and does not change it.
func (x *Exchange) RequestBody(chunk []byte, end bool) Step { return x.request.write(chunk, end) }

// ResponseHeaders takes the head of the response. end says that no body follows.
func (x *Exchange) ResponseHeaders(status int, header wire.Header, end bool) Step {
	if reply := x.settle(true); reply != nil {
		return Step{Reply: reply}
	}
	return x.response.guarded(nil, func() { x.openResponse(status, header, end) })
}

// ResponseBody is like RequestBody. It may come without ResponseHeaders.
func (x *Exchange) ResponseBody(chunk []byte, end bool) Step {
	if reply := x.settle(true); reply != nil {
		return Step{Reply: reply}
	}
	if x.response.state == unopened {
		x.response.headSent = true
		if step := x.response.guarded(nil, x.openHeadlessResponse); step.End || step.Reply != nil {
			return step
		}
	}
	return x.response.write(chunk, end)
}

// Unrelated reports whether the exchange is known to be none of the guard's business.
func (x *Exchange) Unrelated() bool { return x.claim == nil && len(x.claims) == 0 }

// RequestPassive reports whether the rest of the request will be forwarded as it
// is. The proxy may then forward a piece first, and show it to the guard after.
func (x *Exchange) RequestPassive() bool { return x.request.passive }

// ResponsePassive is RequestPassive for the response.
func (x *Exchange) ResponsePassive() bool { return x.response.passive }

// Streaming reports whether the response is a stream that flows as it arrives.
func (x *Exchange) Streaming() bool { return x.response.state == streaming }

// ResponseUnread reports whether the guard has no use for the response's body.
func (x *Exchange) ResponseUnread() bool { return x.response.state == passing }

// Close records what is still open, and frees what the exchange holds.
func (x *Exchange) Close() {
	x.abandonPending()
	x.request.finish(closed)
	x.response.finish(closed)
	x.account()
}

// seat takes the selected policies, or else the default, and reports whether there are any.
func (x *Exchange) seat(selected []*loadedPolicy) bool {
	if len(selected) == 0 && !x.engine.config.PassUnmatched {
		selected = []*loadedPolicy{x.snapshot.fallback}
	}
	x.seats = make([]seat, len(selected))
	for i, p := range selected {
		x.seats[i] = seat{loadedPolicy: p, boundScanner: p.scanner}
	}
	return len(selected) > 0
}

// enforces reports whether the seat's decisions in a phase affect traffic.
func (x *Exchange) enforces(s *seat, phase string) bool {
	onlyRecords := phase == policy.PhaseResponse && s.spec.Streaming == v1alpha1.StreamingPassthrough && !x.isMCP()
	return s.spec.Mode != v1alpha1.ModeAudit && !x.transport.Observing && !onlyRecords
}

// anyEnforcing reports whether a policy that meets the test affects traffic in a phase.
func (x *Exchange) anyEnforcing(phase string, test func(*v1alpha1.ShieldPolicySpec) bool) bool {
	for i := range x.seats {
		if s := &x.seats[i]; x.enforces(s, phase) && (test == nil || test(s.spec)) {
			return true
		}
	}
	return false
}

func (x *Exchange) isMCP() bool { return x.claim != nil && x.claim.Codec.API() == policy.APIMCP }

func (x *Exchange) decisionID() string {
	if x.id == "" {
		var random [12]byte
		rand.Read(random[:])
		x.id = hex.EncodeToString(random[:])
	}
	return x.id
}

func (x *Exchange) markEdited(group int) {
	if x.edited == nil {
		x.edited = map[int]bool{}
	}
	x.edited[group] = true
}

// account brings the engine's count of buffered bytes up to date, and reports
// whether this exchange may go on holding them.
func (x *Exchange) account() bool {
	grown := x.request.held() + x.response.held() + x.keptBytes() + x.referenceBytes() - x.reserved
	if grown == 0 {
		return true
	}
	x.reserved += grown
	return x.engine.buffered.Add(int64(grown)) <= int64(x.engine.config.Limits.Buffered) || grown < 0
}
