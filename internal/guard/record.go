package guard

import (
	"slices"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxNameBytes bounds a name in a record.
const maxNameBytes = 128

// record reports the trial's outcome.
func (t *trial) record() {
	x, in := t.x, &t.input
	r := &decision.Record{
		Version: decision.Version, Time: time.Now().UTC(), ID: x.decisionID(), Phase: in.Phase, API: in.API,
		Action: decision.Allow, Workload: in.Workload, Host: x.loggable(in.Host), Model: x.loggable(in.Model),
	}
	if in.MCP != nil {
		r.Method, r.Tool = x.loggable(in.MCP.Method), x.loggable(in.MCP.Tool)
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
			r.Policies = append(r.Policies, x.describe(c))
		}
	}
	x.engine.config.Recorder.Decided(r)
}

func (c *policyCase) hasNews() bool {
	return len(c.classes) > 0 || len(c.reasons) > 0 || c.failure != nil
}

func (t *trial) hasNews() bool {
	return slices.ContainsFunc(t.cases, func(c policyCase) bool { return c.hasNews() })
}

func (x *Exchange) describe(c *policyCase) decision.Policy {
	p := decision.Policy{Name: c.name, Revision: c.revision, Enforced: c.enforced, Action: c.action, Failure: c.failure}
	for _, reason := range c.reasons {
		reason.Tool = x.loggable(reason.Tool)
		p.Reasons = append(p.Reasons, reason)
	}
	for _, k := range c.classes {
		p.Findings = append(p.Findings, decision.Finding{
			ID: k.ID, Type: k.Type, Kind: k.Kind, Severity: k.Severity, Score: k.Score, Surface: k.Surface,
			Tool: x.loggable(k.Tool), Count: k.Count, Path: k.path, Start: k.start, End: k.end, Detail: k.detail,
		})
	}
	return p
}

// loggable returns a name that a peer chose, cut short, or a mask if it holds a
// secret or a sentence.
func (x *Exchange) loggable(name string) string {
	const shorterThanAnySecret = 16
	if len(name) < shorterThanAnySecret {
		return name
	}
	if strings.Count(name, " ") > 2 {
		return defaultRedaction
	}
	text := wire.NewText(&wire.Part{Literal: name[:min(len(name), 8*maxNameBytes)]})
	found, err := x.snapshot.fallback.scanner.Scan(&text, surface.System)
	for _, f := range found {
		if f.Type == detect.Secret {
			return defaultRedaction
		}
	}
	if err != nil {
		return defaultRedaction
	}
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}
