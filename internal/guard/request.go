package guard

import (
	"bytes"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// maxLook bounds the look at a body whose head names no protocol.
	maxLook = 64 << 10
	// freeLooks is how many pieces each get a look. After that the body must
	// double first, which keeps the work linear.
	freeLooks = 16
)

func (x *Exchange) openRequest(head *wire.Head) {
	d := &x.request
	if x.head = head; x.openOwnCall() {
		return
	}
	head.Pinned = len(x.snapshot.clusterPins)+len(x.snapshot.ownPins) > 0 && len(x.server(head.Path).pins) > 0
	for _, protocol := range x.engine.config.Protocols {
		if claim, ok := protocol(head); ok {
			x.claims = append(x.claims, claim)
		}
	}
	if len(x.claims) == 0 {
		x.disown(PassedRoute)
		return
	}
	if !x.seat(x.withPinKeeper(x.snapshot.forHost(x.host))) {
		x.disown(PassedUnmatched)
		return
	}
	d.passive = !x.anyEnforcing(policy.PhaseRequest, nil)
	switch {
	case head.IsUpgrade():
		d.skip(&wire.Gap{Kind: gapWebSocket, Detail: "WebSocket frames are not inspected"})
		x.claim, x.claims = nil, nil
	case !head.HasBody:
		x.openBodilessRequest()
	default:
		x.openRequestBody()
	}
}

func (x *Exchange) openBodilessRequest() {
	if x.claim = &x.claims[0]; x.claim.Named {
		x.request.passUnless(x.decideGap(policy.PhaseRequest, nil))
	} else {
		x.request.pass()
	}
}

func (x *Exchange) openRequestBody() {
	d, header := &x.request, x.head.Header
	if gap := d.open(header); gap != nil {
		d.skip(gap)
		return
	}
	if x.claims[0].Recognise == nil {
		x.claim = &x.claims[0]
	}
	if header.Get("upgrade") != "" {
		d.boundary = new(jsondoc.Boundary) // To the proxy, the body of an upgrade has no end.
	}
	// A client that expects 100 Continue sends no body until the upstream has the headers.
	if d.access != BodyOnly && header.Get("expect") == "" {
		return
	}
	if refusal := x.decideHead(); refusal != nil {
		d.refuse(*refusal)
	} else {
		d.releaseEarly()
	}
}

// decideHead judges the texts in headers that are about to leave. Only a refusal is
// recorded, since they are judged again with the body.
func (x *Exchange) decideHead() *wire.Refusal {
	for i := range x.claims {
		claim := &x.claims[i]
		if claim.HeadParts == nil {
			continue
		}
		m := wire.Message{Parts: claim.HeadParts()}
		if len(m.Parts) == 0 {
			continue
		}
		undecided := x.claim
		x.claim = claim
		t := x.newTrial(policy.PhaseRequest)
		if len(t.examine(&m)) > 0 {
			t.decide(false)
		}
		if refusal := t.refusal(); refusal != nil {
			t.record()
			return refusal
		}
		x.claim = undecided
	}
	return nil
}

// recognise tries to settle the protocol from the request body so far.
func (x *Exchange) recognise(whole bool) {
	d := &x.request
	plain := d.body.plain()
	if x.claim != nil || !whole && d.looks >= freeLooks && len(plain) < 2*d.lookedAt {
		return
	}
	d.looks, d.lookedAt = d.looks+1, len(plain)
	start := d.body.start()
	switch {
	case !whole && (len(start) == 0 || len(plain) < 3 && plain[0] == 0xef): // Perhaps a byte order mark.
		return
	case len(start) == 0 || !startsJSON(start) && !x.meantAsJSON(start):
		x.claims = nil
	}
	for len(x.claims) > 0 {
		claim := &x.claims[0]
		outline := jsondoc.Outline{Start: start, Growing: !whole}
		answer := wire.Yes
		if claim.Recognise != nil {
			answer = claim.Recognise(&outline)
		}
		if answer == wire.Undecided && !outline.Closed {
			// A lenient server might read on where we cannot.
			if broken := outline.Malformed || whole; broken && claim.Named {
				answer = wire.Yes
			} else if !broken && (claim.Named || len(plain) <= maxLook) {
				return
			}
		}
		if answer == wire.Yes {
			x.claim = claim
			return
		}
		x.claims = x.claims[1:]
	}
	x.disown(PassedRoute)
}

// meantAsJSON reports whether a server might parse as JSON a body that does not
// start like it: one that is labelled so, has no label, or is in UTF-16 or UTF-32.
func (x *Exchange) meantAsJSON(start []byte) bool {
	mediaType := x.head.Header.MediaType()
	return mediaType == "" || strings.HasSuffix(mediaType, "json") || bytes.IndexByte([]byte{0x00, 0xfe, 0xff}, start[0]) >= 0
}

// settleForNamed picks the protocol by the head alone, and reports whether it could.
func (x *Exchange) settleForNamed() bool {
	i := slices.IndexFunc(x.claims, func(c wire.Claim) bool { return c.Named })
	if i >= 0 {
		x.claim = &x.claims[i]
	}
	return i >= 0
}

// disown lets the whole exchange pass.
func (x *Exchange) disown(reason string) {
	if !slices.ContainsFunc(x.claims, func(c wire.Claim) bool { return c.Named }) {
		reason = PassedRoute
	}
	x.claim, x.claims = nil, nil
	if reason != PassedRoute || !x.decideRoute() {
		x.engine.config.Recorder.Passed(reason)
	}
	if x.claim = nil; x.request.state != closed {
		x.request.pass()
	}
}

// wantsPlainReply reports whether to ask the upstream not to compress.
func (x *Exchange) wantsPlainReply() bool {
	claim := x.claim
	if claim == nil && len(x.claims) > 0 {
		claim = &x.claims[0]
	}
	accepted := x.head.Header.Get("accept-encoding")
	return claim != nil && (claim.Named || x.claim != nil && x.head.HasBody) && !claim.IgnoreReply &&
		accepted != "" && accepted != "identity" && !x.head.IsSigned()
}
