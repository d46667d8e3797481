package guard

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	// maxOpenChannels bounds the texts and calls that a stream has open at once.
	maxOpenChannels = 1024
	// contextBytes is how much of an ended text is kept, in case it goes on.
	contextBytes = 256
)

// channel is one text of a stream.
type channel struct {
	id   wire.Channel
	part wire.Part
	// length is the bytes so far, of which settled can no longer join a finding.
	length, settled int
	ended           bool
	redactor        redactor
	// complete says that the text has been declared whole, and has not grown since.
	complete bool
	// resumedAt is the length of the text that had left before the channel went on.
	resumedAt int
	// watchedOnly says that no policy is enforced, so nothing waits.
	watchedOnly bool

	// scans holds a stream for each policy, and tail the end of the text: what a
	// finding may yet cover, and some more.
	scans []scan.Stream
	tail  []byte

	// call is set if the text is a tool call's arguments, which are scanned whole.
	call      *wire.Call
	arguments []byte
	// abandoned says that the call was never finished, so its events are dropped.
	abandoned bool
	// expansion is set if the text may refer to quarantined text.
	expansion *expansion
}

// piece is one event's share of a channel.
type piece struct {
	channel    *channel
	value      jsondoc.Value
	start, end int
	cumulative bool
	// expanded, if it is set, has the place of the piece, once that is known.
	expanded *expandedPiece
}

func (p piece) isSettled() bool {
	if p.expanded != nil {
		return p.expanded.piece != nil && p.expanded.piece.isSettled()
	}
	return p.channel.ended || p.channel.call == nil && p.end <= p.channel.settled || p.channel.watchedOnly
}

func (p piece) edits() (splices []jsondoc.Splice, dropped bool) {
	if p.expanded != nil {
		return p.expanded.edits()
	}
	if p.cumulative {
		return p.channel.redactor.upTo(p.end), false
	}
	return p.channel.redactor.take(p.start, p.end), p.channel.abandoned
}

// channels scans the texts of a stream.
type channels struct {
	trial *trial
	open  []*channel
	// ended holds the latest texts that have ended.
	ended []*channel
	// found and calls await the next round.
	found []channelHit
	calls []endedCall
	// size is the bytes of the arguments that are held.
	size int
}

type channelHit struct {
	hit
	channel *channel
}

type endedCall struct {
	flaggedPart
	channel *channel
}

func (cs *channels) write(d *wire.Delta) piece {
	ch := cs.channel(d)
	if ch.expansion != nil {
		return cs.writeExpanding(ch, d)
	}
	if d.Cumulative {
		return cs.append(ch, d, "")
	}
	return cs.append(ch, d, d.Value.Text())
}

// append adds text to the channel, as the share of d.
func (cs *channels) append(ch *channel, d *wire.Delta, text string) piece {
	p := piece{channel: ch, value: d.Value, start: ch.length, end: ch.length, cumulative: d.Cumulative}
	switch {
	case d.Cumulative:
	case ch.call != nil:
		ch.arguments, ch.length, cs.size = append(ch.arguments, text...), ch.length+len(text), cs.size+len(text)
	default:
		ch.part.Locked = ch.part.Locked || d.Locked
		ch.part.Value, ch.complete = d.Value, false
		cs.scan(ch, text)
		ch.part.Value = jsondoc.Value{}
	}
	p.end = ch.length
	return p
}

// channel returns the open channel of d, which it may have to start.
func (cs *channels) channel(d *wire.Delta) *channel {
	for _, ch := range slices.Backward(cs.open) {
		if ch.id == d.Channel {
			return ch
		}
	}
	if len(cs.open) == maxOpenChannels {
		cs.trial.observeGap(&wire.Gap{Kind: wire.GapTooLarge, Detail: fmt.Sprintf("the stream has more than %d texts open at once", maxOpenChannels)})
		cs.endAll()
	}
	ch := &channel{id: d.Channel, call: d.Call, watchedOnly: cs.trial.strongest() == nil, part: wire.Part{
		Surface: d.Surface, Group: d.Channel.Group, Locked: d.Locked, Repeat: d.Repeat, Nested: d.Call != nil, Label: d.Label,
	}}
	cs.open, ch.expansion = append(cs.open, ch), cs.newExpansion(ch)
	if ch.call != nil {
		return ch
	}
	ch.scans = make([]scan.Stream, len(cs.trial.cases))
	for i := range ch.scans {
		ch.scans[i] = cs.trial.cases[i].boundScanner.NewStream(d.Surface)
	}
	for _, before := range slices.Backward(cs.ended) {
		if before.id == ch.id {
			sent := before.context()
			ch.resumedAt = len(sent)
			cs.scan(ch, sent)
			break
		}
	}
	return ch
}

func (cs *channels) scan(ch *channel, text string) {
	ch.length += len(text)
	ch.settled = ch.length
	ch.tail = append(ch.tail, text...)
	undecided := ch.length
	for i := range ch.scans {
		found, settled, err := ch.scans[i].Write(text)
		c := &cs.trial.cases[i]
		if c.enforced {
			ch.settled = min(ch.settled, settled)
		}
		undecided = min(undecided, settled)
		cs.report(ch, c, found, err)
	}
	ch.trim(contextBytes + min(ch.length-undecided, detect.MaxHold))
}

func (cs *channels) report(ch *channel, c *policyCase, found []detect.Finding, err error) {
	c.fail(decision.CauseDetector, err)
	for _, f := range found {
		if f.End <= ch.resumedAt {
			continue
		}
		part := ch.part
		part.Locked = part.Locked || f.Start < ch.resumedAt
		cs.found = append(cs.found, channelHit{hit{f, c, cs.trial.observeMatch(c, &part, f, ch.passage(f))}, ch})
	}
}

// trim forgets all but the last bytes of the tail, once that frees half of it.
func (ch *channel) trim(keep int) {
	if len(ch.tail) <= 2*keep {
		return
	}
	if kept := ch.tail[len(ch.tail)-keep:]; cap(ch.tail) > 8*keep {
		ch.tail = slices.Clone(kept)
	} else {
		ch.tail = append(ch.tail[:0], kept...)
	}
}

func (ch *channel) context() string {
	tail := ch.tail[max(len(ch.tail)-contextBytes, 0):]
	for len(tail) > 0 && !utf8.RuneStart(tail[0]) {
		tail = tail[1:]
	}
	return string(tail)
}

func (cs *channels) end(which wire.End) {
	cs.endWhere(func(ch *channel) bool {
		if ch.id.Group != which.Group || which.Surface != "" && which.Surface != ch.part.Surface {
			return false
		}
		ch.complete = true
		return !which.Provisional || ch.call != nil
	})
}

func (cs *channels) endAll() { cs.endWhere(func(*channel) bool { return true }) }

func (cs *channels) endWhere(test func(*channel) bool) {
	const remembered = 16
	var announced []*wire.Call
	for _, ch := range cs.open {
		if ch.ended = test(ch); !ch.ended {
			continue
		}
		if cs.passOn(ch, math.MaxInt); ch.abandoned {
			cs.size, ch.arguments = cs.size-len(ch.arguments), nil
			continue
		}
		if ch.call != nil {
			cs.endCall(ch, !slices.Contains(announced, ch.call))
			announced = append(announced, ch.call)
			continue
		}
		for i := range ch.scans {
			found, err := ch.scans[i].Close()
			cs.report(ch, &cs.trial.cases[i], found, err)
		}
		ch.scans = nil
		cs.ended = append(cs.ended[max(len(cs.ended)-remembered, 0):], ch)
	}
	cs.open = slices.DeleteFunc(cs.open, func(ch *channel) bool { return ch.ended })
}

func (cs *channels) endCall(ch *channel, announce bool) {
	if call := *ch.call; announce {
		if call.Arguments == nil {
			call.Arguments = ch.arguments
		}
		cs.trial.observeCall(call)
	}
	ch.part.Tool, ch.part.Literal = ch.call.Name, string(ch.arguments)
	ended := endedCall{channel: ch}
	cs.trial.examinePart(&ended.flaggedPart, &ch.part)
	cs.calls = append(cs.calls, ended)
	cs.size, ch.arguments = cs.size-len(ch.arguments), nil
}

// abandon ends every channel unfinished. It drops unsettled text and open calls,
// and reports whether there were any. Up to spared bytes of a text are kept.
func (cs *channels) abandon(spared int) (dropped bool) {
	for _, ch := range cs.open {
		switch cs.passOn(ch, math.MaxInt); {
		case ch.watchedOnly, ch.complete:
		case ch.call != nil:
			ch.abandoned, dropped = true, true
		case ch.length-ch.settled > spared:
			ch.redactor.add(cut{Finding: detect.Finding{Start: ch.settled, End: ch.length}})
			dropped = true
		}
	}
	cs.endAll()
	return dropped
}

// applyVerdict turns the findings that the last round decided into cuts.
func (cs *channels) applyVerdict() {
	for _, h := range cs.found {
		if h.policyCase.enforced && h.class.scope != "" {
			h.channel.redactor.add(h.policyCase.cut(h.Finding))
		}
	}
	for i := range cs.calls {
		call := &cs.calls[i]
		switch scope, spans := call.plan(); scope {
		case "":
		case policy.ScopeSpan:
			call.channel.redactor.splices = call.text.Locate(spans)
		default:
			call.channel.redactor.splices = []jsondoc.Splice{{End: call.channel.length, Text: call.part.NoticeText(notice)}}
		}
	}
	cs.found, cs.calls = cs.found[:0], nil
}
