package extproc

import (
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// metadataNamespace holds the verdict in Envoy's dynamic metadata.
const metadataNamespace = "shieldmesh"

// Observation follows one exchange. Its calls are not concurrent, and must not block.
type Observation interface {
	// Decided sees each record before it is reported, and may add to it.
	Decided(r *decision.Record)
	// Responded sees the head of the upstream's response.
	Responded(status int, header wire.Header)
	// Inspected sees a piece of a body as it came, and how long the guard took over it.
	Inspected(isResponse bool, chunk []byte, took time.Duration)
	// End is the last call.
	End()
}

// Observe has begin start an observation of each exchange. Call it before serving.
func (s *Server) Observe(begin func(destination string, header wire.Header) Observation) {
	s.observe = begin
}

// verdict sums up an exchange's records for Envoy's access log.
type verdict struct {
	action, audited decision.Action
	id, rule        string
	// unsent says that it has changed since Envoy last heard of it.
	unsent bool
}

func (p *processor) decided(r *decision.Record) {
	if p.observation != nil {
		p.observation.Decided(r)
	}
	p.probe.see(r)
	v := &p.verdict
	if v.action == "" || decision.Stronger(v.action, r.Action) != v.action {
		v.action, v.rule, v.unsent = r.Action, r.Rule(), true
	}
	if audited := decision.Stronger(v.audited, r.Audited()); audited != v.audited {
		v.audited, v.unsent = audited, true
	}
	if v.id == "" && r.Notable() {
		v.id, v.unsent = r.ID, true
	}
}

// allowed is the metadata of nearly every exchange. It is shared, and only read.
var allowed = preEncoded((&verdict{action: decision.Allow}).metadata())

// preEncoded returns a Struct that is sent as s would be, without the slow encoding of maps.
func preEncoded(s *structpb.Struct) *structpb.Struct {
	encoded, err := proto.Marshal(s)
	if err != nil {
		return s
	}
	s = new(structpb.Struct)
	s.ProtoReflect().SetUnknown(encoded)
	return s
}

// news returns the metadata that Envoy has yet to hear, or nil.
func (v *verdict) news() *structpb.Struct {
	if !v.unsent {
		return nil
	}
	if v.unsent = false; *v == (verdict{action: decision.Allow}) {
		return allowed
	}
	return v.metadata()
}

func (v *verdict) metadata() *structpb.Struct {
	fields := map[string]*structpb.Value{}
	for key, value := range map[string]string{"action": string(v.action), "audit": string(v.audited), "id": v.id, "rule": v.rule} {
		if value != "" {
			fields[key] = structpb.NewStringValue(value)
		}
	}
	return &structpb.Struct{Fields: map[string]*structpb.Value{metadataNamespace: structpb.NewStructValue(&structpb.Struct{Fields: fields})}}
}
