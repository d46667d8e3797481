package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/openai"
)

// decideRoute puts an exchange of no known protocol before the policies that have a
// rule for the kind "route", and reports whether there are any. Others are not
// asked, so that no rule meant for LLM traffic can break an unrelated API.
func (x *Exchange) decideRoute() bool {
	if !x.snapshot.watchesRoutes {
		return false
	}
	watching := slices.DeleteFunc(x.snapshot.forHost(x.host), func(p *loadedPolicy) bool { return !watchesRoutes(p.spec) })
	if len(watching) == 0 {
		return false
	}
	x.seat(watching)
	x.claim = &wire.Claim{Codec: otherCodec{}}
	if refusal := x.decideGap(policy.PhaseRequest, &wire.Gap{Kind: PassedRoute}); refusal != nil {
		x.request.passive = false
		x.request.refuse(*refusal)
	}
	return true
}

func watchesRoutes(spec *v1alpha1.ShieldPolicySpec) bool {
	return slices.ContainsFunc(spec.Rules, func(r v1alpha1.Rule) bool { return slices.Contains(r.Match.Kinds, PassedRoute) })
}

// otherCodec stands for a protocol that is not read, and can only be refused.
type otherCodec struct{ wire.Codec }

func (otherCodec) API() string { return "other" }

func (otherCodec) Refuse(r wire.Refusal, _ *jsondoc.Outline) wire.Reply { return openai.Refuse(r) }
