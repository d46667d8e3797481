package guard

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxClasses bounds the distinct findings of one message, and so Rego's work.
const maxClasses = 2000

// callOverhead is roughly what a trial and a codec keep of a call beside its texts.
const callOverhead = 256

// trial is the making of one decision. For a stream it takes several rounds.
type trial struct {
	x     *Exchange
	input policy.Input
	cases []policyCase
	// request is the message, if that is an LLM request. turn is set when first needed.
	request *wire.Message
	turn    *turn
	// traceParent is the trace context in an MCP request.
	traceParent string
	// calls are all tool calls so far, of which decidedCalls have had a round.
	calls        []policy.ToolCall
	decidedCalls int
	callBytes    int
	// sentCalls counts those that can no longer be taken out of the reply.
	sentCalls int
	// entries are those of [trial.history], once it has been asked.
	entries []wire.Entry
	// unread says that some of the message could not be read.
	unread bool
	// locked says that nothing in the message can be edited.
	locked bool
	// offline says that no traffic is at stake, so every policy's judges are waited for.
	offline bool
	// adjourned is the judges that run beside the upstream, and sent says that the request has left without them.
	adjourned *hearing
	sent      bool
	// calledParts are the definitions, as last listed, of what an MCP request calls.
	calledParts []*wire.Part
	// interrupted says that the upstream failed, and we cut something off.
	interrupted bool
	// flagged holds the parts with findings, unless the message is a stream.
	flagged []flaggedPart
	// server and promised are set for MCP.
	server   server
	promised promise
	// baseline, if it is set, is the input of the cluster's policies. everyCase is
	// set while cases holds only those of one pass. See [trial.examineMCP].
	baseline  *policy.Input
	everyCase []policyCase
}

func (x *Exchange) newTrial(phase string) *trial { return x.newTrialFor(x.claim.Codec.API(), phase) }

func (x *Exchange) newTrialFor(api, phase string) *trial {
	t := &trial{x: x, cases: make([]policyCase, len(x.seats)), input: policy.Input{
		Phase: phase, API: api, Host: x.host, Model: x.model, Workload: x.snapshot.workload,
	}}
	t.input.Workload.Principal = x.transport.Principal
	if x.isMCP() {
		t.server = x.server(x.head.Path)
		t.input.MCP = &policy.MCP{Server: t.server.name}
	}
	for i := range x.seats {
		t.cases[i] = policyCase{seat: &x.seats[i], enforced: x.enforces(&x.seats[i], phase), action: decision.Allow}
	}
	return t
}

// observe counts a finding in part, and returns its class.
func (t *trial) observe(c *policyCase, part *wire.Part, f detect.Finding, detail string) *class {
	return t.count(c, t.classKey(part, f), part, f, detail, "")
}

// classKey returns what Rego sees of a finding in part.
func (t *trial) classKey(part *wire.Part, f detect.Finding) policy.Finding {
	return policy.Finding{
		Type: string(f.Type), Kind: f.Kind, Severity: string(f.Severity), Score: math.Round(f.Score*100) / 100,
		Surface: string(part.Surface), Tool: part.Tool, Latest: part.Latest,
		Editable: !part.Locked && !t.locked && f.Type != detect.Uninspected,
	}
}

// count adds a finding to the class of key. An exception may know it by its fingerprint.
func (t *trial) count(c *policyCase, key policy.Finding, part *wire.Part, f detect.Finding, detail, fingerprint string) *class {
	key.Exception = c.exceptions.Covering(&key, fingerprint, &t.input.Workload)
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
		if k.Count++; t.isResent(part) {
			k.resent++
		}
		c.stale = c.stale || c.program.HasRego() // The stock rules do not count.
	}
	return k
}

func (t *trial) observeGap(gap *wire.Gap) {
	// Content of a type that is never read is routine. A failure to read is not.
	f := detect.Finding{Type: detect.Uninspected, Kind: gap.Kind, Severity: detect.Low, Score: 1}
	if gap.Detail != "" {
		f.Severity, t.unread = detect.High, true
	}
	for i := range t.cases {
		t.observe(&t.cases[i], &wire.Part{Surface: gap.Surface, Tool: gap.Tool, Value: gap.Value}, f, gap.Detail)
	}
}

func (t *trial) observeCall(call wire.Call) {
	call = t.expandCall(call)
	t.calls = append(t.calls, policy.ToolCall{ID: call.ID, Name: call.Name, Arguments: call.Arguments})
	t.callBytes += callOverhead + len(call.ID) + len(call.Name) + len(call.Arguments)
	for i := range t.cases {
		c := &t.cases[i]
		c.stale = true
		if rule, ok := c.removed[call.Name]; ok && rule != ruleWithheld {
			c.blockRemovedTool(rule, call.Name)
		}
		t.judgeCall(c, call)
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
		if complete {
			c.fail(decision.CausePolicy, c.broken)
		}
		if (complete || c.stale) && (len(c.classes) > 0 || c.program.HasRego()) {
			t.ask(c)
		}
		c.stale = false
	}
	if t.unread {
		t.holdUnread(decision.Block)
	}
}

func (t *trial) ask(c *policyCase) {
	t.input.Findings, t.input.Flow = c.appendFindings(t.input.Findings[:0]), t.flowFor(c)
	ctx, cancel := context.WithTimeout(context.Background(), t.x.engine.config.Limits.Rego)
	defer cancel()
	verdict, err := c.program.Decide(ctx, t.inputFor(c))
	c.fail(decision.CauseRego, err)
	for _, order := range verdict.Block {
		t.orderBlock(c, order)
	}
	for _, order := range verdict.Redact {
		t.orderRedaction(c, order)
	}
	for _, order := range verdict.Warn {
		c.note(decision.Warn, order)
	}
	for _, k := range c.classes {
		k.passed = k.passed || k.scope == ""
	}
}

func (t *trial) failAll(cause decision.Cause, err error) {
	for i := range t.cases {
		t.cases[i].fail(cause, err)
	}
	t.holdUnread(decision.Fail)
}
