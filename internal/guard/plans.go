package guard

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/plan"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// planner is a policy's Plan-Then-Execute.
type planner struct {
	endpoint          *endpoint.Endpoint
	exempt, described *regexp.Regexp
	// spare holds a token for each call that no traffic waits for.
	spare chan struct{}
}

func (e *Engine) loadPlanner(ref bundle.Ref, spec *v1alpha1.Plan) (p *planner, err error) {
	if spec == nil {
		return p, nil
	}
	model, err := e.endpointFor(ref, spec.Endpoint, endpoint.KindChat)
	if err != nil {
		return nil, err
	}
	return &planner{
		endpoint: model, spare: make(chan struct{}, max(model.Concurrency()/2, 1)),
		exempt: regexp.MustCompile(policy.GlobsPattern(spec.Exempt...)), described: regexp.MustCompile(policy.GlobsPattern(spec.TrustDescriptions...)),
	}, nil
}

// planning is the plan of a request's turn. Its fields may be read once done is closed.
type planning struct {
	done chan struct{}
	plan plan.Plan
	err  error
}

func (x *Exchange) planScope(s *seat) string {
	return strings.Join([]string{x.snapshot.tenant, s.name, s.revision}, " ")
}

// startPlans has the plans for the LLM request m made while the model works on it.
func (t *trial) startPlans(m *wire.Message) {
	for i := range t.cases {
		if c := &t.cases[i]; c.planner != nil {
			c.planning = &planning{done: make(chan struct{})}
			t.startPlan(c, m)
		}
	}
}

func (t *trial) startPlan(c *policyCase, m *wire.Message) {
	x, entries, p := t.x, t.history(m), c.planning
	book, scope := x.engine.plans(), x.planScope(c.seat)
	end := len(entries) // The trusted text ends with the message that opens the turn.
	for end > 0 && !entries[end-1].Opens {
		end--
	}
	isResult := func(e wire.Entry) bool { return e.Role == wire.RoleResult && e.CallID != "" }
	if end == 0 && slices.ContainsFunc(entries, func(e wire.Entry) bool { return e.Role == wire.RoleHidden }) {
		if i := slices.IndexFunc(entries, isResult); i >= 0 {
			p.plan = book.Linked(scope, entries[i].CallID)
		}
		close(p.done)
		return
	}
	for end < len(entries) && entries[end].Role == wire.RoleSystem && (end == 0 || entries[end-1].Role == wire.RoleSystem) {
		end++ // Without a user, the system prompt is the task.
	}
	begun := slices.ContainsFunc(entries[end:], func(e wire.Entry) bool { return e.Role == wire.RoleResult })
	question := plan.NewQuestion(scope, t.trustedMessages(c, entries[:end]), c.plannable(m.Tools), begun)
	var known bool
	if p.plan, known = book.Known(question); known {
		close(p.done)
		return
	}
	planner, aside := c.planner, !x.enforces(c.seat, policy.PhaseResponse)
	if aside {
		select {
		case planner.spare <- struct{}{}:
		default:
			return
		}
	}
	ctx := context.WithoutCancel(x.callContext()) // The turn's next request needs it too.
	go func() {
		defer close(p.done)
		if !survives(func() { p.plan, p.err = book.Make(ctx, planner.endpoint, question) }) {
			p.err = errPanic
		}
		if aside {
			<-planner.spare
		}
	}()
}

// trustedMessages returns the system prompt, the user's own words, and what the model
// wrote before it had read anything else, as the redactions leave them.
func (t *trial) trustedMessages(c *policyCase, entries []wire.Entry) (messages []plan.Message) {
	parts, exposed := newRedactions(t.flagged), false
	for _, e := range entries {
		var on surface.Surface
		switch {
		case e.Role == wire.RoleSystem:
			on = surface.System
		case e.Opens:
			on = surface.User
		case e.Role == wire.RoleAssistant && !exposed:
			on = surface.Assistant
		}
		exposed = exposed || e.Unread || e.Role == wire.RoleHidden || e.Role == wire.RoleResult && t.x.profile(c.seat, e.Tool).labels.Untrusted
		var texts []string
		for _, p := range e.Parts {
			if isAttached := p.Group == wire.GroupDocuments || p.Encoded; isAttached {
				exposed = true
			} else if p.Surface == on {
				texts = append(texts, parts.text(p))
			}
		}
		text := strings.Join(texts, "\n")
		if t.x.references != nil {
			text = t.x.references.MaskText(text)
		}
		if text != "" {
			messages = append(messages, plan.Message{Role: string(on), Text: text})
		}
	}
	return messages
}

func (s *seat) plannable(declared []wire.Tool) (tools []plan.Tool) {
	for _, tool := range declared {
		if s.planner.exempt.MatchString(tool.Name) {
			continue
		}
		offered := plan.Tool{Name: tool.Name}
		if rule, removed := s.removed[tool.Name]; s.planner.described.MatchString(tool.Name) && (!removed || rule == ruleWithheld) {
			offered.Description = tool.Description()
		}
		tools = append(tools, offered)
	}
	return tools
}

// isUnplanned reports whether a policy's plan rules a call out. It waits for the plan
// if the policy is enforced. Without one, the failure policy decides.
func (t *trial) isUnplanned(c *policyCase, call wire.Call) bool {
	if c.planner == nil {
		return false
	}
	isExempt := call.Name != "" && c.planner.exempt.MatchString(call.Name)
	p := c.planning
	if p == nil { // The request was let through unread.
		return !isExempt
	}
	if c.enforced {
		select {
		case <-p.done:
		case <-t.x.callContext().Done():
		}
	}
	select {
	case <-p.done:
	default:
		if c.enforced {
			c.fail(decision.CauseDetector, context.Canceled)
		}
		t.noteUnjudged(c, &wire.Part{Surface: surface.ToolCall, Tool: call.Name}, "the plan was not ready")
		return false
	}
	if p.err != nil {
		if !isExempt {
			c.fail(decision.CauseDetector, p.err)
		}
		return false
	}
	if call.ID != "" {
		t.x.engine.plans().Link(t.x.planScope(c.seat), call.ID, p.plan)
	}
	return !isExempt && !p.plan.Has(call.Name)
}
