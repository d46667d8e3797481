package wire

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Role says what an [Entry] of a conversation is.
type Role int

// The roles.
const (
	RoleUser Role = iota
	RoleSystem
	// RoleAssistant is the model's earlier text and reasoning.
	RoleAssistant
	// RoleCall is a tool call that the model has made, and RoleResult its answer.
	RoleCall
	RoleResult
	// RoleHidden stands for history that the provider keeps, and the request only names.
	RoleHidden
)

// SurfaceOfRole reads the role of a message in an API whose tool results come in
// the user's messages.
func SurfaceOfRole(role jsondoc.Value) surface.Surface {
	switch {
	case role.Is("assistant"):
		return surface.Assistant
	case role.Is("system"):
		return surface.System
	default:
		return surface.User
	}
}

// RoleOf returns the role of a message whose text is on the given surface.
func RoleOf(on surface.Surface) Role {
	switch on {
	case surface.System:
		return RoleSystem
	case surface.Assistant:
		return RoleAssistant
	case surface.ToolResult:
		return RoleResult
	default:
		return RoleUser
	}
}

// Entry is one step of the conversation in an LLM request. Like the request's
// values, it is valid only while the request is being read.
type Entry struct {
	Role Role
	// Opens marks a user's message that starts a turn. Text that comes in one
	// message with tool results does not, nor does a message with attachments just
	// after one: that is how clients pass on a tool's images and files.
	Opens bool
	// Tool and CallID identify a call or a result. Either may be unknown.
	Tool, CallID string
	// Hosted marks a call that the provider made itself, and its result.
	Hosted bool
	// Holder is the value that holds the entry. An entry may lie within another.
	Holder jsondoc.Value
	// Arguments are a call's: an object, or a string that holds them.
	Arguments jsondoc.Value
	// Parts are the entry's texts, as elements of [Message.Parts]. Those in
	// [GroupDocuments] are attached documents, not their sender's words.
	Parts []*Part
	// Unread says that it also holds content that was not read, such as an image.
	Unread bool
	// Body is the place of a result's content. It is missing if that cannot be replaced.
	Body Body
}

// JoinedText returns parts as their sender wrote them, a line each: strings
// decoded, and other values as JSON.
func JoinedText(parts []*Part) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		switch {
		case p.isLiteral():
			texts[i] = p.Literal
		case p.Value.Kind() == jsondoc.String:
			texts[i] = p.Value.Text()
		default:
			texts[i] = string(p.Value.Raw())
		}
	}
	return strings.Join(texts, "\n")
}

// Entries is [Message.History] for a caller that needs only the roles and the holders.
func (m *Message) Entries() []Entry {
	if m.Outline == nil {
		return nil
	}
	if slices.ContainsFunc(m.Gaps, func(gap Gap) bool { return gap.Kind == GapServerHistory && gap.Surface != surface.System }) {
		return append([]Entry{{Role: RoleHidden}}, m.Outline()...)
	}
	return m.Outline()
}

// History returns the conversation of an LLM request, in order, or nil for any
// other message. Hidden history comes first. Each call builds it anew.
func (m *Message) History() []Entry {
	entries := m.Entries()
	if len(entries) == 0 {
		return nil
	}
	nameResults(entries)

	byHolder := make(map[jsondoc.Value]*Entry, len(entries))
	for i := range entries {
		if e := &entries[i]; e.Holder.Exists() {
			byHolder[e.Holder] = e
		}
	}
	entryOf := func(v jsondoc.Value) *Entry {
		for v.Exists() && byHolder[v] == nil {
			v = v.Parent()
		}
		return byHolder[v]
	}
	for i := range m.Parts {
		p := &m.Parts[i]
		if e := entryOf(p.Value); e != nil && p.Surface != surface.ToolDescription {
			e.Parts = append(e.Parts, p)
		}
	}
	for _, gap := range m.Gaps {
		if e := entryOf(gap.Value); e != nil {
			e.Unread = true
		}
	}
	isDocument := func(p *Part) bool { return p.Group == GroupDocuments }
	for i := 1; i < len(entries); i++ {
		e, before := &entries[i], &entries[i-1]
		followsTool := before.Role == RoleResult && before.Body.Value.Exists() || before.Role == RoleUser && !before.Opens
		if e.Opens && followsTool && (e.Unread || slices.ContainsFunc(e.Parts, isDocument)) {
			e.Opens = false
		}
	}
	return entries
}

// nameResults gives each result the tool of its call.
func nameResults(entries []Entry) {
	tools := NewCallTools(len(entries) / 3)
	for i := range entries {
		switch e := &entries[i]; e.Role {
		case RoleAssistant:
			tools.NextMessage()
		case RoleCall:
			tools.Call(e.CallID, e.Tool)
		case RoleResult:
			if tool, certain := tools.Answer([]byte(e.CallID)); certain || e.Tool == "" {
				e.Tool = tool
			}
		default:
		}
	}
}

// AppendText appends an entry for v, if it holds anything. A user's opens a turn.
func AppendText(entries []Entry, role Role, v jsondoc.Value) []Entry {
	if v.IsEmpty() {
		return entries
	}
	return append(entries, Entry{Role: role, Opens: role == RoleUser, Holder: v})
}

// AppendMessage appends a message's entries: the results within it, the message
// itself, and then its calls with any results that follow them.
func AppendMessage(entries []Entry, role Role, message jsondoc.Value, within []Entry) []Entry {
	results := 0
	for results < len(within) && within[results].Role == RoleResult {
		results++
	}
	entries = append(entries, within[:results]...)
	if role != RoleResult || results == 0 {
		entries = append(entries, Entry{Role: role, Opens: role == RoleUser && results == 0, Holder: message})
	}
	return append(entries, within[results:]...)
}
