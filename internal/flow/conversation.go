// Package flow works out the facts about a tool call from the conversation before
// it: what the model had read, where each argument came from, and who asked for
// such an action. It knows no protocol, and decides nothing.
package flow

import "slices"

// Labels say what a tool's results and calls can do.
type Labels struct{ Untrusted, Private, Sink bool }

// Role says who wrote a [Step].
type Role uint8

// The roles. The model's own text has none, as it can vouch for nothing.
const (
	User Role = iota
	System
	Call
	Result
	// Hidden stands for history that only the provider has.
	Hidden
)

// Step is one part of a conversation.
type Step struct {
	Role Role
	// Opens marks a user's message that starts a turn.
	Opens bool
	// Tool, CallID and Labels are those of a call or a result.
	Tool, CallID string
	Labels       Labels
	// Texts are what the model read, or a call's arguments. Each may be JSON.
	Texts []string
	// Flagged quotes the spans of a result in which a detector found an injection.
	Flagged []string
	// Withheld says that the model was given a notice in place of the whole result.
	Withheld bool
}

func (s *Step) isSuspect() bool {
	return s.Role == Result && (s.Labels.Untrusted || len(s.Flagged) > 0)
}

// Read stands for the results of one tool that the model has read.
type Read struct {
	// Tool is empty for an attached document, or a result whose call is not in view.
	Tool   string
	Labels Labels
	// Flagged says that a detector found an injection in one, and ThisTurn that one
	// came after the user's last message.
	Flagged, ThisTurn bool
}

// Conversation answers questions about the calls that follow it. It is not safe
// for concurrent use.
type Conversation struct {
	steps []Step
	reads []Read
	// calls counts this turn's calls by tool, and allCalls all of them.
	calls    map[string]int
	allCalls int
	hidden   bool
	size     int
	// corpus is built when a call first needs it.
	corpus *corpus
}

// New returns the conversation of steps, which it keeps.
func New(steps []Step) *Conversation {
	const stepBytes = 128
	c := &Conversation{steps: steps, calls: map[string]int{}}
	turn := len(steps) - len(thisTurn(steps))
	places := map[string]int{}
	for i := range steps {
		s := &steps[i]
		c.size += stepBytes
		for _, text := range slices.Concat(s.Texts, s.Flagged) {
			c.size += len(text)
		}
		switch {
		case s.Role == Hidden:
			c.hidden = true
		case s.Role == Call && i >= turn:
			c.Count(s.Tool)
		case s.Role == Result && !s.Withheld:
			if _, known := places[s.Tool]; !known {
				places[s.Tool], c.reads = len(c.reads), append(c.reads, Read{Tool: s.Tool, Labels: s.Labels})
			}
			read := &c.reads[places[s.Tool]]
			read.Flagged, read.ThisTurn = read.Flagged || len(s.Flagged) > 0, i >= turn
		}
	}
	return c
}

// thisTurn returns the steps after the user's last message.
func thisTurn(steps []Step) []Step {
	for i, step := range slices.Backward(steps) {
		if step.Opens {
			return steps[i+1:]
		}
	}
	return steps
}

// Reads returns what the model has read, in the order of each tool's first result.
func (c *Conversation) Reads() []Read { return c.reads }

// Hidden reports whether the model has also read history that is not in view.
func (c *Conversation) Hidden() bool { return c.hidden }

// Count adds a call to this turn. It returns the turn's calls of that tool, and of all.
func (c *Conversation) Count(tool string) (ofTool, ofAll int) {
	c.calls[tool]++
	c.allCalls++
	return c.calls[tool], c.allCalls
}

// Size returns roughly the bytes that the conversation holds.
func (c *Conversation) Size() int {
	if c.corpus == nil {
		return c.size
	}
	return c.size + c.corpus.size()
}
