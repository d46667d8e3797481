package guard

import (
	"context"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// PassedOwnCall is the filter's own call to an endpoint, which the proxy brought back.
const PassedOwnCall = "own_call"

// endpointFor returns the endpoint that a policy names, if the policy may use it.
func (e *Engine) endpointFor(ref bundle.Ref, name string, kinds ...endpoint.Kind) (*endpoint.Endpoint, error) {
	namespace := ref.Namespace
	if namespace == "" && !isCluster(ref) {
		namespace = e.config.Workload.Namespace
	}
	return e.config.Endpoints.Get(name, namespace, kinds...)
}

// callContext returns the context for calls to endpoints. It ends with the exchange.
func (x *Exchange) callContext() context.Context {
	ctx := x.transport.Context
	if ctx == nil {
		ctx = context.Background()
	}
	if x.marker != nil {
		ctx = x.marker.Context(ctx)
	}
	return ctx
}

// openOwnCall reads the request's marker, and reports whether it is this filter's.
// The body is then held until it proves to be the one that was marked.
func (x *Exchange) openOwnCall() bool {
	value := x.head.Header.Get(endpoint.MarkerHeader)
	if value == "" {
		return false
	}
	x.marker = new(x.engine.config.Endpoints.ReadMarker(value, x.head.Header.Get(":authority"), time.Now()))
	if x.ownCall = x.marker.Own && x.head.HasBody && !x.head.IsUpgrade() && x.request.accessGap() == nil; !x.ownCall {
		return false
	}
	x.claims = []wire.Claim{{Codec: otherCodec{}, Named: true, IgnoreReply: true}}
	x.seat([]*loadedPolicy{x.snapshot.fallback})
	x.request.passive, x.response.state = x.transport.Observing, passing
	x.openRequestBody()
	return true
}

// checkMarker decides on a marked request, and reports whether that settles it.
func (x *Exchange) checkMarker(body []byte) (refusal *wire.Refusal, settled bool) {
	reason := "The request carries the marker of another one."
	switch {
	case x.ownCall && x.marker.Covers(body):
		x.engine.config.Recorder.Passed(PassedOwnCall)
		return nil, true
	case x.marker.Loops():
		reason = "Filters are calling models about each other's calls. Declare an endpoint that is not behind a filter."
	case !x.ownCall:
		return nil, false
	}
	t := x.newTrial(policy.PhaseRequest)
	for i := range t.cases {
		t.cases[i].note(decision.Block, policy.Order{Rule: "marker", Reason: reason})
	}
	t.record()
	return t.refusal(), true
}
