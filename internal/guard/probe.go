package guard

import (
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// RecordProbe reports what became of a request that was a probe. It returns answer,
// corrected if the exchange was passed with no decision.
func (x *Exchange) RecordProbe(answer decision.ProbeAnswer) decision.ProbeAnswer {
	switch {
	case x.engine.config.PassUnmatched && len(x.snapshot.forHost(x.host)) == 0:
		answer.Unread = PassedUnmatched
	case x.Unrelated():
		answer.Unread = PassedRoute
	}
	probe := &decision.Probe{ProbeAnswer: answer, Observing: x.transport.Observing, Host: x.loggable(x.host)}
	for i := range x.seats {
		s := &x.seats[i]
		probe.Selected = append(probe.Selected, decision.Selected{Name: s.name, Revision: s.revision, Enforced: x.enforces(s, policy.PhaseRequest)})
	}
	r := &decision.Record{
		Version: decision.Version, Time: time.Now().UTC(), ID: answer.ID, Phase: decision.PhaseProbe, API: otherCodec{}.API(),
		Action: decision.Allow, Host: probe.Host, Workload: x.snapshot.workload, Probe: probe,
	}
	x.engine.config.Recorder.Decided(r)
	return answer
}
