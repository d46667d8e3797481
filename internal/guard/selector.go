package guard

import (
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/flow"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// kindNotPermitted is a tool that the Action-Selector's table rules out, as a
	// definition or as a call.
	kindNotPermitted = "not_permitted"
	// ruleWithheld is the default that withholds one. A call to it is a finding of its own.
	ruleWithheld = "default/flow-withheld"
)

// selectTools works out what each Action-Selector permits in reply to the LLM request
// m, and reports the other tools' definitions, which the stock Rego withholds.
func (t *trial) selectTools(m *wire.Message) {
	for i := range t.cases {
		c := &t.cases[i]
		if c.flows == nil || c.flows.table == nil {
			continue
		}
		var steps []flow.Step
		for _, e := range t.history(m) {
			if step, ok := t.stepOf(c, &e); ok {
				steps = append(steps, step)
			}
		}
		c.selection, c.declared = c.flows.table.Select(steps), map[string]bool{}
		for _, tool := range m.Tools {
			if c.declared[tool.Name] = true; !c.selection.Permits(tool.Name) {
				f := detect.Finding{Type: detect.Flow, Kind: kindNotPermitted, Severity: detect.Medium, Score: 1}
				t.flag(definitionPart(tool.Name, tool.Definition), f, "", func(other *policyCase) bool { return other == c })
			}
		}
	}
}
