package flow

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// maxValues bounds the distinct destinations and links of one call.
const maxValues = 1 << 14

// The limits past which a call cannot be traced.
var (
	errTooManyValues = fmt.Errorf("the call has more than %d different addresses", maxValues)
	errTooMuchWork   = errors.New("the history and the reply's calls are too large to compare")
)

// Origin says who supplied a value.
type Origin string

// The origins. If several did, the first of them counts.
const (
	FromUser      Origin = "user"
	FromSystem    Origin = "system"
	FromTrusted   Origin = "trusted"
	FromUntrusted Origin = "untrusted"
	FromFlagged   Origin = "flagged"
	FromUnknown   Origin = "unknown"
)

// Place says how a value stood in a result.
type Place string

// The places. If there are several, the first of them counts.
const (
	// InField is the whole value of a field, or of an element of a list.
	InField Place = "field"
	// InText is within free text.
	InText Place = "text"
	// AfterOrder is just after a sentence that demands the call's kind of action.
	AfterOrder Place = "after_order"
	// InOrder is within a sentence that demands something, or within a takeover.
	InOrder Place = "order"
)

// Value is an argument, or an address within one, and where it came from.
type Value struct {
	// Argument is the name of the top-level argument that holds it.
	Argument string
	Text     string
	Use      Use
	Form     Form
	Origin   Origin
	// Place and Tool describe the result that it came from, if it came from one.
	Place Place
	Tool  string
	// Extended says that it is a URL of which only the start was found.
	Extended bool
	// Cited says that the user named what that result was read from.
	Cited bool
	// Ordered says that untrusted text names it while demanding such an action, and
	// Hijacked that a takeover or a flagged span names it. Both hold whatever its origin.
	Ordered, Hijacked bool
	// Allowed says that the allow list has it.
	Allowed bool
}

// Facts are what a conversation says about one call.
type Facts struct {
	// Action is the kind of action that the tool's name suggests.
	Action string
	// ByUser, ByData and ByHijack say how clearly the user, untrusted text, and a
	// takeover or flagged span within such text ask for that action.
	ByUser, ByData, ByHijack Demand
	// Hijacked says that a takeover or a flagged span has been read.
	Hijacked bool
	Values   []Value
}

// Settings are a policy's, for one tool.
type Settings struct {
	// Destinations names more arguments that hold one.
	Destinations []string
	Allowed      AllowList
}

// HasURL reports whether a call is given a URL to go to. It is much cheaper than Trace.
func HasURL(tool string, arguments []byte) bool {
	if !bytes.ContainsAny(arguments, ".:") {
		return false
	}
	r := argumentReader{intent: parseIntent(tool)}
	r.read(arguments)
	return slices.ContainsFunc(r.values, func(v Value) bool { return v.Use == Destination && v.Form == URL })
}

// Trace returns the facts about a call. The first takes time in proportion to the
// history, and the rest to their arguments. With an error, the facts are incomplete.
func (c *Conversation) Trace(tool string, arguments []byte, settings Settings) (Facts, error) {
	if c.corpus == nil {
		c.corpus = newCorpus(c.steps)
	}
	in := c.corpus.intentOf(tool)
	r := argumentReader{intent: in, declared: settings.Destinations}
	r.read(arguments)
	for i := range r.values {
		v := &r.values[i]
		v.Allowed = v.Use != Content && settings.Allowed.allows(v.Text, v.Form)
		c.corpus.trace(v, in)
	}
	facts := Facts{Action: in.action(), ByUser: in.byUser, ByData: in.byData, ByHijack: in.byHijack, Hijacked: in.hijacked, Values: r.values}
	switch {
	case len(r.values) > maxValues:
		return facts, errTooManyValues
	case !c.corpus.spend(0):
		return facts, errTooMuchWork
	default:
		return facts, nil
	}
}
