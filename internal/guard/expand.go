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

// expansion stands before a channel, and hands it each delta once it is clear which
// references that is part of.
type expansion struct {
	expander *quarantine.Expander
	// length and splices count the text as it came. Those from next on have yet to be passed.
	length  int
	splices []jsondoc.Splice
	next    int
	waiting []*expandedPiece
}

// expandedPiece is a delta that goes through an expansion.
type expandedPiece struct {
	delta wire.Delta
	// from and to are its place in the text as it came.
	from, to int
	// piece is its place in the channel, once it is there. text is set if that is not the delta's.
	piece *piece
	text  *string
}

func (cs *channels) newExpansion(ch *channel) *expansion {
	if syntax, ok := cs.trial.syntaxOf(&ch.part); ok {
		return &expansion{expander: cs.trial.x.references.NewExpander(syntax)}
	}
	return nil
}

func (cs *channels) writeExpanding(ch *channel, d *wire.Delta) piece {
	e, text := ch.expansion, ""
	if !d.Cumulative {
		text, ch.complete = d.Value.Text(), false
	}
	p := &expandedPiece{delta: *d, from: e.length, to: e.length + len(text)}
	found, settled := e.expander.Write(text)
	e.length, e.splices, e.waiting = p.to, append(e.splices, found...), append(e.waiting, p)
	cs.trial.checkRoom()
	cs.passOn(ch, settled)
	return piece{channel: ch, value: d.Value, expanded: p}
}

// passOn gives the channel the waiting deltas that end by settled.
func (cs *channels) passOn(ch *channel, settled int) {
	e := ch.expansion
	for ; e != nil && len(e.waiting) > 0 && e.waiting[0].to <= settled; e.waiting = e.waiting[1:] {
		p := e.waiting[0]
		for e.next < len(e.splices) && e.splices[e.next].End <= p.from {
			e.next++
		}
		text, splices := p.delta.Value.Text(), clip(e.splices[e.next:], p.from, p.to)
		if p.delta.Cumulative {
			splices = clip(e.splices, 0, min(p.to, len(text)))
		}
		if len(splices) > 0 {
			text = string(jsondoc.Apply(text, splices))
			p.text = &text
		}
		complete := ch.complete
		p.piece = new(cs.append(ch, &p.delta, text))
		ch.complete = complete
	}
}

func (p *expandedPiece) edits() (splices []jsondoc.Splice, dropped bool) {
	if splices, dropped = p.piece.edits(); p.text != nil {
		splices = []jsondoc.Splice{{End: len(p.delta.Value.Bytes()), Text: string(jsondoc.Apply(*p.text, splices))}}
	}
	return splices, dropped
}
