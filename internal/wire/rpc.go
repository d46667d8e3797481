package wire

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// Acknowledger is a [Codec] whose replies may be mere receipts.
type Acknowledger interface {
	// ExpectsReceipt reports whether the reply's body answers no request.
	ExpectsReceipt() bool
}

// RPC is what sets an MCP message apart from an LLM's: it is decided on its own,
// and refusing it leaves its siblings and its stream alone.
type RPC struct {
	// Root is the message within its body.
	Root jsondoc.Value
	// Path is the server's, which need not be the request's.
	Path string
	// Query is a digest of the query of the server's URL, or "" if it has none.
	Query string
	// Method, Tool and Arguments are, for a response, those of its request, where
	// that is known.
	Method    string
	Tool      string
	Arguments []byte
	// Prompt is the prompt that a request asks for.
	Prompt string
	// Results are those of a finished tool call. There are several if a client
	// could take more than one object of the message for it.
	Results []jsondoc.Value
	// Unstructured says that the client's revision has no structuredContent.
	Unstructured bool
	// Instructions and Prompts are the definitions, beside tools, that a pin covers.
	Instructions jsondoc.Value
	Prompts      []Tool
	// Greets says that this is where a server gives its instructions, if it has any.
	Greets bool
	// Cursor and NextCursor are digests of the cursors that lead to a page of a
	// list and on from it, or "" if there is none.
	Cursor, NextCursor string
	// Memo is shared by the messages of an exchange, for their reader's own use.
	Memo *any
	// Refuse returns the JSON that stands in for the message if it is refused, or
	// "" to drop it. If it is nil, the whole exchange is refused.
	Refuse func(Refusal) string
	// Mirror is set if request headers copy values of the message. Given the
	// edited message, it returns those headers' new values; "" removes one.
	Mirror func(edited jsondoc.Value) Header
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
