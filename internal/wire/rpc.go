package wire

import "github.com/shieldmesh/shieldmesh/internal/jsondoc"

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
