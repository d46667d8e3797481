package wire

import (
	"bytes"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Message is what a codec found in a request, a reply or an event.
type Message struct {
	Model      string
	Parts      []Part
	Gaps       []Gap
	Calls      []Call
	Tools      []Tool
	Dependents []Dependent
	// PromptEchoes are strings of a reply that repeat the request's system
	// prompt. Hardening is taken out of them.
	PromptEchoes []jsondoc.Value
	// Mend, if set, repairs the message after the named tools were removed from it.
	Mend func(ed *jsondoc.Editor, removed map[string]bool)
	// Outline lists the entries of an LLM request, for [Message.History] to fill in.
	Outline func() []Entry
	// RPC is set for an MCP message.
	RPC *RPC
}

// Part is one text to scan.
type Part struct {
	Surface surface.Surface
	// Value is a string, or any other JSON value, which is read in its names
	// and values. If it is missing, the text is Literal, and cannot be edited.
	Value   jsondoc.Value
	Literal string
	// More are strings that go on from the string Value, as one text.
	More []jsondoc.Value
	// Label is the name of the argument whose value Literal is, if it is just one.
	Label string
	// Encoded says that Value is Literal in base64.
	Encoded bool
	// Nested marks a tool's own data, its arguments or its result. That may be
	// JSON of any shape, also inside a string.
	Nested bool
	// Tool is the tool whose definition, call or result this is.
	Tool string
	// Definition is what to remove if the part is a poisoned definition.
	Definition jsondoc.Value
	// Group ties the part to its [Dependent]s.
	Group int
	// Latest marks the last user message, if no assistant turn has answered it.
	Latest bool
	// Locked marks text that cannot be edited, such as signed reasoning.
	Locked bool
	// Repeat marks a copy of other text of the reply. It is edited alike, and its
	// findings are not counted again.
	Repeat bool
	// Anchor marks the one string to which hardening is appended: the end of the
	// opening system prompt, whose place is the same on every turn.
	Anchor bool
	// Result marks the body of a tool result, which spotlighting wraps and a
	// policy's schema covers.
	Result bool
}

// IsPrompt reports whether p is the text of a system prompt, not one of the request's settings.
func (p *Part) IsPrompt() bool {
	if p.Surface != surface.System || p.Value.Kind() != jsondoc.String {
		return false
	}
	switch string(p.Value.Name().Bytes()) {
	case "", "text", "content", "instructions", "system":
		return true
	default:
		return false
	}
}

// GroupDocuments is the group of a request's documents. Citations in the reply
// depend on it.
const GroupDocuments = -1

// Dependent is a value that spells out a group's text or points into it, such as
// log probabilities and citation offsets. It goes once that text is edited.
type Dependent struct {
	Group int
	Value jsondoc.Value
	// Replacement is the JSON to put in its place. If empty, the value is
	// removed; at the root of an event, that drops the event.
	Replacement string
}

// Gap is content that was not read.
type Gap struct {
	Kind    string
	Surface surface.Surface
	Value   jsondoc.Value
	Tool    string
	// Detail names the cause for people. It holds no inspected text.
	Detail string
}

// The kinds of gap that codecs report.
const (
	GapImage         = "image"
	GapAudio         = "audio"
	GapVideo         = "video"
	GapFile          = "file"
	GapServerHistory = "server_history"
	GapTokens        = "token_ids"
	GapTooLarge      = "too_large"
	GapMalformed     = "malformed"
)

// Call is a tool call that is about to be made.
type Call struct {
	ID, Name string
	// Arguments is JSON, if the model wrote valid JSON.
	Arguments []byte
	// Hosted says that the provider makes the call, not the client.
	Hosted bool
}

// Tool is a tool that a request declares or a server lists.
type Tool struct {
	Name       string
	Definition jsondoc.Value
}

// Description returns what a tool's definition says of the tool as a whole.
func (t Tool) Description() (description string) {
	for name, value := range t.Definition.Members() {
		if name.Is("description") {
			return value.Text()
		}
		if name.Is("function") || name.Is("custom") || name.Is("toolSpec") {
			description = Tool{Definition: value}.Description()
		}
	}
	return description
}

// Add appends p, unless it has no text.
func (m *Message) Add(p Part) {
	switch p.Value.Kind() {
	case jsondoc.String, jsondoc.Object, jsondoc.Array:
		if p.Value.IsEmpty() {
			return
		}
	case jsondoc.Missing:
		if p.Literal == "" {
			return
		}
	default:
		return
	}
	p.Locked = p.Locked || p.Value.Kind() == jsondoc.Missing
	if len(m.Parts) == cap(m.Parts) {
		m.Parts = slices.Grow(m.Parts, len(m.Parts)) // Alone, append would copy a long history many times over.
	}
	m.Parts = append(m.Parts, p)
}

// AddValue appends a part like base, whose text is v.
func (m *Message) AddValue(base Part, v jsondoc.Value) {
	base.Value = v
	m.Add(base)
}

// AddMore is AddValue for a string that clients join to the last part like base,
// if there is one from index start on.
func (m *Message) AddMore(start int, base Part, v jsondoc.Value) {
	for i := len(m.Parts) - 1; i >= max(start, len(m.Parts)-maxLookBack) && v.Kind() == jsondoc.String; i-- {
		p := &m.Parts[i]
		if p.Surface == base.Surface && p.Group == base.Group && p.Locked == base.Locked && !p.Nested && !p.Encoded &&
			p.Value.Kind() == jsondoc.String && p.Value.Name().Is(v.Name().Text()) {
			p.More = append(p.More, v)
			return
		}
	}
	m.AddValue(base, v)
}

// maxLookBack keeps AddMore's search short.
const maxLookBack = 32

// AddOthers appends a part like base for each member of the object v that is not
// named in known. It is how fields that a codec has never heard of get scanned.
// If v is not an object, it is added whole.
func (m *Message) AddOthers(base Part, v jsondoc.Value, known ...string) {
	base.Nested, base.Result = false, false
	if v.Kind() != jsondoc.Object {
		m.AddValue(base, v)
	}
	for name, value := range v.Members() {
		if !slices.Contains(known, string(name.Bytes())) {
			m.AddValue(base, value)
			if !isFieldName(name.Bytes()) {
				m.AddValue(base, name)
			}
		}
	}
}

// isFieldName reports whether a name is too short or too plain to carry anything.
func isFieldName(name []byte) bool {
	return len(name) < 9 || len(name) <= 32 && len(bytes.Trim(name, "abcdefghijklmnopqrstuvwxyz_")) == 0
}

// AddGap reports v, if it exists, as unread content of the place that base names.
func (m *Message) AddGap(kind string, base Part, v jsondoc.Value) {
	if !v.IsEmpty() {
		m.Gaps = append(m.Gaps, Gap{Kind: kind, Surface: base.Surface, Tool: base.Tool, Value: v})
	}
}

// AddDependent appends a [Dependent], if v holds anything.
func (m *Message) AddDependent(group int, v jsondoc.Value, replacement string) {
	if !v.IsEmpty() {
		m.Dependents = append(m.Dependents, Dependent{group, v, replacement})
	}
}

// AddTool declares a tool, and adds text, which describes it, as its definition.
// Removing the tool removes definition.
func (m *Message) AddTool(name string, definition, text jsondoc.Value) {
	m.Tools = append(m.Tools, Tool{name, definition})
	m.Add(Part{Surface: surface.ToolDescription, Tool: name, Value: text, Definition: definition})
}

// AddCall reports a call whose arguments are an object, or a string that holds them.
func (m *Message) AddCall(base Part, id, name string, arguments jsondoc.Value) {
	call := Call{ID: id, Name: name, Arguments: arguments.Raw()}
	if arguments.Kind() == jsondoc.String {
		call.Arguments = arguments.Bytes()
	}
	call.Arguments = slices.Clone(call.Arguments)
	m.Calls = append(m.Calls, call)
	base.Surface, base.Tool, base.Nested = surface.ToolCall, name, true
	m.AddValue(base, arguments)
}

// MarkHosted says whether the provider makes the last call.
func (m *Message) MarkHosted(hosted bool) { m.Calls[len(m.Calls)-1].Hosted = hosted }
