// Package surface names the places in an exchange where text appears. It is
// the one vocabulary that protocols and detectors share.
package surface

// Surface says who wrote a text and who will read it.
type Surface string

const (
	// System is a system or developer prompt.
	System Surface = "system"
	// User is a user's turn.
	User Surface = "user"
	// Assistant is what the model said or called in an earlier turn.
	Assistant Surface = "assistant"
	// ToolResult is data that a tool or an MCP server returned.
	ToolResult Surface = "tool_result"
	// ToolDescription is a definition: a tool, a prompt or a server's instructions.
	ToolDescription Surface = "tool_description"
	// ToolCall is the arguments of a call that is about to be made.
	ToolCall Surface = "tool_call"
	// Output is the text of this reply.
	Output Surface = "output"
	// Reasoning is the model's thinking in this reply.
	Reasoning Surface = "reasoning"
)

// All returns every surface.
func All() []Surface {
	return []Surface{System, User, Assistant, ToolResult, ToolDescription, ToolCall, Output, Reasoning}
}
