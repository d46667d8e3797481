package guard

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxClasses bounds the distinct findings of one message, and so Rego's work.
const maxClasses = 2000

// trial is the making of one decision. For a stream it takes several rounds.
type trial struct {
	x     *Exchange
	input policy.Input
	cases []policyCase
	// calls are all tool calls so far, of which decidedCalls have had a round.
	calls        []policy.ToolCall
	decidedCalls int
	// locked says that nothing in the message can be edited.
	locked bool
}

// policyCase is one policy's view of a trial.
type policyCase struct {
	*seat
	enforced bool
	classes  []*class
	index    map[policy.Finding]*class
	// stale says that something was found since the last round.
	stale bool

	action  decision.Action
	reasons []decision.Reason
	known   map[decision.Reason]bool
	// blockedFor is the first reason to block, as the client is told it.
	blockedFor string
	// removals maps the tools to take out by name to the rule that says so.
	removals map[string]string
	failure  *decision.Failure
}

// class is the findings that Rego sees as one.
type class struct {
	policy.Finding
	path, detail string
	start, end   int
	action       decision.Action
	// scope is the redaction that rule has ordered, if any.
	scope policy.Scope
	rule  string
}

func (x *Exchange) newTrial(phase string) *trial { return x.newTrialFor(x.claim.Codec.API(), phase) }

func (x *Exchange) newTrialFor(api, phase string) *trial {
	t := &trial{x: x, cases: make([]policyCase, len(x.seats)), input: policy.Input{
		Phase: phase, API: api, Host: x.host, Model: x.model, Workload: x.engine.config.Workload,
	}}
	t.input.Workload.Principal = x.transport.Principal
	if x.isMCP() {
		t.input.MCP = &policy.MCP{Server: x.server()}
	}
	for i := range x.seats {
		t.cases[i] = policyCase{seat: &x.seats[i], enforced: x.enforces(&x.seats[i], phase), action: decision.Allow}
	}
	return t
}

// observe counts a finding in part, and returns its class.
func (t *trial) observe(c *policyCase, part *wire.Part, f detect.Finding, detail string) *class {
	key := policy.Finding{
		Type: string(f.Type), Kind: f.Kind, Severity: string(f.Severity), Score: math.Round(f.Score*100) / 100,
		Surface: string(part.Surface), Tool: part.Tool, Latest: part.Latest,
		Editable: !part.Locked && !t.locked && f.Type != detect.Uninspected,
	}
	if len(c.classes) >= maxClasses && c.index[key] == nil {
		key = policy.Finding{Type: string(detect.Uninspected), Kind: wire.GapTooLarge, Severity: string(detect.High), Score: 1}
		detail = fmt.Sprintf("the message has more than %d different findings", maxClasses)
	}
	k := c.index[key]
	if k == nil {
		k = &class{Finding: key, path: part.Value.Path(), detail: detail, start: f.Start, end: f.End}
		k.ID = "f" + strconv.Itoa(len(c.classes)+1)
		if c.index == nil {
			c.index = map[policy.Finding]*class{}
		}
		c.index[key], c.classes, c.stale = k, append(c.classes, k), true
	}
	if !part.Repeat || k.Count == 0 {
		k.Count++
		c.stale = c.stale || c.program.HasRego() // The stock rules do not count.
	}
	return k
}

func (t *trial) observeGap(gap *wire.Gap) {
	// Content of a type that is never read is routine. A failure to read is not.
	f := detect.Finding{Type: detect.Uninspected, Kind: gap.Kind, Severity: detect.Low, Score: 1}
	if gap.Detail != "" {
		f.Severity = detect.High
	}
	for i := range t.cases {
		t.observe(&t.cases[i], &wire.Part{Surface: gap.Surface, Tool: gap.Tool, Value: gap.Value}, f, gap.Detail)
	}
}

func (t *trial) observeCall(call wire.Call) {
	t.calls = append(t.calls, policy.ToolCall(call))
	for i := range t.cases {
		c := &t.cases[i]
		c.stale = true
		if rule, ok := c.removed[call.Name]; ok {
			c.blockRemovedTool(rule, call.Name)
		}
	}
}

// decide runs a round. Before the last, it asks only the policies with news, and
// shows them only the new tool calls.
func (t *trial) decide(complete bool) {
	t.input.Complete, t.input.ToolCalls = complete, t.calls
	if !complete {
		t.input.ToolCalls = t.calls[t.decidedCalls:]
	}
	t.decidedCalls = len(t.calls)
	for i := range t.cases {
		c := &t.cases[i]
		if (complete || c.stale) && (len(c.classes) > 0 || c.program.HasRego()) {
			t.ask(c)
		}
		c.stale = false
	}
}

func (t *trial) ask(c *policyCase) {
	t.input.Findings = t.input.Findings[:0]
	for _, k := range c.classes {
		t.input.Findings = append(t.input.Findings, k.Finding)
	}
	ctx, cancel := context.WithTimeout(context.Background(), t.x.engine.config.Limits.Rego)
	defer cancel()
	verdict, err := c.program.Decide(ctx, &t.input)
	c.fail(decision.CauseRego, err)
	for _, order := range verdict.Block {
		c.note(decision.Block, order)
	}
	for _, order := range verdict.Redact {
		t.orderRedaction(c, order)
	}
	for _, order := range verdict.Warn {
		c.note(decision.Warn, order)
	}
}

var scopeOrder = []policy.Scope{"", policy.ScopeSpan, policy.ScopePart, policy.ScopeTool}

func widerScope(a, b policy.Scope) bool {
	return slices.Index(scopeOrder, a) > slices.Index(scopeOrder, b)
}

func (t *trial) orderRedaction(c *policyCase, order policy.Order) {
	k, tool := c.class(order.Finding), order.Tool
	if k != nil && order.Scope == policy.ScopeTool {
		tool = k.Tool
	}
	switch {
	case tool != "" && slices.ContainsFunc(t.input.ToolCalls, func(call policy.ToolCall) bool { return call.Name == tool }):
		c.note(decision.Block, order)
	case k == nil && t.locked || k != nil && !k.Editable:
		order.Reason = addClause(order.Reason, "; it cannot be redacted here")
		if c.spec.Redaction.Fallback == v1alpha1.ActionWarn {
			c.note(decision.Warn, order)
		} else {
			c.note(decision.Block, order)
		}
	case k == nil:
		c.orderRemoval(tool, order.Rule)
		c.note(decision.Redact, order)
	default:
		if widerScope(order.Scope, k.scope) {
			k.scope, k.rule = order.Scope, order.Rule
		}
		c.note(decision.Redact, order)
	}
}

func (c *policyCase) orderRemoval(tool, rule string) {
	if c.removals == nil {
		c.removals = map[string]string{}
	}
	c.removals[tool] = rule
}

// class returns the class with this ID, or nil.
func (c *policyCase) class(id string) *class {
	if id == "" {
		return nil
	}
	n, _ := strconv.Atoi(id[1:]) // Decide only returns IDs of its input.
	return c.classes[n-1]
}

func (c *policyCase) note(action decision.Action, order policy.Order) {
	reason := decision.Reason{Action: action, Rule: order.Rule, Reason: order.Reason, Finding: order.Finding, Tool: order.Tool}
	c.action = decision.Stronger(c.action, action)
	k := c.class(order.Finding)
	if k != nil {
		k.action = decision.Stronger(k.action, action)
	}
	if action == decision.Block && c.blockedFor == "" {
		c.blockedFor = order.Reason
		if k != nil && k.detail != "" {
			c.blockedFor = addClause(c.blockedFor, ": "+k.detail)
		}
	}
	if !c.known[reason] && len(c.reasons) < 2*maxClasses {
		if c.known == nil {
			c.known = map[decision.Reason]bool{}
		}
		c.known[reason], c.reasons = true, append(c.reasons, reason)
	}
}

func addClause(sentence, clause string) string {
	return strings.TrimSuffix(sentence, ".") + clause + "."
}

func (c *policyCase) blockRemovedTool(rule, tool string) {
	c.note(decision.Block, policy.Order{Rule: rule, Reason: "The model called a tool that was withheld from it.", Tool: tool})
}

// fail notes err, if there is one. It is the one place that reads the failure policy.
func (c *policyCase) fail(cause decision.Cause, err error) {
	if err == nil {
		return
	}
	c.noteFailure(cause, err)
	if c.spec.FailurePolicy != v1alpha1.FailurePolicyIgnore {
		c.action = decision.Stronger(c.action, decision.Fail)
	}
}

func (c *policyCase) noteFailure(cause decision.Cause, err error) {
	if c.failure == nil {
		c.failure = &decision.Failure{Cause: cause, Message: err.Error()}
	}
}

func (t *trial) failAll(cause decision.Cause, err error) {
	for i := range t.cases {
		t.cases[i].fail(cause, err)
	}
}

// strongest returns the enforcing case whose action prevails, or nil.
func (t *trial) strongest() *policyCase {
	var best *policyCase
	for i := range t.cases {
		if c := &t.cases[i]; c.enforced && (best == nil || decision.Stronger(best.action, c.action) != best.action) {
			best = c
		}
	}
	return best
}

// refusal returns what to tell the client, if the message must not pass.
func (t *trial) refusal() *wire.Refusal {
	switch c := t.strongest(); {
	case c == nil:
		return nil
	case c.action == decision.Block:
		return &wire.Refusal{Message: fmt.Sprintf("Blocked by ShieldMesh: %s (decision %s)", c.blockedFor, t.x.decisionID())}
	case c.action == decision.Fail:
		why := c.failure.Message
		if c.failure.Cause == decision.CauseRego {
			why = "a policy failed or ran out of time" // Its error is for the policy's owner.
		}
		return t.x.unavailable(why)
	default:
		return nil
	}
}

func (x *Exchange) unavailable(why string) *wire.Refusal {
	return &wire.Refusal{Unavailable: true, Message: fmt.Sprintf("ShieldMesh reached no decision: %s (decision %s)", why, x.decisionID())}
}
