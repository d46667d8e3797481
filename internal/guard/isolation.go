package guard

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
	"github.com/shieldmesh/shieldmesh/internal/minimise"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// extractionPatience bounds the extractions of one message, unless one endpoint alone
// may take longer. It is below the message timeout that Envoy is given.
const extractionPatience = 25 * time.Second

var errExtractionsLate = errors.New("the quarantined results were not all extracted in time")

// isolation is one quarantined result.
type isolation struct {
	tool string
	// owners are the enforcing policies that quarantine it, and chain their extractors.
	owners []*policyCase
	chain  quarantine.Chain
	// notice, if it is set, is all that goes on.
	notice string
	// extractions has a place for each of jobs, and then those that needed none.
	jobs        []*quarantine.Job
	extractions []*quarantine.Extraction
}

// newIsolation notes the quarantine of a tool's result, and returns nil unless it is enforced.
func (t *trial) newIsolation(tool string) *isolation {
	r := &isolation{tool: tool}
	for i := range t.cases {
		c := &t.cases[i]
		if !c.isolates(tool) {
			continue
		}
		c.note(decision.Redact, policy.Order{Rule: ruleQuarantine, Reason: "A result was quarantined.", Tool: tool})
		if !c.enforced {
			continue
		}
		if r.owners = append(r.owners, c); tool != "" {
			treatment := c.treatmentOf(tool)
			r.chain = r.chain.With(quarantine.Extractor{Form: treatment.form, Model: treatment.endpoint})
		}
	}
	if r.owners == nil {
		return nil
	}
	return r
}

func (r *isolation) note(action decision.Action, reason string) {
	for _, c := range r.owners {
		c.note(action, policy.Order{Rule: ruleQuarantine, Reason: reason, Tool: r.tool})
	}
}

// addText has the result's texts extracted, unless nothing is left of them to read.
func (r *isolation) addText(key quarantine.Key, texts []string) {
	switch text := strings.Join(texts, "\n"); {
	case text == notice || text == `{"notice":`+jsondoc.Quote(notice)+`}`:
		r.notice = notice
	case strings.TrimSpace(text) == "" || text == minimise.NoFields:
		r.notice = quarantine.Failed
	default:
		r.jobs, r.extractions = []*quarantine.Job{key.NewJob(r.chain, text, nil)}, []*quarantine.Extraction{nil}
	}
}

// addSealed lets extractions stand for the result. Those of other policies are
// extracted from in turn.
func (r *isolation) addSealed(key quarantine.Key, sealed []*quarantine.Extraction) {
	var ready []*quarantine.Extraction
	for _, e := range sealed {
		if r.chain == nil || e.MadeBy(r.chain) {
			ready = append(ready, e)
		} else {
			r.jobs = append(r.jobs, key.NewJob(r.chain, e.Text, e.References))
		}
	}
	r.extractions = append(make([]*quarantine.Extraction, len(r.jobs)), ready...)
}

// errand is a job that needs a model.
type errand struct {
	result     *isolation
	index      int
	extraction *quarantine.Extraction
	err        error
}

// extractAll fills in the results' extractions. One that fails leaves a notice.
func (t *trial) extractAll(results []*isolation) {
	if len(results) == 0 || t.refusal() != nil {
		return
	}
	var errands []errand
	for _, r := range results {
		for i, job := range r.jobs {
			if r.extractions[i] = t.x.engine.extractions().Known(job); r.extractions[i] == nil && r.notice == "" {
				errands = append(errands, errand{result: r, index: i})
			}
		}
	}
	if len(errands) > 0 {
		t.runErrands(errands)
	}
	for _, r := range results {
		if r.notice == "" && slices.Contains(r.extractions, nil) {
			r.notice = quarantine.Failed
			r.fail(errExtractionsLate) // An earlier failure stands.
		}
		if r.notice == "" && slices.ContainsFunc(r.extractions, func(e *quarantine.Extraction) bool { return e.Text == quarantine.Failed }) {
			r.note(decision.Redact, "No valid values could be extracted from a result.")
		}
	}
}

func (r *isolation) fail(err error) {
	for _, c := range r.owners {
		c.fail(decision.CauseDetector, err)
	}
}

// runErrands runs as many at once as the endpoints take. A call that has begun is
// finished even if the exchange is not, since others may share it and a retry needs it.
func (t *trial) runErrands(errands []errand) {
	width, patience := len(errands), extractionPatience
	queue, done := make(chan errand, len(errands)), make(chan errand, len(errands))
	for _, e := range errands {
		queue <- e
		for _, c := range e.result.owners {
			model := c.treatmentOf(e.result.tool).endpoint
			width, patience = min(width, model.Concurrency()), max(patience, model.Timeout())
		}
	}
	close(queue)
	ctx, cancel := context.WithTimeout(t.x.callContext(), patience)
	defer cancel()
	store := t.x.engine.extractions()
	for range width {
		go func() {
			for e := range queue {
				if ctx.Err() != nil {
					return
				}
				if !survives(func() { e.extraction, e.err = store.Extract(context.WithoutCancel(ctx), e.result.jobs[e.index]) }) {
					e.err = errPanic
				}
				done <- e
			}
		}()
	}
	for range errands {
		select {
		case e := <-done:
			e.result.extractions[e.index] = e.extraction
			if e.result.fail(e.err); t.refusal() != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// containMCP quarantines a tool's result on its way from the server.
func (t *trial) containMCP(m *wire.Message, ed *jsondoc.Editor) {
	t.dropOutputSchemas(m, ed)
	rpc := m.RPC
	// A result that names no tool may be any tool's. An error may be any request's.
	failures := rpc.Errors()
	if len(rpc.Results) == 0 && (len(failures) == 0 || rpc.Tool == "") {
		return
	}
	r := t.newIsolation(rpc.Tool)
	if r == nil {
		return
	}
	t.promised = promise{}
	for _, failure := range failures {
		rpc.ReplaceError(ed, failure, quarantine.ToolError)
	}
	switch {
	case len(rpc.Results) == 0:
		return
	case rpc.Tool == "":
		r.notice = quarantine.Unnamed
	case slices.ContainsFunc(rpc.Results, func(v jsondoc.Value) bool { return v.Get("isError").Kind() == jsondoc.True }):
		r.notice = quarantine.ToolError
	default:
		r.addText(t.x.quarantineKey(), t.resultTexts(m))
	}
	t.extractAll([]*isolation{r})
	text := r.notice
	if text == "" && r.extractions[0] != nil {
		text = t.x.quarantineKey().Seal(r.extractions[0])
	}
	for _, result := range rpc.Results {
		rpc.ReplaceResult(ed, result, text, !strings.HasPrefix(text, "{"))
	}
}

// resultTexts returns the data of an MCP result, without a text that only repeats its
// structured content.
func (t *trial) resultTexts(m *wire.Message) (texts []string) {
	parts, seen := newRedactions(t.flagged), map[string]bool{}
	for i := range m.Parts {
		if !isResultData(&m.Parts[i]) {
			continue
		}
		text := parts.text(&m.Parts[i])
		identity := text
		if value, err := jsonvalue.Decode([]byte(text)); err == nil {
			identity = jsonvalue.Canonical(value)
		}
		if !seen[identity] {
			seen[identity], texts = true, append(texts, text)
		}
	}
	return texts
}

// dropOutputSchemas lists quarantined tools without them, since clients would hold an
// extraction to the schema of the raw result. The filter still checks that.
func (t *trial) dropOutputSchemas(m *wire.Message, ed *jsondoc.Editor) {
	dropped := false
	for _, tool := range m.Tools {
		declared := tool.Definition.Get("outputSchema")
		for i := 0; i < len(t.cases) && declared.Exists(); i++ {
			if c := &t.cases[i]; c.isolates(tool.Name) {
				c.note(decision.Redact, policy.Order{Rule: ruleQuarantine, Reason: "A quarantined tool was listed without its output schema.", Tool: tool.Name})
				if c.enforced {
					ed.Remove(declared)
					dropped = true
				}
			}
		}
	}
	if dropped && m.Mend != nil {
		m.Mend(ed, nil)
	}
}
