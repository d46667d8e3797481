package guard

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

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
