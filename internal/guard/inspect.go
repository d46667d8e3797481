package guard

import (
	"bytes"
	"errors"
	"net/http"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

var errNotAnObject = errors.New("the body is not a JSON object")

// inspectBody decides on a collected body. It returns the edited body, or nil if
// it is unchanged, or else the refusal.
func (x *Exchange) inspectBody(d *direction) ([]byte, *wire.Refusal) {
	plain := d.body.plain()
	isRequest := d.phase == policy.PhaseRequest
	if isRequest && x.marker != nil {
		if refusal, settled := x.checkMarker(plain); settled {
			return nil, refusal
		}
	}
	if d.opensAsJSON(plain) {
		d.stream = nil
	}
	switch {
	case d.stream != nil:
		return inspectWholeStream(d.stream, plain)
	case jsondoc.IsBlank(plain):
		return nil, x.decideGap(d.phase, nil)
	}
	doc, release, err := jsondoc.Borrow(plain, jsondoc.Options{MaxDepth: x.engine.config.Limits.Depth})
	defer func() {
		if x.pending == nil { // A verdict that is still out will point into the request.
			release()
		}
	}()
	var messages []wire.Message
	switch {
	case err != nil:
	case !startsJSON(plain):
		err = errNotAnObject
	case isRequest:
		messages = x.claim.Codec.Request(doc.Root())
		err = doc.Err()
	default:
		messages = x.claim.Codec.Response(doc.Root())
		err = doc.Err()
	}
	if err != nil {
		if isRequest || x.status == http.StatusOK && !x.expectsReceipt() || x.isMCP() && startsJSON(plain) {
			return nil, x.decideGap(d.phase, parseGap(err))
		}
		return x.inspectPage(plain)
	}

	var ed jsondoc.Editor
	if refusal := x.inspectMessages(d, doc.Root(), messages, &ed); refusal != nil || !ed.Changed() {
		return nil, refusal
	}
	edited := ed.Bytes()
	if isRequest {
		d.mirror(messages, edited)
	}
	return edited, nil
}

func (x *Exchange) expectsReceipt() bool {
	codec, ok := x.claim.Codec.(wire.Acknowledger)
	return ok && codec.ExpectsReceipt()
}

func inspectWholeStream(s *stream, plain []byte) ([]byte, *wire.Refusal) {
	s.whole = true
	s.write(plain, true)
	if s.refusal != nil {
		return nil, s.refusal
	}
	if out := s.take(); !bytes.Equal(out, plain) {
		s.close()
		return append([]byte{}, out...), nil
	}
	return nil, nil
}

// inspectPage decides on a reply that is not JSON, such as a gateway's error page.
// It is redacted in place, so that its status and its advice to retry survive.
func (x *Exchange) inspectPage(plain []byte) ([]byte, *wire.Refusal) {
	part := x.plainText(plain).Parts[0]
	part.Locked = false
	t := x.newTrial(policy.PhaseResponse)
	var flagged flaggedPart
	t.examinePart(&flagged, &part)
	t.decide(true)
	t.record()
	switch scope, spans := flagged.plan(); {
	case t.refusal() != nil || scope == "":
		return nil, t.refusal()
	case scope == policy.ScopeSpan:
		return jsondoc.Apply(part.Literal, spans), nil
	default:
		return []byte(notice), nil
	}
}

// plainText is the message for text of a reply that is outside any JSON.
func (x *Exchange) plainText(text []byte) wire.Message {
	var m wire.Message
	on := surface.Output
	if x.isMCP() {
		on = surface.ToolResult
	}
	m.Add(wire.Part{Surface: on, Literal: string(bytes.ToValidUTF8(text, []byte(string(utf8.RuneError)))), Locked: true})
	return m
}

// inspectMessages gives each message a trial of its own, and collects their edits.
// A refusal is for the whole body. Most MCP messages are refused in place instead.
func (x *Exchange) inspectMessages(d *direction, root jsondoc.Value, messages []wire.Message, ed *jsondoc.Editor) *wire.Refusal {
	for i := range messages {
		m := &messages[i]
		refusal := x.inspectMessage(d, root, m, ed)
		if refusal == nil {
			continue
		}
		if m.RPC == nil || m.RPC.Refuse == nil {
			return refusal
		}
		switch replacement := m.RPC.Refuse(*refusal); {
		case replacement != "":
			ed.Replace(m.RPC.Root, replacement)
		case m.RPC.Root.Parent().Exists():
			ed.Remove(m.RPC.Root)
		default:
			return refusal
		}
	}
	return nil
}

func (x *Exchange) inspectMessage(d *direction, root jsondoc.Value, m *wire.Message, ed *jsondoc.Editor) *wire.Refusal {
	isRequest := d.phase == policy.PhaseRequest
	if isRequest {
		x.model = m.Model
	}
	t := x.newTrial(d.phase)
	t.locked = isRequest && (x.head.IsSigned() || d.headSent && m.RPC != nil && m.RPC.Mirror != nil)
	var hardening *hardening
	isPrompt := isRequest && m.RPC == nil
	if isPrompt {
		t.request = m
		hardening = t.prepare(m)
	}
	t.hearAppeals(m.Parts)
	t.flagged = t.examine(m)
	listFindings := t.examineTools(m)
	t.checkToolSettings(m)
	if m.RPC != nil {
		t.examineMCP(m, listFindings)
	} else if isRequest {
		t.selectTools(m)
	}
	t.decide(true)
	t.escalate(m)
	t.omitFromReply(root, ed)
	t.contain(m, ed, hardening)
	t.keepPromise()
	t.recordOrAdjourn()
	if refusal := t.refusal(); refusal != nil {
		return refusal
	}
	if t.edit(m, t.flagged, ed); isPrompt {
		t.keepConversation(m)
		t.startPlans(m)
	}
	if hardening != nil {
		hardening.apply(m, ed)
		x.hardened = true
	}
	if !isRequest {
		x.dropDependents(m, ed)
	}
	return nil
}

// mirror brings the headers that copy values of an edited request into line.
func (d *direction) mirror(messages []wire.Message, edited []byte) {
	if len(messages) != 1 || messages[0].RPC == nil || messages[0].RPC.Mirror == nil {
		return
	}
	doc, err := jsondoc.Parse(edited, jsondoc.Options{MaxDepth: d.x.engine.config.Limits.Depth + 1})
	if err != nil {
		panic(err) // Edits keep JSON valid.
	}
	d.headEdit.Fields = append(d.headEdit.Fields, messages[0].RPC.Mirror(doc.Root())...)
}
