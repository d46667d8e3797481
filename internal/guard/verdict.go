package guard

import (
	"fmt"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

var scopeOrder = []policy.Scope{"", policy.ScopeSpan, policy.ScopePart, policy.ScopeTool}

func widerScope(a, b policy.Scope) bool {
	return slices.Index(scopeOrder, a) > slices.Index(scopeOrder, b)
}

func (t *trial) orderRedaction(c *policyCase, order policy.Order) {
	k, tool := c.class(order.Finding), order.Tool
	isDefinition := k != nil && k.Surface == string(surface.ToolDescription)
	if k != nil && k.whole {
		if order.Scope = policy.ScopePart; isDefinition {
			order.Scope = policy.ScopeTool
		}
	}
	if isDefinition && order.Scope == policy.ScopeTool {
		tool = k.Tool
	}
	// The definition in an MCP request is that of what it calls.
	called := isDefinition && t.input.MCP != nil && t.input.Phase == policy.PhaseRequest
	switch {
	case called && order.Scope == policy.ScopeTool,
		tool != "" && slices.ContainsFunc(t.input.ToolCalls, func(call policy.ToolCall) bool { return call.Name == tool }):
		c.note(decision.Block, order)
	case called: // It was redacted when it was listed.
	case k == nil && !slices.ContainsFunc(t.input.Tools, func(declared policy.Tool) bool { return declared.Name == tool }):
	case k == nil && t.locked || k != nil && !k.Editable:
		order.Reason = addClause(order.Reason, "; it cannot be redacted here")
		c.fallBack(order)
	case k == nil:
		c.orderRemoval(tool, order.Rule)
		c.note(decision.Redact, order)
	case k.passed:
		k.scope, k.rule = order.Scope, order.Rule
		order.Reason = addClause(order.Reason, "; it has already been sent")
		c.fallBack(order)
	default:
		if widerScope(order.Scope, k.scope) {
			k.scope, k.rule = order.Scope, order.Rule
		}
		c.note(decision.Redact, order)
	}
}

// interrupt records a loss that no failure policy can avert.
func (t *trial) interrupt(err error) {
	t.interrupted = true
	for i := range t.cases {
		t.cases[i].noteFailure(decision.CauseUpstream, err)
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
