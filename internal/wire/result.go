package wire

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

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

// Errors returns the error objects of an MCP message: its own, or a task's.
func (r *RPC) Errors() (found []jsondoc.Value) {
	for _, holder := range []jsondoc.Value{r.Root, r.Root.Get("result"), r.Root.Get("params")} {
		if e := holder.Get("error"); e.Exists() {
			found = append(found, e)
		}
	}
	return found
}

// ReplaceError keeps only the code of one of the message's [RPC.Errors].
func (r *RPC) ReplaceError(ed *jsondoc.Editor, e jsondoc.Value, message string) {
	const internalError = "-32603"
	code := internalError
	if own := e.Get("code"); own.Kind() == jsondoc.Number && len(own.Raw()) <= len(internalError) {
		code = string(own.Raw())
	}
	ed.Replace(e, `{"code":`+code+`,"message":`+jsondoc.Quote(message)+`}`)
	r.dropExtras(ed)
}

// ReplaceResult makes text all that one of the message's Results holds. Unless it is
// an error, text is a JSON object, and so the structured content too.
func (r *RPC) ReplaceResult(ed *jsondoc.Editor, result jsondoc.Value, text string, isError bool) {
	members := `"content":[{"type":"text","text":` + jsondoc.Quote(text) + `}]`
	if isError {
		members += `,"isError":true`
	} else if !r.Unstructured {
		members += `,"structuredContent":` + text
	}
	if result.Get("resultType").Exists() {
		members += `,"resultType":"complete"`
	}
	ed.Replace(result, "{"+members+"}")
	r.dropExtras(ed)
}

func (r *RPC) dropExtras(ed *jsondoc.Editor) {
	for name, value := range r.Root.Members() {
		if !slices.Contains([]string{"jsonrpc", "id", "method", "params", "result", "error"}, name.Text()) {
			ed.Remove(value)
		}
	}
}
