package guard

import (
	"context"
	"slices"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/flow"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	kindHiddenHistory = "hidden_history"
	// kindUntraceable is a call whose origins could not be worked out within the limits.
	kindUntraceable = "untraceable"
)

// flowRules is a policy's flow control. A policy without any has none.
type flowRules struct {
	preset v1alpha1.FlowPreset
	// table is nil without an Action-Selector.
	table flow.Table
}

func compileFlows(spec *v1alpha1.ShieldPolicySpec, program *policy.Program) *flowRules {
	anyTool := func(test func(v1alpha1.ToolSettings) bool) bool { return slices.ContainsFunc(spec.Tools, test) }
	rules := &flowRules{preset: spec.Flows.Preset}
	if !spec.Flows.LabelsFromPins && !anyTool(func(t v1alpha1.ToolSettings) bool { return len(t.Labels) > 0 }) {
		rules.preset = v1alpha1.FlowPresetNone
		counts := spec.Flows.MaxCallsPerTurn > 0 || anyTool(func(t v1alpha1.ToolSettings) bool { return t.MaxCallsPerTurn > 0 })
		if !counts && !spec.ActionSelector.Enabled && spec.Plan == nil && !hasQuarantine(spec) && !program.ReadsFlow() {
			return nil
		}
	}
	if spec.ActionSelector.Enabled {
		rules.table = flow.Table{}
		for _, row := range spec.ActionSelector.Table {
			rules.table[row.After] = row.Allow
		}
	}
	return rules
}

// flowState is what a seat keeps of an LLM request, to judge the calls of its reply.
type flowState struct {
	profiles     map[string]*toolProfile
	conversation *flow.Conversation
	// facts has the calls of the whole reply so far. gist is what the presets need:
	// one read of each sort.
	facts, gist policy.Flow
	tainted     bool
	// selection and declared are the Action-Selector's. A nil map declares every tool.
	selection flow.Selection
	declared  map[string]bool
	// tracedBytes is the size of the values in facts.
	tracedBytes int
}

func (s *flowState) remember(conversation *flow.Conversation) {
	s.conversation, s.facts = conversation, policy.Flow{Hidden: conversation.Hidden()}
	s.gist, s.tainted = s.facts, false
	for _, r := range conversation.Reads() {
		s.addRead(r)
	}
}

func (s *flowState) addRead(r flow.Read) {
	read := policy.Read{Tool: r.Tool, Labels: labelNames(r.Labels), Flagged: r.Flagged, ThisTurn: r.ThisTurn}
	s.facts.Reads, s.tainted = append(s.facts.Reads, read), s.tainted || r.Labels.Untrusted || r.Flagged
	isAlike := func(other policy.Read) bool {
		return other.Flagged == read.Flagged && slices.Equal(other.Labels, read.Labels)
	}
	if !slices.ContainsFunc(s.gist.Reads, isAlike) {
		s.gist.Reads = append(s.gist.Reads, read)
	}
}

// keptBytes returns the size of the conversations that the seats keep. It first lets
// go of them, if no more calls can come.
func (x *Exchange) keptBytes() (size int) {
	for i := range x.seats {
		switch s := &x.seats[i]; {
		case s.conversation == nil:
		case x.response.state == closed || x.response.state == passing:
			s.flowState = flowState{}
		default:
			size += s.conversation.Size() + s.tracedBytes
		}
	}
	return size
}

// judgeCall works out the facts about the newest call of an LLM's reply, and reports
// the breaches that the stock Rego sees in them.
func (t *trial) judgeCall(c *policyCase, call wire.Call) {
	if c.flows == nil || t.input.MCP != nil || t.input.Phase != policy.PhaseResponse {
		return
	}
	position := len(t.calls)
	if position > maxClasses {
		t.observeGap(&wire.Gap{Kind: wire.GapTooLarge, Detail: "the reply has more calls than flow control follows"})
		return
	}
	if c.conversation == nil { // The request was let through unread.
		unread := []flow.Step{{Role: flow.Hidden}}
		if c.remember(flow.New(unread)); c.flows.table != nil {
			c.selection = c.flows.table.Select(unread)
		}
	}
	profile := t.x.profile(c.seat, call.Name)
	ofTool, ofAll := c.conversation.Count(call.Name)
	limit := int(c.spec.Flows.MaxCallsPerTurn)
	facts := policy.CallFlow{
		Position: position, Name: call.Name, Labels: labelNames(profile.labels), CallsThisTurn: ofTool,
		Declared: c.declared == nil || call.Hosted || c.declared[call.Name], Permitted: c.selection.Permits(call.Name),
		OverLimit: profile.maxCalls > 0 && ofTool > profile.maxCalls || limit > 0 && ofAll > limit,
		Unplanned: t.isUnplanned(c, call), References: c.referencesIn(call),
	}
	if c.needsTrace(profile, call) {
		if err := c.trace(&facts, profile, call); err != nil {
			t.flagCall(c, position, kindUntraceable, detect.High, err.Error())
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), t.x.engine.config.Limits.Rego)
	defer cancel()
	kinds, err := c.program.Breaches(ctx, c.flows.preset, &c.gist, facts)
	c.fail(decision.CauseRego, err)
	for _, kind := range kinds {
		severity := detect.High
		if kind == kindHiddenHistory {
			severity = detect.Medium
		}
		t.flagCall(c, position, kind, severity, "")
	}
	if c.program.ReadsFlow() {
		c.facts.Calls = append(c.facts.Calls, facts)
	}
	if call.Hosted { // The model reads its result before the reply's next call.
		c.addRead(flow.Read{Tool: call.Name, Labels: profile.labels, ThisTurn: true})
		if c.flows.table != nil {
			c.selection = c.flows.table.Narrow(c.selection, flow.Step{Role: flow.Result, Tool: call.Name, Labels: profile.labels})
		}
	}
}

// needsTrace reports whether any Rego will look at a call's origins.
func (s *seat) needsTrace(profile *toolProfile, call wire.Call) bool {
	if s.program.ReadsFlow() {
		return true
	}
	mayBeSteered := s.facts.Hidden || s.tainted
	return s.flows.preset != v1alpha1.FlowPresetNone && mayBeSteered && (profile.labels.Sink || flow.HasURL(call.Name, call.Arguments))
}

func (s *seat) trace(into *policy.CallFlow, profile *toolProfile, call wire.Call) error {
	const valueBytes = 128
	found, err := s.conversation.Trace(call.Name, call.Arguments, profile.settings)
	into.Action, into.Hijacked = found.Action, found.Hijacked
	into.ByUser, into.ByData, into.ByHijack = found.ByUser.String(), found.ByData.String(), found.ByHijack.String()
	for _, v := range found.Values {
		into.Values = append(into.Values, policy.Value{Argument: v.Argument, Text: v.Text, Tool: v.Tool, ValueTraits: policy.ValueTraits{
			Use: string(v.Use), Form: string(v.Form), Origin: string(v.Origin), Place: string(v.Place),
			Extended: v.Extended, Cited: v.Cited, Ordered: v.Ordered, Hijacked: v.Hijacked, Allowed: v.Allowed,
		}})
		if s.program.ReadsFlow() {
			s.tracedBytes += valueBytes + len(v.Text)
		}
	}
	return err
}

// flagCall reports to one policy a flow finding about the call at a position, which
// counts from 1. By default that refuses the call, and policies/stock/reasons.rego
// says why. detail must hold no inspected text.
func (t *trial) flagCall(c *policyCase, position int, kind string, severity detect.Severity, detail string) {
	part := &wire.Part{Surface: surface.ToolCall, Tool: t.calls[position-1].Name, Locked: true}
	f := detect.Finding{Type: detect.Flow, Kind: kind, Severity: severity, Score: 1}
	key := t.classKey(part, f)
	key.Call = position
	t.count(c, key, part, f, detail, "")
}

// flowFor returns a policy's facts about the calls of this round, or nil.
func (t *trial) flowFor(c *policyCase) *policy.Flow {
	if c.conversation == nil || t.input.Phase != policy.PhaseResponse {
		return nil
	}
	round := c.facts
	round.Calls = round.Calls[min(len(t.calls)-len(t.input.ToolCalls), len(round.Calls)):]
	return &round
}
