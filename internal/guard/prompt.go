package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/harden"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// hardening is what the enforcing policies, together, add to a request.
type hardening struct {
	harden.Addition
	anchor jsondoc.Value
	// generated is the canary that was derived for this prompt, if any.
	generated string
}

// prepare reads an LLM request's system prompt: it plans the hardening, if there is
// to be any, and tells the detectors what must not leak.
func (t *trial) prepare(m *wire.Message) *hardening {
	var request scan.Request
	var h *hardening
	for i := range m.Parts {
		p := &m.Parts[i]
		if p.IsPrompt() {
			request.Prompts = append(request.Prompts, p.Value.Text())
		}
		if p.Anchor {
			if h = t.planHardening(p.Value); h != nil {
				request.Canary = h.generated
			}
		}
	}
	t.bind(&request)
	return h
}

func (t *trial) bind(request *scan.Request) {
	for i := range t.cases {
		c := &t.cases[i]
		var err error
		c.boundScanner, err = c.scanner.For(request)
		c.fail(decision.CauseDetector, err)
	}
}

func (t *trial) planHardening(anchor jsondoc.Value) *hardening {
	var h *hardening
	for i := range t.cases {
		c := &t.cases[i]
		spec := &c.spec.Harden
		if !spec.Enabled || !c.enforced {
			continue
		}
		if t.locked {
			c.note(decision.Warn, policy.Order{Rule: "harden", Reason: "A signed request cannot be hardened."})
			continue
		}
		if h == nil {
			h = &hardening{anchor: anchor}
		}
		h.Rules, h.Spotlight = append(h.Rules, spec.Rules...), h.Spotlight || spec.Spotlight
		token := c.spec.Detectors.Canary.Token
		if spec.Canary && token == "" {
			h.generated = harden.Canary(t.x.snapshot.canaryKey, anchor.Bytes())
			token = h.generated
		}
		if spec.Canary && !slices.Contains(h.Canaries, token) {
			h.Canaries = append(h.Canaries, token)
		}
	}
	return h
}

func (h *hardening) apply(m *wire.Message, ed *jsondoc.Editor) {
	ed.Surround(h.anchor, "", h.Text())
	if !h.Spotlight {
		return
	}
	for i := range m.Parts {
		switch p := &m.Parts[i]; {
		case !p.Result || p.Locked:
		case p.Value.Kind() == jsondoc.String:
			marker := harden.Marker(p.Value.Bytes())
			ed.Surround(p.Value, "<"+marker+">\n", "\n</"+marker+">")
		case p.Value.Kind() == jsondoc.Object:
			ed.Wrap(p.Value, `{"`+harden.Marker(p.Value.Raw())+`":`, "}")
		}
	}
}

// hardens reports whether a policy of this exchange hardens prompts.
func (x *Exchange) hardens() bool {
	return x.anyEnforcing(policy.PhaseRequest, func(spec *v1alpha1.ShieldPolicySpec) bool { return spec.Harden.Enabled })
}
