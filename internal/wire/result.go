package wire

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Body is the content of a tool result, and how other text is put in its place.
type Body struct {
	Value jsondoc.Value
	// Before and After make a JSON string into a valid Value.
	Before, After string
	// Attachments go when the content is replaced.
	Attachments jsondoc.Value
}

// Replace makes text the whole content of the result.
func (b *Body) Replace(ed *jsondoc.Editor, text string) {
	ed.Replace(b.Value, b.Before+jsondoc.Quote(text)+b.After)
	ed.Remove(b.Attachments)
}

// Content returns the parts of a result that its [Body] holds.
func (e *Entry) Content() []*Part {
	var content []*Part
	for _, p := range e.Parts {
		for v := p.Value; v.Exists(); v = v.Parent() {
			if v == e.Body.Value || v == e.Body.Attachments {
				content = append(content, p)
				break
			}
		}
	}
	return content
}

// resultBookkeeping names the members of a result, in any LLM API, that a client
// writes and a tool does not.
var resultBookkeeping = []string{
	"type", "role", "name", "tool_name", "namespace", "id", "call_id", "tool_call_id", "tool_use_id", "toolUseId",
	"status", "is_error", "cache_control", "caller", "scheduling", "willContinue", "will_continue",
}

// Extras returns what else a result holds beside its [Body] and its bookkeeping.
func (e *Entry) Extras() (extras []jsondoc.Value) {
	for name, value := range e.Holder.Members() {
		if value != e.Body.Value && value != e.Body.Attachments && hasText(value) && !slices.Contains(resultBookkeeping, name.Text()) {
			extras = append(extras, value)
		}
	}
	return extras
}

func hasText(v jsondoc.Value) bool {
	kind := v.Kind()
	return !v.IsEmpty() && (kind == jsondoc.String || kind == jsondoc.Object || kind == jsondoc.Array)
}

// IsError reports whether a result is marked as a failure.
func (e *Entry) IsError() bool {
	for name, value := range e.Holder.Members() {
		if name.Is("is_error") && value.Kind() == jsondoc.True || name.Is("status") && value.Is("error") {
			return true
		}
	}
	return false
}

// Unwrap returns a tool's own text, given the text of a body that must be an object.
// Clients put other results in a member of their choice.
func (b *Body) Unwrap(text string) string {
	if b.Value.Kind() != jsondoc.Object {
		return text
	}
	doc, err := jsondoc.Parse([]byte(text), jsondoc.Options{})
	if err != nil {
		return text
	}
	var only jsondoc.Value
	for name, value := range doc.Root().Members() {
		if only.Kind() != jsondoc.Missing || !name.Is("output") && !name.Is("result") && !name.Is("content") {
			return text
		}
		only = value
	}
	if !hasText(only) {
		return text
	}
	return JoinedText([]*Part{{Value: only}})
}
