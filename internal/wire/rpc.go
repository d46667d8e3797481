package wire

import "github.com/shieldmesh/shieldmesh/internal/jsondoc"

// RPC is what sets an MCP message apart from an LLM's: it is decided on its own,
// and refusing it leaves its siblings and its stream alone.
type RPC struct {
	// Root is the message within its body.
	Root jsondoc.Value
	// Path is the server's, which need not be the request's.
	Path string
	// Method, Tool and Arguments are, for a response, those of its request, where
	// that is known.
	Method    string
	Tool      string
	Arguments []byte
	// Prompt is the prompt that a request asks for.
	Prompt string
	// Result is the result of a finished tool call.
	Result jsondoc.Value
	// Instructions and Prompts are the definitions, beside tools, that a pin covers.
	Instructions jsondoc.Value
	Prompts      []Tool
	// Greets says that this is where a server gives its instructions, if it has any.
	Greets bool
	// Continues says that a list has another page.
	Continues bool
	// Refuse returns the JSON that stands in for the message if it is refused, or
	// "" to drop it. If it is nil, the whole exchange is refused.
	Refuse func(Refusal) string
	// Mirror is set if request headers copy values of the message. Given the
	// edited message, it returns those headers' new values; "" removes one.
	Mirror func(edited jsondoc.Value) Header
}
