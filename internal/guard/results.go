package guard

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/harden"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/minimise"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// historyEdit is the quarantine and minimisation of one LLM request.
type historyEdit struct {
	*trial
	ed        *jsondoc.Editor
	parts     redactions
	spotlight bool
	// vault is nil unless an enforcing policy quarantines.
	vault *quarantine.Vault
}

func (t *trial) containHistory(m *wire.Message, ed *jsondoc.Editor, spotlight bool) {
	x, entries := t.x, t.history(m)
	h := &historyEdit{trial: t, ed: ed, parts: newRedactions(t.flagged), spotlight: spotlight}
	if x.anyEnforcing(policy.PhaseRequest, hasQuarantine) {
		h.vault = x.engine.extractions().NewVault(x.quarantineKey(), x.engine.config.Limits.Body)
	}
	ages := agesOf(entries)
	isolated := map[int]*isolation{}
	var all []*isolation
	for i := range entries {
		if e := &entries[i]; isToolResult(e) {
			if r := h.isolate(e, ages[i]); r != nil {
				isolated[i], all = r, append(all, r)
			}
		}
	}
	if t.extractAll(all); t.refusal() != nil {
		return
	}
	for i := range entries {
		switch e := &entries[i]; {
		case isolated[i] != nil:
			h.release(e, isolated[i])
		case !isToolResult(e) || !h.shorten(e, ages[i]):
			h.mask(e)
		}
	}
	if h.vault != nil {
		h.vault.Settle()
		h.vault.Hidden = slices.ContainsFunc(entries, func(e wire.Entry) bool { return e.Role == wire.RoleHidden })
		if !h.vault.IsEmpty() && x.anyEnforcing(policy.PhaseResponse, hasQuarantine) {
			x.references = h.vault
		}
	}
}

// isToolResult tells a tool's result from a request's list of documents.
func isToolResult(e *wire.Entry) bool {
	return e.Role == wire.RoleResult && e.Holder.Kind() == jsondoc.Object
}

// agesOf returns the age of each entry. Text of the assistant's that ends a request
// is no answer, but the start of one.
func agesOf(entries []wire.Entry) []minimise.Age {
	ages := make([]minimise.Age, len(entries))
	var age minimise.Age
	followed := false
	for i, e := range slices.Backward(entries) {
		ages[i] = age
		byModel := e.Role == wire.RoleAssistant || e.Role == wire.RoleCall
		age.Used, followed = age.Used || byModel && followed, followed || !byModel
		if e.Opens {
			age.Turns++
		}
	}
	return ages
}

// isolate returns what is to stand for a result, or nil if no enforcing policy quarantines it.
func (h *historyEdit) isolate(e *wire.Entry, age minimise.Age) *isolation {
	if e.Tool == "" && h.vault != nil {
		e.Tool = h.x.engine.extractions().ToolOf(h.x.quarantineKey(), e.CallID)
	}
	isBare := e.Body.Value.IsEmpty() && e.Body.Attachments.IsEmpty()
	if isBare && !e.Hosted && !e.Unread && len(e.Extras()) == 0 {
		return nil
	}
	r := h.newIsolation(e.Tool)
	if r == nil {
		return nil
	}
	content := e.Content()
	raw := wire.JoinedText(content)
	sealed := h.x.quarantineKey().Unseal(raw)
	switch {
	case h.locked && h.isOwnResult(e, raw, r, sealed):
		r.extractions = sealed
		return r
	case h.locked || !e.Body.Value.Exists():
		r.note(decision.Block, "A quarantined result cannot be replaced here: the request is signed, or the result is the provider's own or not text.")
		return r
	case len(sealed) > 0:
		r.addSealed(h.x.quarantineKey(), sealed)
	case e.Tool == "":
		r.notice = quarantine.Unnamed
	case e.IsError():
		r.notice = quarantine.ToolError
	default:
		r.notice = quarantine.NoticeIn(raw)
	}
	left := h.applyRules(e, age, h.parts.texts(content, &e.Body))
	if r.notice == "" && len(sealed) == 0 {
		r.addText(h.x.quarantineKey(), left.texts)
	}
	if left.stubbed {
		r.notice = minimise.Stub
	}
	return r
}

// isOwnResult reports whether a result is, byte for byte, what went on of an MCP result.
func (h *historyEdit) isOwnResult(e *wire.Entry, raw string, r *isolation, sealed []*quarantine.Extraction) bool {
	own := quarantine.NoticeIn(raw)
	if len(sealed) == 1 && sealed[0].MadeBy(r.chain) {
		own = h.x.quarantineKey().Seal(sealed[0])
	}
	return raw != "" && raw == own && !e.Unread && len(e.Extras()) == 0
}

// release puts what may go on in the place of a quarantined result.
func (h *historyEdit) release(e *wire.Entry, r *isolation) {
	var texts []string
	for _, extraction := range r.extractions {
		if extraction != nil {
			h.vault.Add(extraction)
			texts = append(texts, extraction.Text)
		}
	}
	if r.notice != "" {
		texts = []string{r.notice}
	}
	if !h.locked { // It would have been refused, unless it is our own.
		h.replace(e, strings.Join(texts, "\n"))
	}
}

func (h *historyEdit) replace(e *wire.Entry, text string) {
	if h.spotlight && e.Body.Value.Kind() != jsondoc.Object { // Hardening wraps an object from outside.
		marker := harden.Marker([]byte(text))
		text = "<" + marker + ">\n" + text + "\n</" + marker + ">"
	}
	e.Body.Replace(h.ed, text)
	for _, extra := range e.Extras() {
		h.ed.Remove(extra)
	}
}

// shorten minimises a result, and reports whether it replaced it.
func (h *historyEdit) shorten(e *wire.Entry, age minimise.Age) bool {
	if e.Body.Value.IsEmpty() || !slices.ContainsFunc(h.cases, func(c policyCase) bool { return c.treatmentOf(e.Tool).rule != nil }) {
		return false
	}
	data := slices.DeleteFunc(e.Content(), func(p *wire.Part) bool { return !p.Nested && !p.Result && !p.Encoded })
	texts := h.parts.texts(data, &e.Body)
	for i := 0; i < len(texts) && h.vault != nil && !h.locked; i++ {
		texts[i] = h.vault.MaskText(texts[i])
	}
	left := h.applyRules(e, age, texts)
	if left.stubbed {
		h.replace(e, minimise.Stub)
	} else if left.trimmed {
		h.replace(e, left.texts[0])
	}
	return left.stubbed || left.trimmed
}

// remains is what minimisation leaves of a result's texts. Once trimmed, they are one.
type remains struct {
	texts            []string
	trimmed, stubbed bool
}

// applyRules has each policy minimise what the one before has left.
func (h *historyEdit) applyRules(e *wire.Entry, age minimise.Age, texts []string) remains {
	left := remains{texts: texts}
	for i := range h.cases {
		c := &h.cases[i]
		rule := c.treatmentOf(e.Tool).rule
		if rule == nil {
			continue
		}
		trimmed, stubs := rule.Trim(left.texts), rule.Stubs(age)
		changes := trimmed != strings.Join(left.texts, "\n") || rule.KeepsFields() && (e.Unread || len(e.Extras()) > 0)
		order := policy.Order{Rule: ruleMinimize, Reason: "A result was shortened.", Tool: e.Tool}
		switch {
		case !stubs && !changes:
		case h.locked:
			order.Reason = "A result cannot be shortened in a signed request."
			c.fallBack(order)
		default:
			c.note(decision.Redact, order)
			if left.stubbed = left.stubbed || stubs && c.enforced; changes && c.enforced {
				left.texts, left.trimmed = []string{trimmed}, true
			}
		}
	}
	return left
}

// mask puts references back where an entry holds their text.
func (h *historyEdit) mask(e *wire.Entry) {
	if h.vault == nil {
		return
	}
	byModel := e.Role == wire.RoleAssistant || e.Role == wire.RoleCall
	for _, p := range e.Parts {
		if p.Encoded || !quarantine.IsMarked(p.Value.Raw()) && (!byModel || p.Locked || !h.vault.KnowsTexts()) {
			continue
		}
		masked, changed := h.vault.Mask(h.parts.of(p).Value.Raw(), byModel)
		if !changed {
			continue
		}
		action, reason := decision.Redact, "Quarantined text was masked again."
		if h.locked || p.Locked {
			action, reason = decision.Block, "Quarantined text cannot be masked in a signed request or in signed reasoning."
		}
		for i := range h.cases {
			if c := &h.cases[i]; c.quarantines {
				c.note(action, policy.Order{Rule: ruleQuarantine, Reason: reason})
			}
		}
		overwrite(h.ed, p.Value, parseValues(string(masked))[0])
	}
}
