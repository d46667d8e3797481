package guard

import (
	"strconv"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// skip gives up on reading the body, and lets the policies say what becomes of it.
func (d *direction) skip(gap *wire.Gap) {
	x := d.x
	if x.claim == nil && !x.settleForNamed() {
		x.disown(PassedRoute)
		return
	}
	refusal := x.decideGap(d.phase, gap)
	if refusal == nil {
		refusal = x.decideUnseenResponse()
	}
	d.passUnless(refusal)
}

// passUnless ends the reading of the body, with the refusal if there is one.
func (d *direction) passUnless(refusal *wire.Refusal) {
	if refusal != nil {
		d.refuse(*refusal)
	} else {
		d.pass()
	}
}

// pass forwards what is held, and all that follows, unread.
func (d *direction) pass() {
	d.releaseHead()
	d.step.Body = d.body.raw
	d.finish(passing)
}

// refuse answers the exchange with a refusal, in the best way that is still open.
func (d *direction) refuse(r wire.Refusal) {
	x := d.x
	start := jsondoc.Outline{Start: x.request.body.start()}
	reply := x.claim.Codec.Refuse(r, &start)
	if d.phase == policy.PhaseResponse && d.headSent && d.state == collecting {
		if d.stream != nil {
			reply.Body = d.stream.codec.Refuse(r, false)
		} else if x.succeeded() && !x.isMCP() {
			// Under a 200, SDKs would read the error object as an empty answer. Text
			// before it makes them fail, and they do not retry that.
			reply.Body = append([]byte(r.Message+"\n"), reply.Body...)
		}
		d.replaceBody(reply.Body)
		d.step.End = true
	} else {
		reply.Header = append(reply.Header, wire.Field{Name: DecisionHeader, Value: x.decisionID()})
		d.step = Step{Reply: &reply}
	}
	d.finish(closed)
}

// replaceBody sends plain as the whole body. It is encoded only if the headers
// have already promised that.
func (d *direction) replaceBody(plain []byte) {
	if !d.headSent {
		d.headEdit.set("content-length", strconv.Itoa(len(plain)))
		d.dropEncoding()
		d.releaseHead()
		d.step.Body = plain
		return
	}
	encoded, err := d.body.chain.Encode(plain)
	if err != nil {
		panic(err) // The encoders write to memory.
	}
	d.step.Body = encoded
}

func (d *direction) dropEncoding() {
	if len(d.body.chain) > 0 {
		d.headEdit.set("content-encoding", "")
	}
}

// releaseEarly lets the headers go before the body, whose length may then change.
func (d *direction) releaseEarly() {
	if !d.headSent && !d.passive && (d.phase == policy.PhaseResponse || !d.x.head.IsSigned()) {
		d.headEdit.set("content-length", "")
	}
	d.releaseHead()
}

func (d *direction) releaseHead() {
	if d.headSent {
		return
	}
	d.headSent = true
	switch x := d.x; {
	case d.passive:
		d.headEdit = HeadEdit{}
	case d.phase == policy.PhaseResponse && x.acted:
		d.headEdit.set(DecisionHeader, x.decisionID())
	case d.phase == policy.PhaseRequest && x.wantsPlainReply():
		d.headEdit.set("accept-encoding", "identity")
	}
	d.step.Head = &d.headEdit
}
