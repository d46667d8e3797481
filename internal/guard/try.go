package guard

import (
	"errors"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// sampleAPI is the API whose exchange a [Sample] is taken to be part of.
const sampleAPI = "openai-chat"

// Sample is a text outside any exchange.
type Sample struct {
	Text         string
	Surface      surface.Surface
	Tool         string
	SystemPrompt string
}

// Result is what the policies make of a [Sample], whatever their modes.
type Result struct {
	Action decision.Action
	// Findings are in the order of [detect.Compare].
	Findings []Outcome
}

// Outcome is a finding, with the strongest action that a policy took on it.
type Outcome struct {
	detect.Finding
	Action decision.Action
}

// Try decides on a text as if it were the newest part of an LLM exchange. Every
// policy applies, whatever its hosts. Nothing is recorded.
func (e *Engine) Try(sample Sample) (Result, error) {
	x := e.Begin(Transport{})
	x.seat(x.snapshot.policies)
	phase := policy.PhaseRequest
	if slices.Contains([]surface.Surface{surface.Output, surface.Reasoning, surface.ToolCall}, sample.Surface) {
		phase = policy.PhaseResponse
	}
	t := x.newTrialFor(sampleAPI, phase)
	var request scan.Request
	if sample.SystemPrompt != "" {
		request.Prompts = []string{sample.SystemPrompt}
	}
	t.bind(&request)
	m := wire.Message{Parts: []wire.Part{{
		Surface: sample.Surface, Literal: sample.Text, Tool: sample.Tool, Latest: sample.Surface == surface.User,
		Nested: slices.Contains([]surface.Surface{surface.ToolResult, surface.ToolCall, surface.ToolDescription}, sample.Surface),
	}}}
	t.offline = true
	t.hearAppeals(m.Parts)
	t.flagged = t.examine(&m)
	t.decide(true)
	t.escalate(&m)
	flagged := flaggedPart{text: wire.NewText(&m.Parts[0])}
	for _, p := range t.flagged {
		flagged.hits = append(flagged.hits, p.hits...)
	}

	result := Result{Action: decision.Allow, Findings: outcomes(&flagged)}
	var err error
	for i := range t.cases {
		c := &t.cases[i]
		if result.Action = decision.Stronger(result.Action, c.action); c.failure != nil {
			err = errors.Join(err, errors.New(c.name+": "+c.failure.Message))
		}
	}
	return result, err
}

// outcomes merges the policies' findings, and places them in the text as it was given.
func outcomes(p *flaggedPart) []Outcome {
	var offsets []int
	for _, h := range p.hits {
		offsets = append(offsets, h.Start, h.End)
	}
	origin := p.text.Origins(offsets)
	all := make([]Outcome, len(p.hits))
	for i, h := range p.hits {
		all[i] = Outcome{h.Finding, decision.Stronger(decision.Allow, h.class.action)}
		all[i].Start, all[i].End = origin[h.Start], origin[h.End]
	}
	slices.SortFunc(all, func(a, b Outcome) int { return detect.Compare(a.Finding, b.Finding) })
	merged := all[:0]
	for _, o := range all {
		if last := len(merged) - 1; last >= 0 && merged[last].Finding == o.Finding {
			merged[last].Action = decision.Stronger(merged[last].Action, o.Action)
		} else {
			merged = append(merged, o)
		}
	}
	return merged
}
