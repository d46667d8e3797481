package guard

import (
	"context"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// DecisionHeader carries the decision's ID on a reply that was refused or changed.
const DecisionHeader = "x-shield-decision-id"

// Access is how much of one direction the proxy lets the guard control.
type Access int

const (
	// HoldsHeaders lets the guard keep the headers back until it has seen the body.
	HoldsHeaders Access = iota
	// BodyOnly sends the headers ahead. The body can still be held and edited,
	// but its end may go unannounced.
	BodyOnly
	// NoBody never shows the body.
	NoBody
	// PartialBody shows only the start of a large body.
	PartialBody
)

// Transport describes the proxy's side of an exchange.
type Transport struct {
	Request, Response Access
	// Observing says that the proxy ignores every [Step], so all policies audit.
	Observing bool
	// Destination is the host and port that the request is really going to.
	Destination string
	// Principal identifies the mTLS peer, if there is one.
	Principal string
	// Route is the proxy's name for the route. On a shared filter, it says whose exchange this is.
	Route string
	// Decided, if it is set, sees each record before the [Recorder], and may add to it.
	Decided func(*decision.Record)
	// Context ends when the proxy gives up on the exchange. It may be nil.
	Context context.Context
}

// Step tells the proxy what to do after headers or a piece of a body.
type Step struct {
	// Head, if set, releases the headers. It comes once, before any Body.
	Head *HeadEdit
	// Body is what to send on. It is valid until the next call.
	Body []byte
	// End ends the message after Body, though the sender may not be done.
	End bool
	// Reply, if set, answers the exchange in the upstream's place. The other
	// fields are then empty.
	Reply *wire.Reply
}

// HeadEdit lists the changes to a message's headers. Setting a field to "" removes it.
type HeadEdit struct{ Fields wire.Header }

func (h *HeadEdit) set(name, value string) {
	h.Fields = append(h.Fields, wire.Field{Name: name, Value: value})
}
