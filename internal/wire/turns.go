package wire

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Turns follows the messages of a request as they are read, to mark its
// [Part.Anchor] and its [Part.Latest].
type Turns struct {
	Message *Message
	// Anchor, if set, is called once, after the system messages that come first.
	Anchor func(*Message)

	// start and end are the parts of the user's unanswered message, and reading says
	// that it has not ended.
	start, end int
	reading    bool
}

// Next comes before each message. Any author but the user and the assistant leaves
// the latest message as it is.
func (t *Turns) Next(author surface.Surface) {
	if t.Anchor != nil && author != surface.System {
		t.Anchor(t.Message)
		t.Anchor = nil
	}
	if t.reading {
		t.end, t.reading = len(t.Message.Parts), false
	}
	switch author {
	case surface.User:
		t.start, t.reading = len(t.Message.Parts), true
	case surface.Assistant:
		t.start, t.end = 0, 0
	default:
	}
}

// End comes after the last message.
func (t *Turns) End() {
	t.Next("")
	for i := t.start; i < t.end; i++ {
		p := &t.Message.Parts[i]
		p.Latest = p.Surface == surface.User
	}
}

// MarkAnchor makes the last text of a system prompt so far the anchor.
func MarkAnchor(m *Message) {
	for i := len(m.Parts) - 1; i >= 0; i-- {
		if p := &m.Parts[i]; p.IsPrompt() && !p.Encoded && reachesModel(p.Value, i == 0) {
			p.Anchor = true
			return
		}
	}
}

// reachesModel tells a system prompt's text from a stray member, which providers ignore.
// A request's own "system" or "instructions" is the first that is read.
func reachesModel(v jsondoc.Value, isFirst bool) bool {
	switch name, holder := v.Name(), v.Parent(); {
	case name.Is("text"):
		return !holder.Get("role").Exists()
	case name.Is("content"):
		return holder.Get("role").Exists() || !holder.Get("type").Is("text")
	default:
		return isFirst && !name.IsEmpty()
	}
}
