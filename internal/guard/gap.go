package guard

import (
	"errors"
	"fmt"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// The kinds of uninspected finding that the guard itself reports.
const (
	gapTooDeep             = "too_deep"
	gapUnsupportedEncoding = "unsupported_encoding"
	gapUnusableSchema      = "unusable_schema"
	gapWebSocket           = "websocket"
	gapBodyMode            = "body_mode"
	gapPartialBodyMode     = "partial_body_mode"
)

func tooLarge(what, flag string, limit int) *wire.Gap {
	return &wire.Gap{Kind: wire.GapTooLarge, Detail: fmt.Sprintf("%s is over the limit of %d bytes set by %s", what, limit, flag)}
}

// parseGap is the gap for an error of package jsondoc.
func parseGap(err error) *wire.Gap {
	gap := &wire.Gap{Kind: wire.GapMalformed, Detail: err.Error()}
	switch {
	case errors.Is(err, jsondoc.ErrTooDeep):
		gap.Kind = gapTooDeep
	case errors.Is(err, jsondoc.ErrTooManyValues):
		gap.Kind = wire.GapTooLarge
	}
	return gap
}

// decideGap decides on a message of which nothing was read: because of gap, or,
// if that is nil, because it has no text.
func (x *Exchange) decideGap(phase string, gap *wire.Gap) *wire.Refusal {
	t := x.newTrial(phase)
	if gap != nil {
		t.observeGap(gap)
	}
	if x.isMCP() && phase == policy.PhaseRequest {
		t.requirePin()
	}
	t.decide(true)
	t.record()
	return t.refusal()
}
