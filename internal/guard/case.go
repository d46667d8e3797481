package guard

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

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
	// overruled holds the parts whose injection findings a judge has cleared.
	overruled map[*wire.Part]bool
	// removals maps the tools to take out by name to the rule that says so.
	removals map[string]string
	// omissions maps the positions of the calls to take out of a reply to their orders.
	omissions map[int]policy.Order
	failure   *decision.Failure
}

// class is the findings that Rego sees as one.
type class struct {
	policy.Finding
	evidence
	path, detail string
	start, end   int
	action       decision.Action
	// whole says that it concerns a whole part, so a span is not enough to redact.
	whole bool
	// passed says that a round of a stream has let it go by.
	passed bool
	// scope is the redaction that rule has ordered, if any.
	scope policy.Scope
	rule  string
}

// appendFindings appends the classes as Rego sees them.
func (c *policyCase) appendFindings(findings []policy.Finding) []policy.Finding {
	findings = slices.Grow(findings, len(c.classes))
	for _, k := range c.classes {
		findings = append(findings, k.Finding)
	}
	return findings
}

// fallBack settles a redaction that cannot be made.
func (c *policyCase) fallBack(order policy.Order) {
	if c.spec.Redaction.Fallback == v1alpha1.ActionWarn {
		c.note(decision.Warn, order)
	} else {
		c.note(decision.Block, order)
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
