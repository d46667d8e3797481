// Package policy turns findings into actions by evaluating Rego. It knows no
// protocol and no detector.
package policy

// InputVersion is the value of input.version. Within a version, fields are
// only ever added.
const InputVersion = "v1"

// The phases of an exchange.
const (
	PhaseRequest  = "request"
	PhaseResponse = "response"
)

// APIMCP is the value of input.api for MCP. Every other value is an LLM API, or
// "other" for a route that is neither.
const APIMCP = "mcp"

// Input is what Rego sees. policies/input.schema.json describes it for users.
type Input struct {
	Phase string
	// API is the protocol, such as "openai-chat" or "mcp".
	API string
	// Host is where the request is going, in lower case and without a port.
	Host  string
	Model string
	// Complete is false while more of a streamed reply is still to come.
	Complete bool
	Workload Workload
	Findings []Finding
	// ToolCalls are the calls about to be made: by an LLM's reply, or by an
	// MCP tools/call request. Calls in a request's history are not among them.
	ToolCalls []ToolCall
	// Tools are those that an LLM request declares or an MCP server lists.
	Tools []Tool
	// MCP is nil for an LLM API.
	MCP *MCP
	// Flow is set in an LLM's reply, for a policy with flow control.
	Flow *Flow
}

// Workload identifies the caller. It never comes from a client's header.
type Workload struct {
	Namespace string            `json:"namespace,omitempty"`
	Name      string            `json:"name,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Principal is the URI in the peer's mTLS certificate.
	Principal string `json:"principal,omitempty"`
}

// Finding stands for all the findings of a message that agree in every field
// but ID and Count, which keeps Rego's work independent of their number.
type Finding struct {
	ID       string  `json:"id"`
	Type     string  `json:"type"`
	Kind     string  `json:"kind"`
	Severity string  `json:"severity"`
	Score    float64 `json:"score"`
	// Surface is empty for a finding about the message as a whole.
	Surface string `json:"surface"`
	// Tool is the tool whose definition, call or result holds the finding.
	Tool string `json:"tool"`
	// Latest marks the last user message, if no assistant turn has answered it.
	Latest bool `json:"latest"`
	// Exception names the policy's exception that covers it. It then has no stock action.
	Exception string `json:"exception"`
	// Editable is false where a redaction cannot be made, as in signed text.
	Editable bool `json:"editable"`
	Count    int  `json:"count"`
	// Call is the position, from 1, among all the calls of the reply, of the call
	// that a flow finding is about. It is 0 for any other finding.
	Call int `json:"call"`
}

// ToolCall is a call that is about to be made.
type ToolCall struct {
	ID   string
	Name string
	// Arguments is JSON. Rego sees it parsed, or as a string if it is not valid.
	Arguments []byte
}

// Tool is a declared or listed tool.
type Tool struct {
	Name string
	// Annotations is the JSON object of an MCP tool's hints, or empty.
	Annotations []byte
	// Pin is an MCP tool's state, as in [MCP.Pin].
	Pin string
}

// MCP describes one MCP message. For a response, Method, Tool and Arguments are
// those of its request, where that is known.
type MCP struct {
	// Server is the normalised address of the server: host, port and path.
	Server string
	Method string
	Tool   string
	// Arguments and Annotations are JSON objects, or empty.
	Arguments   []byte
	Annotations []byte
	// Pin is the state of the called tool: "none" if the server has no pin,
	// else "approved", "changed" or "unknown".
	Pin string
	// InputSchemaKnown and OutputSchemaKnown say whether there is a schema to
	// check the tool's arguments and its results against.
	InputSchemaKnown  bool
	OutputSchemaKnown bool
}
