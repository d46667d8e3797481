package guard

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/flow"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// history returns the conversation of the LLM request m, which it works out once.
func (t *trial) history(m *wire.Message) []wire.Entry {
	if t.entries == nil {
		t.entries = m.History()
	}
	return t.entries
}

// stepOf returns an entry as a policy sees it, without its texts. The model's own
// words make no step.
func (t *trial) stepOf(c *policyCase, e *wire.Entry) (step flow.Step, ok bool) {
	step = flow.Step{Opens: e.Opens, Tool: e.Tool, CallID: e.CallID}
	switch e.Role {
	case wire.RoleAssistant:
		return step, false
	case wire.RoleUser:
		step.Role = flow.User
	case wire.RoleSystem:
		step.Role = flow.System
	case wire.RoleCall:
		step.Role = flow.Call
	case wire.RoleResult:
		step.Role, step.Labels = flow.Result, t.x.profile(c.seat, e.Tool).labels
	case wire.RoleHidden:
		step.Role = flow.Hidden
	}
	return step, true
}

// keepConversation copies what the model is about to read, for the policies that
// will judge its calls: the request's body is gone by then.
func (t *trial) keepConversation(m *wire.Message) {
	var r *reading
	for i := range t.cases {
		c := &t.cases[i]
		if c.flows == nil {
			continue
		}
		if r == nil {
			r = newReading(t.flagged)
		}
		var steps []flow.Step
		for _, e := range t.history(m) {
			if step, ok := t.stepOf(c, &e); ok {
				steps = r.appendSteps(steps, step, &e, c)
			}
		}
		c.remember(flow.New(steps))
	}
}

// reading is the parts of a request as the model gets them.
type reading struct {
	flagged map[*wire.Part][]*flaggedPart
	// texts are shared by the policies.
	texts map[*wire.Part]string
}

func newReading(flagged []flaggedPart) *reading {
	r := &reading{flagged: map[*wire.Part][]*flaggedPart{}, texts: map[*wire.Part]string{}}
	for i := range flagged {
		r.flagged[flagged[i].part] = append(r.flagged[flagged[i].part], &flagged[i])
	}
	return r
}

// appendSteps appends step with its texts, after any documents that are attached to it.
func (r *reading) appendSteps(steps []flow.Step, step flow.Step, e *wire.Entry, c *policyCase) []flow.Step {
	if step.Role == flow.Call {
		arguments := e.Arguments.Raw()
		if e.Arguments.Kind() == jsondoc.String {
			arguments = e.Arguments.Bytes()
		}
		step.Texts = []string{string(arguments)}
		return append(steps, step)
	}
	documents := flow.Step{Role: flow.Result, Labels: flow.Labels{Untrusted: true}}
	withheld := false
	for _, p := range e.Parts {
		into := &step
		if p.Group == wire.GroupDocuments && step.Role != flow.Result {
			into = &documents
		}
		if slices.ContainsFunc(r.flagged[p], (*flaggedPart).isWithheld) {
			withheld = true
			continue
		}
		if into.Texts = append(into.Texts, r.text(p)); into.Role == flow.Result {
			into.Flagged = append(into.Flagged, r.injections(p, c)...)
		}
	}
	if len(documents.Texts) > 0 {
		steps = append(steps, documents)
	}
	step.Withheld = withheld && len(step.Texts) == 0 && !e.Unread
	return append(steps, step)
}

func (r *reading) text(p *wire.Part) string {
	if _, copied := r.texts[p]; !copied {
		var text strings.Builder
		text.WriteString(wire.JoinedText([]*wire.Part{p}))
		for _, more := range p.More {
			text.Write(more.Bytes())
		}
		r.texts[p] = text.String()
	}
	return r.texts[p]
}

// injections quotes the spans of a part in which a policy's detectors found one,
// whatever the policy does about them, unless it has excepted them.
func (r *reading) injections(p *wire.Part, c *policyCase) (spans []string) {
	const maxQuoteBytes = 4 << 10
	for _, flagged := range r.flagged[p] {
		for _, h := range flagged.hits {
			if h.policyCase != c || h.Type != detect.Injection || h.Severity == detect.Low || h.class.Exception != "" {
				continue
			}
			span := "" // That stands for the whole result.
			if h.End-h.Start <= maxQuoteBytes {
				span = strings.Clone(flagged.text.String()[h.Start:h.End])
			}
			spans = append(spans, span)
		}
	}
	return spans
}

// isWithheld reports whether a notice takes the place of all of the part.
func (p *flaggedPart) isWithheld() bool {
	scope, _ := p.plan()
	kind := p.part.Value.Kind()
	return scope == policy.ScopePart && (p.part.Encoded || kind == jsondoc.String || kind == jsondoc.Object && p.part.Nested)
}
