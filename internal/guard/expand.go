package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// References are expanded before a reply is examined, so detectors and Rego see what
// the client will. A call with expanded text is held like any other, and is refused
// unless Rego allows it.

// syntaxOf returns the syntax of a text of the reply, if its references are to be expanded.
func (t *trial) syntaxOf(p *wire.Part) (syntax quarantine.Syntax, ok bool) {
	switch {
	case t.x.references == nil || t.input.Phase != policy.PhaseResponse || p.Locked || p.Encoded:
		return syntax, false
	case p.Surface == surface.ToolCall && p.Label != "":
		return quarantine.Plain, true
	case p.Surface == surface.ToolCall:
		return quarantine.Arguments, true
	default:
		return quarantine.Answer, p.Surface == surface.Output
	}
}

// expandPart points p at a copy with its references expanded, and returns the values
// that it had. It returns nil if nothing is to expand.
func (t *trial) expandPart(p *wire.Part) (originals []jsondoc.Value) {
	syntax, ok := t.syntaxOf(p)
	if !ok || p.Value.IsName() {
		return nil
	}
	originals = valuesOf(p)
	texts, length := make([]string, len(originals)), 0
	for i, v := range originals {
		texts[i] = wire.JoinedText([]*wire.Part{{Value: v}})
	}
	if p.Value.Kind() != jsondoc.String {
		syntax = quarantine.Arguments
	}
	var splices []jsondoc.Splice
	expander := t.x.references.NewExpander(syntax)
	for _, text := range texts {
		found, _ := expander.Write(text)
		splices = append(splices, found...)
	}
	if t.checkRoom(); splices == nil {
		return nil
	}
	for i, text := range texts {
		texts[i] = string(jsondoc.Apply(text, clip(splices, length, length+len(text))))
		if length += len(text); originals[i].Kind() == jsondoc.String {
			texts[i] = jsondoc.Quote(texts[i])
		}
	}
	setValues(p, parseValues(texts...))
	return originals
}

// putBack writes an expanded part, with its redactions, where it came from.
func (p *flaggedPart) putBack(ed *jsondoc.Editor) {
	for i, v := range valuesOf(p.redactedCopy()) {
		overwrite(ed, p.originals[i], v)
	}
}

// expandCall returns a call of an LLM's reply as the client will get it.
func (t *trial) expandCall(call wire.Call) wire.Call {
	// A short ID, such as call_0, is not one conversation's own.
	const minIDBytes = 16
	x := t.x
	if t.input.MCP != nil || t.input.Phase != policy.PhaseResponse {
		return call
	}
	if len(call.ID) >= minIDBytes && slices.ContainsFunc(t.cases, func(c policyCase) bool { return c.quarantines }) {
		x.engine.extractions().NoteCall(x.quarantineKey(), call.ID, call.Name)
	}
	if x.references != nil {
		call.Arguments = []byte(x.references.Expand(string(call.Arguments), quarantine.Arguments))
		t.checkRoom()
	}
	return call
}

func (t *trial) checkRoom() {
	if t.x.references.Exhausted() {
		t.observeGap(tooLarge("the text that the reply's references stand for", "--max-body", t.x.engine.config.Limits.Body))
	}
}

// referencesIn lists the arguments of a call that hold quarantined text.
func (s *seat) referencesIn(call wire.Call) (references []policy.Reference) {
	if !s.quarantines {
		return nil
	}
	var allowed []string
	if i := slices.IndexFunc(s.treatments, func(t treatment) bool { return t.match.MatchString(call.Name) }); i >= 0 {
		allowed = s.spec.Tools[i].ReferenceArguments
	}
	for _, argument := range quarantine.ExpandedIn(call.Arguments) {
		references = append(references, policy.Reference{Argument: argument, Allowed: slices.Contains(allowed, argument) || slices.Contains(allowed, "*")})
	}
	return references
}

// referenceBytes returns what the exchange holds for expansions, while they can be needed.
func (x *Exchange) referenceBytes() int {
	if x.references == nil || x.response.state == closed || x.response.state == passing {
		return 0
	}
	return x.references.Size()
}
