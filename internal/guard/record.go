package guard

import (
	"slices"
	"time"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// record reports the trial's outcome.
func (t *trial) record() {
	x, in := t.x, &t.input
	r := &decision.Record{
		Version: decision.Version, Time: time.Now().UTC(), ID: x.decisionID(), Phase: in.Phase, API: in.API,
		Action: decision.Allow, Workload: in.Workload, Host: x.loggable(in.Host), Model: x.loggable(in.Model),
	}
	if in.MCP != nil {
		r.Method, r.Tool, r.TraceParent = x.loggable(in.MCP.Method), x.loggable(in.MCP.Tool), t.traceParent
	}
	if c := t.strongest(); c != nil {
		r.Action = c.action
	}
	if t.interrupted {
		r.Action = decision.Stronger(r.Action, decision.Fail)
	}
	x.acted = x.acted || r.Action != decision.Allow && r.Action != decision.Warn
	for i := range t.cases {
		if c := &t.cases[i]; c.hasNews() {
			r.Policies = append(r.Policies, t.describe(c))
		}
	}
	if x.transport.Decided != nil {
		x.transport.Decided(r)
	}
	x.engine.config.Recorder.Decided(r)
}

func (c *policyCase) hasNews() bool {
	return len(c.classes) > 0 || len(c.reasons) > 0 || c.failure != nil
}

func (t *trial) hasNews() bool {
	return slices.ContainsFunc(t.cases, func(c policyCase) bool { return c.hasNews() })
}

func (t *trial) describe(c *policyCase) decision.Policy {
	x := t.x
	p := decision.Policy{Name: c.name, Kind: c.manifestKind(), Revision: c.revision, Enforced: c.enforced, Action: c.action}
	// A rule can quote a tool's arguments, in its reason or in its error.
	if c.failure != nil {
		p.Failure = &decision.Failure{Cause: c.failure.Cause, Message: x.scrub(c.failure.Message)}
	}
	p.Reasons, p.Findings = slices.Grow(p.Reasons, len(c.reasons)), slices.Grow(p.Findings, len(c.classes))
	for _, reason := range c.reasons {
		reason.Tool, reason.Rule, reason.Reason = x.loggable(reason.Tool), x.scrub(reason.Rule), x.scrub(reason.Reason)
		p.Reasons = append(p.Reasons, reason)
	}
	for _, k := range c.classes {
		p.Findings = append(p.Findings, x.describeClass(k))
	}
	if c.action != decision.Allow || c.failure != nil {
		in := *t.inputFor(c)
		in.Findings = c.appendFindings(nil)
		p.Input = in.Textless(x.loggable)
	}
	return p
}

// manifestKind returns "" for a built-in policy.
func (p *loadedPolicy) manifestKind() string {
	switch {
	case p.name == DefaultPolicyName || p.name == pinKeeperName:
		return ""
	case p.cluster:
		return v1alpha1.ClusterShieldPolicyKind
	default:
		return v1alpha1.ShieldPolicyKind
	}
}

func (x *Exchange) describeClass(k *class) decision.Finding {
	f := decision.Finding{
		ID: k.ID, Type: k.Type, Kind: k.Kind, Severity: k.Severity, Score: k.Score, Surface: k.Surface,
		Tool: x.loggable(k.Tool), Count: k.Count, Path: k.path, Start: k.start, End: k.end, Detail: x.scrub(k.detail),
		Preview: x.previewOf(k), Resent: k.resent, Exception: k.Exception,
	}
	for i, fingerprint := range k.fingerprints {
		if i == 0 {
			f.Fingerprint = fingerprint
		} else if fingerprint != "" {
			f.OtherFingerprints = append(f.OtherFingerprints, fingerprint)
		}
	}
	return f
}
