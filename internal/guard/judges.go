package guard

import (
	"errors"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/judge"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// kindJudge is a judge's finding in text that the model has yet to answer, and
	// kindJudgeHistory one in text that it has.
	kindJudge, kindJudgeHistory = "judge", "judge_history"
	// kindUnjudged is text that a judge should have read, and did not.
	kindUnjudged = "unjudged"
	// maxQuestions bounds one policy's calls for one message: to escalate, and again to appeal.
	maxQuestions = 128
)

func (e *Engine) loadJudges(ref bundle.Ref, spec *v1alpha1.ShieldPolicySpec) (judge.Panels, error) {
	panels, err := judge.Compile(&spec.Detectors, func(name string) (*endpoint.Endpoint, error) { return e.endpointFor(ref, name) })
	if fault, ok := errors.AsType[*judge.NameError](err); ok {
		return nil, &scan.SettingsError{Field: fault.Field, Err: fault.Err}
	}
	return panels, err
}

// hasJudges reports whether any is to be asked. What a model writes is never judged.
func (t *trial) hasJudges() bool {
	for i := range t.cases {
		if t.cases[i].panels != nil {
			return t.input.Phase == policy.PhaseRequest || t.input.MCP != nil
		}
	}
	return false
}

// panelFor returns a policy's judges for a part, or nil.
func (t *trial) panelFor(c *policyCase, part *wire.Part) *judge.Panel {
	return c.panels[t.judgedAs(part)]
}

func (t *trial) judgedAs(part *wire.Part) surface.Surface {
	if t.input.Phase == policy.PhaseResponse && (part.Surface == surface.System || part.Surface == surface.Assistant) {
		return surface.ToolResult // An MCP server chooses the roles in its prompts.
	}
	return part.Surface
}

// awaits reports whether traffic waits for a policy's judges.
func (t *trial) awaits(c *policyCase) bool { return c.enforced || t.offline }

func (t *trial) subject(part *wire.Part, text *wire.Text, found []detect.Finding) *judge.Subject {
	return &judge.Subject{Text: text, On: t.judgedAs(part), Found: found, Tenant: t.x.snapshot.tenant}
}

// hearAppeals asks the secondary judges about the parts, before they are examined.
func (t *trial) hearAppeals(parts []wire.Part) {
	if !t.hasJudges() {
		return
	}
	var awaited []plea
	for i := range t.cases {
		c, budget := &t.cases[i], maxQuestions
		var pleas []plea
		for j := range slices.Backward(parts) {
			part := &parts[j]
			panel := t.panelFor(c, part)
			if panel == nil || panel.Secondary == nil {
				continue
			}
			text := wire.NewText(part)
			found, _ := c.boundScanner.Scan(&text, part.Surface) // The examination reports its failure.
			found = slices.DeleteFunc(slices.Clone(found), func(f detect.Finding) bool { return t.isExcepted(c, part, &text, f) })
			questions := t.x.engine.court().Appeal(panel, t.subject(part, &text, found), &budget)
			a := &appeal{open: len(questions)}
			for _, q := range questions {
				pleas = append(pleas, plea{Question: q, policyCase: c, part: part, text: &text, appeal: a})
			}
		}
		if pleas = t.applyKnown(pleas); t.awaits(c) {
			awaited = append(awaited, pleas...)
		} else {
			t.hearAside(c, pleas)
		}
	}
	t.open(awaited).finish()
}

// isExcepted reports whether f is an injection that the policy excepts.
func (t *trial) isExcepted(c *policyCase, part *wire.Part, text *wire.Text, f detect.Finding) bool {
	if f.Type != detect.Injection {
		return false
	}
	var fingerprint string
	if c.exceptions.ByFingerprint {
		span := passage{text: text.String()}.span(f)
		fingerprint = t.x.fingerprint(f, text.String()[span.Start:span.End])
	}
	key := policy.Finding{Type: string(f.Type), Kind: f.Kind, Surface: string(part.Surface), Tool: part.Tool}
	return c.exceptions.Covering(&key, fingerprint, &t.input.Workload) != ""
}

// standing returns the findings in a part that no judge has overruled.
func (t *trial) standing(c *policyCase, part *wire.Part, found []detect.Finding) []detect.Finding {
	if !c.overruled[part] {
		return found
	}
	return slices.DeleteFunc(slices.Clone(found), t.panelFor(c, part).Appealable)
}

// escalate sends what the fast checks have passed to the judges, all at once, and
// decides again on what they find. It leaves those that may run beside the upstream
// in t.adjourned.
func (t *trial) escalate(m *wire.Message) {
	if !t.hasJudges() || t.refusal() != nil && !t.offline {
		return
	}
	mayOverlap := t.mayOverlap(m)
	var awaited, overlapped []plea
	for i := range t.cases {
		c := &t.cases[i]
		if c.panels == nil || c.action == decision.Block {
			continue
		}
		pleas := t.applyKnown(t.escalations(c, m))
		if !t.awaits(c) {
			t.hearAside(c, pleas)
			pleas = nil
		}
		t.reconsider(c)
		for _, p := range pleas {
			if mayOverlap && t.panelFor(c, p.part).Parallel {
				overlapped = append(overlapped, p.detached())
			} else {
				awaited = append(awaited, p)
			}
		}
	}
	if t.isBlocked() {
		return
	}
	beside := t.open(overlapped)
	if t.open(awaited).finish(); t.refusal() == nil {
		t.adjourned = beside
	} else {
		beside.dismiss()
	}
}

// escalations returns a policy's questions about a message, those about new text first.
func (t *trial) escalations(c *policyCase, m *wire.Message) (pleas []plea) {
	found := map[*wire.Part][]detect.Finding{}
	for _, p := range t.flagged {
		for _, h := range p.hits {
			if h.policyCase != c || h.class.whole {
				continue
			}
			// Only what is cut or withheld may spare a text the judges.
			if h.class.action != decision.Redact {
				h.Finding = asSuspicion(h.Finding)
			}
			found[p.part] = append(found[p.part], h.Finding)
		}
	}
	parts := make([]*wire.Part, 0, len(m.Parts)+len(t.calledParts))
	for i := range m.Parts {
		parts = append(parts, &m.Parts[i])
	}
	// A client must not use a tool that a judge took off the list.
	for _, part := range t.calledParts {
		scanned, _ := c.boundScanner.Scan(new(wire.NewText(part)), part.Surface) // The examination reported its failure.
		for _, f := range t.standing(c, part, scanned) {
			found[part] = append(found[part], asSuspicion(f))
		}
		parts = append(parts, part)
	}
	budget, history := maxQuestions, answeredTurn(t.history(m))
	for _, kind := range []string{kindJudge, kindJudgeHistory} {
		for _, part := range slices.Backward(parts) {
			panel := t.panelFor(c, part)
			if panel == nil || part.Repeat || history.isResent(part) != (kind == kindJudgeHistory) {
				continue
			}
			text := wire.NewText(part)
			questions, unread := t.x.engine.court().Escalations(panel, t.subject(part, &text, found[part]), &budget)
			for _, q := range questions {
				pleas = append(pleas, plea{Question: q, policyCase: c, part: part, text: &text, kind: kind})
			}
			if unread {
				t.noteUnjudged(c, part, "it needs more calls than one text or one message may make")
			}
		}
	}
	return pleas
}

// asSuspicion lowers an injection to the severity at which judges are asked about it.
func asSuspicion(f detect.Finding) detect.Finding {
	if f.Type == detect.Injection && f.Severity.Rank() > detect.Medium.Rank() {
		f.Severity = detect.Medium
	}
	return f
}

func (t *trial) noteUnjudged(c *policyCase, part *wire.Part, why string) {
	t.observe(c, part, detect.Finding{Type: detect.Uninspected, Kind: kindUnjudged, Severity: detect.Medium, Score: 1}, why)
}

// reconsider decides again for a policy that has new findings.
func (t *trial) reconsider(c *policyCase) {
	if !c.stale {
		return
	}
	for _, k := range c.classes {
		k.passed = t.sent && k.scope == ""
	}
	removals := len(c.removals)
	if t.ask(c); t.sent && len(c.removals) > removals {
		c.fallBack(policy.Order{Rule: "judge/parallel", Reason: "A tool cannot be removed from a request that has been sent."})
	}
	c.stale = false
}

func (t *trial) isBlocked() bool {
	c := t.strongest()
	return c != nil && c.action == decision.Block && !t.offline
}
