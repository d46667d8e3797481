package extproc

import (
	"cmp"
	"encoding/json"
	"net/http"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// probe follows a request that asks whether it is inspected. The guard decides on it
// and records it like any other. Unless Envoy only sends a copy, the filter then answers
// it, whatever was decided, and no byte of its body is forwarded. So the header opens
// no way to the upstream, and the answer says nothing of the verdict.
type probe struct {
	id string
	// decided says that the request has a record, and unread what it says was not read.
	decided  bool
	unread   string
	recorded bool
}

// newProbe returns nil for an ordinary request.
func newProbe(header wire.Header) *probe {
	nonce := header.Get(decision.ProbeHeader)
	if nonce == "" {
		return nil
	}
	return &probe{id: decision.ProbeID(nonce)}
}

func (b *probe) see(r *decision.Record) {
	if b == nil || r.Phase != policy.PhaseRequest {
		return
	}
	b.decided = true
	for _, p := range r.Policies {
		if p.Failure != nil {
			b.unread = decision.UnreadFailure
		}
		for _, f := range p.Findings {
			if f.Type == string(detect.Uninspected) {
				b.unread = cmp.Or(b.unread, f.Kind)
			}
		}
	}
}

// answersProbe reports whether the exchange is a probe that ends here.
func (p *processor) answersProbe() bool { return p.probe != nil && !p.observing }

func (p *processor) probeHeaders(step guard.Step, end bool) error {
	access := accessOf(p.request.mode)
	switch {
	case end || step.Reply != nil || p.exchange.Unrelated() || access == guard.NoBody || access == guard.PartialBody:
		return p.answerProbe()
	case p.request.mode == modeDuplex:
		return nil
	default: // Envoy sends the body only after this reply.
		return p.send(p.request.headersReply(step.Head))
	}
}

// probeRest takes every message after the headers.
func (p *processor) probeRest(m *extprocv3.ProcessingRequest) error {
	body := m.GetRequestBody()
	if body == nil && m.GetRequestTrailers() == nil {
		return p.answerProbe()
	}
	end := body == nil || body.GetEndOfStream() || p.request.mode == modeBuffered
	switch step := p.request.write(body.GetBody(), end); {
	case end || step.Reply != nil || p.probe.decided || p.exchange.Unrelated():
		return p.answerProbe()
	case p.request.mode == modeDuplex:
		return nil
	default:
		return p.send(p.request.bodyReply(nil, replaceWith(nil)))
	}
}

func (p *processor) answerProbe() error {
	body, err := json.Marshal(p.recordProbe())
	if err != nil {
		return err
	}
	// Not a 2xx, so that no client takes it for the upstream's work.
	return p.answer(&wire.Reply{
		Status: http.StatusMisdirectedRequest, Body: body,
		Header: wire.Header{{Name: "content-type", Value: "application/json"}, {Name: guard.DecisionHeader, Value: p.probe.id}},
	})
}

// followProbe records a probe that was not answered, once there is no more to see of it.
func (p *processor) followProbe(closing bool) {
	if p.probe == nil || p.probe.recorded || !closing && !p.response.ended && !p.exchange.Unrelated() {
		return
	}
	p.recordProbe()
}

func (p *processor) recordProbe() decision.ProbeAnswer {
	b := p.probe
	b.recorded = true
	answer := decision.ProbeAnswer{ID: b.id, Unread: b.unread, RequestMode: p.request.shownMode().String(), ResponseMode: p.response.shownMode().String()}
	if !b.decided && p.exchange.Pending() == nil {
		answer.Unread = decision.UnreadUnfinished
	}
	return p.exchange.RecordProbe(answer)
}

// shownMode corrects the mode by what came, as Envoy need not state it when it sends a copy.
func (l *leg) shownMode() BodyMode {
	if l.observing && l.sawHeaders && !l.ended && !l.sawBody && !l.exchange.Unrelated() {
		return modeNone
	}
	return l.mode
}
