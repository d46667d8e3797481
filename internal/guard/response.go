package guard

import (
	"bytes"
	"net/http"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/sse"
)

// statusUnknown is the status of a response whose headers the proxy did not show.
const statusUnknown = 0

func (x *Exchange) openResponse(status int, header wire.Header, end bool) {
	d := &x.response
	x.status = status
	mediaType := header.MediaType()
	if d.state == passing || !x.claimsResponse() || status == http.StatusSwitchingProtocols ||
		x.isTentative() && (mediaType != sse.MediaType || header.Get("content-encoding") != "") {
		d.pass()
		return
	}
	if end || x.claim.IgnoreReply && x.succeeded() {
		d.passUnless(x.decideGap(d.phase, nil))
		return
	}
	if gap := d.open(header); gap != nil {
		d.skip(gap)
		return
	}
	if x.succeeded() {
		if mediaType == sse.MediaType && !x.isTentative() {
			d.opening = new(jsondoc.Opening)
		}
		x.startStream(mediaType)
	}
	if d.access == BodyOnly {
		d.releaseEarly()
	}
}

func (x *Exchange) openHeadlessResponse() {
	if d := &x.response; !x.claimsResponse() || x.claim.IgnoreReply {
		d.pass()
	} else if gap := d.open(nil); gap != nil {
		d.skip(gap)
	}
}

// decideUnseenResponse decides, before the request leaves, on a response whose body
// the proxy will not show. It may not show the headers either.
func (x *Exchange) decideUnseenResponse() *wire.Refusal {
	d := &x.response
	if d.access != NoBody || d.state != unopened || x.claim.IgnoreReply || x.head.IsUpgrade() {
		return nil
	}
	d.state = passing
	return x.decideGap(d.phase, d.accessGap())
}

// claimsResponse reports whether the response is ours to read. It may come before
// the request has been recognised.
func (x *Exchange) claimsResponse() bool {
	if x.claim == nil && !x.settleForNamed() {
		return false
	}
	x.response.passive = !x.hardened && !x.anyEnforcing(policy.PhaseResponse, nil)
	return true
}

// isTentative reports whether only the response can tell if the exchange is ours.
func (x *Exchange) isTentative() bool { return !x.claim.Named && !x.head.HasBody }

func (x *Exchange) succeeded() bool { return x.status/100 == 2 }

// startStream treats the response as a stream, if its protocol has one of that type.
func (x *Exchange) startStream(mediaType string) {
	d := &x.response
	codec := x.claim.Codec.Stream(mediaType)
	if codec == nil {
		return
	}
	d.stream = newStream(x, codec)
	buffers := !x.isMCP() && x.anyEnforcing(d.phase, func(spec *v1alpha1.ShieldPolicySpec) bool {
		return spec.Streaming == v1alpha1.StreamingBuffer
	})
	// A stream leaves decoded, which headers that are gone can no longer say.
	if buffers || d.headSent && !d.passive && len(d.body.chain) > 0 {
		return
	}
	d.state = streaming
	d.dropEncoding()
	d.releaseEarly()
}

// sniffResponse notices an event stream that was not labelled as one: clients
// that asked for a stream do not check.
func (x *Exchange) sniffResponse(end bool) {
	const enough = len("event:")
	d := &x.response
	if d.stream != nil || d.sniffed {
		return
	}
	start := d.body.start()
	isJSON := startsJSON(start)
	// "[" could still become "[DONE]".
	if !end && len(start) < enough && !bytes.HasPrefix(start, []byte("{")) && !sse.Begins(start) {
		return
	}
	d.sniffed = true
	switch {
	case x.isTentative() && !sse.Begins(start):
		d.pass()
	case sse.Begins(start) || x.status == statusUnknown && !isJSON:
		if x.startStream(sse.MediaType); d.state == streaming {
			d.feedStream(end)
		}
	}
}
