package guard

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/minimise"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// The rules under which records show these patterns.
const ruleQuarantine, ruleMinimize = "quarantine", "minimize"

// containment is a policy's Dual LLM, Context-Minimization and Plan-Then-Execute.
type containment struct {
	// treatments is parallel to spec.tools, or nil if no entry has one.
	treatments  []treatment
	quarantines bool
	planner     *planner
}

// treatment is what becomes of some tools' results. Each part may be nil.
type treatment struct {
	match    *regexp.Regexp
	form     *quarantine.Form
	endpoint *endpoint.Endpoint
	rule     *minimise.Rule
}

// specError is a fault at a path of a policy.
type specError struct {
	path string
	err  error
}

func (e *specError) Error() string { return e.path + ": " + e.err.Error() }

func hasQuarantine(spec *v1alpha1.ShieldPolicySpec) bool {
	return slices.ContainsFunc(spec.Tools, func(t v1alpha1.ToolSettings) bool { return t.Quarantine != nil })
}

func (e *Engine) loadContainment(ref bundle.Ref, spec *v1alpha1.ShieldPolicySpec) (c containment, err error) {
	if c.planner, err = e.loadPlanner(ref, spec.Plan); err != nil {
		return c, &specError{"spec.plan.endpoint", err}
	}
	c.quarantines = hasQuarantine(spec)
	if !c.quarantines && !slices.ContainsFunc(spec.Tools, func(t v1alpha1.ToolSettings) bool { return t.Minimize != nil }) {
		return c, nil
	}
	for i, tool := range spec.Tools {
		t := treatment{match: regexp.MustCompile(policy.GlobsPattern(tool.Match))}
		if tool.Minimize != nil {
			t.rule = minimise.New(tool.Minimize)
		}
		if path := fmt.Sprintf("spec.tools[%d].quarantine", i); tool.Quarantine != nil {
			if t.form, err = quarantine.Compile(tool.Quarantine); err != nil {
				return c, &specError{path, err}
			}
			if t.endpoint, err = e.endpointFor(ref, tool.Quarantine.Endpoint, endpoint.KindChat); err != nil {
				return c, &specError{path + ".endpoint", err}
			}
		}
		c.treatments = append(c.treatments, t)
	}
	return c, nil
}

// treatmentOf returns that of the first entry that matches. Only "*" matches no name.
func (c *containment) treatmentOf(tool string) (t treatment) {
	if i := slices.IndexFunc(c.treatments, func(t treatment) bool { return t.match.MatchString(tool) }); i >= 0 {
		t = c.treatments[i]
	}
	return t
}

// isolates reports whether the model may not read a tool's raw results. A tool
// without a name may be any.
func (c *containment) isolates(tool string) bool {
	return c.quarantines && (tool == "" || c.treatmentOf(tool).form != nil)
}

// contain quarantines and minimises the results in m. It comes after the decision, so
// that every policy has seen them raw, and before the other edits, which it prevails over.
func (t *trial) contain(m *wire.Message, ed *jsondoc.Editor, h *hardening) {
	treats := slices.ContainsFunc(t.cases, func(c policyCase) bool { return c.treatments != nil })
	switch {
	case !treats || !t.carriesResults() || t.refusal() != nil:
	case m.RPC != nil:
		t.containMCP(m, ed)
	default:
		t.containHistory(m, ed, h != nil && h.Spotlight)
	}
}

func (t *trial) carriesResults() bool {
	return (t.input.MCP != nil) == (t.input.Phase == policy.PhaseResponse)
}

// holdUnread refuses a message that could not be read, if it may hold a quarantined
// result: neither a rule nor the failure policy lets that by.
func (t *trial) holdUnread(action decision.Action) {
	for i := range t.cases {
		switch c := &t.cases[i]; {
		case !c.quarantines || !t.carriesResults() || c.action == decision.Block:
		case action == decision.Fail:
			c.action = decision.Fail
		default:
			c.note(action, policy.Order{Rule: ruleQuarantine, Reason: "Content that was not read may hold a quarantined result."})
		}
	}
}

func (x *Exchange) quarantineKey() quarantine.Key { return x.snapshot.canaryKey }
