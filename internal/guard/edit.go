package guard

import (
	"math"

	"github.com/shieldmesh/shieldmesh/internal/harden"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// plan returns the widest redaction that enforcing policies ordered, and its spans.
func (p *flaggedPart) plan() (policy.Scope, []jsondoc.Splice) {
	var scope policy.Scope
	var r redactor
	for _, h := range p.hits {
		if h.policyCase.enforced && h.class.scope != "" {
			r.add(h.policyCase.cut(h.Finding))
			if widerScope(h.class.scope, scope) {
				scope = h.class.scope
			}
		}
	}
	return scope, r.upTo(math.MaxInt)
}

// redact carries out the plan, and reports whether there was one.
func (p *flaggedPart) redact(ed *jsondoc.Editor) bool {
	switch scope, spans := p.plan(); {
	case p.originals != nil:
		p.putBack(ed)
	case scope == "":
		return false
	case scope == policy.ScopeSpan:
		p.text.Redact(ed, spans)
	case scope == policy.ScopeTool && p.part.Definition.Exists():
		ed.Remove(p.part.Definition)
	default:
		p.text.Withhold(ed, spans, notice)
	}
	return true
}

// edit makes the redactions that the trial ordered in m.
func (t *trial) edit(m *wire.Message, flagged []flaggedPart, ed *jsondoc.Editor) {
	shortened := false
	for i := range flagged {
		p := &flagged[i]
		if !p.redact(ed) {
			continue
		}
		shortened = shortened || ed.Removed(p.part.Definition)
		if t.input.Phase == policy.PhaseResponse || p.part.Group == wire.GroupDocuments {
			t.x.markEdited(p.part.Group)
		}
	}
	if removed := t.removeTools(m, ed); (shortened || len(removed) > 0) && m.Mend != nil {
		m.Mend(ed, removed)
	}
	for _, echo := range m.PromptEchoes {
		if text := echo.Text(); t.x.hardens() && harden.Strip(text) < len(text) {
			ed.Splice(echo, []jsondoc.Splice{{Start: harden.Strip(text), End: len(text)}})
		}
	}
}

// removeTools takes out the tools that policies named or flagged, under every
// definition of that name, and returns their names. Each policy remembers its own,
// so that calls to them are refused.
func (t *trial) removeTools(m *wire.Message, ed *jsondoc.Editor) (removed map[string]bool) {
	if len(m.Tools) == 0 {
		return nil
	}
	for i := range t.cases {
		c := &t.cases[i]
		for _, k := range c.classes {
			if k.scope == policy.ScopeTool && k.Tool != "" {
				c.orderRemoval(k.Tool, k.rule)
			}
		}
		if m.RPC == nil && t.input.Phase == policy.PhaseRequest {
			c.removed = c.removals
		}
		for _, tool := range m.Tools {
			if _, ordered := c.removals[tool.Name]; ordered && c.enforced {
				if removed == nil {
					removed = map[string]bool{}
				}
				removed[tool.Name] = true
				ed.Remove(tool.Definition)
			}
		}
	}
	return removed
}

// dropDependents removes what depends on edited text, and reports whether that is
// the whole document.
func (x *Exchange) dropDependents(m *wire.Message, ed *jsondoc.Editor) (whole bool) {
	for _, d := range m.Dependents {
		switch {
		case !x.edited[d.Group]:
		case d.Replacement != "":
			ed.Replace(d.Value, d.Replacement)
		case d.Value.Parent().Exists():
			ed.Remove(d.Value)
		default:
			whole = true
		}
	}
	return whole
}
