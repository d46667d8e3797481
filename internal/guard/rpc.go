package guard

import (
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// examineRPC adds what is particular to an MCP message: pins, what is known of the
// tool that it concerns, and that tool's schemas.
func (t *trial) examineRPC(m *wire.Message, listFindings map[int][]detect.Finding) {
	rpc, in := m.RPC, t.input.MCP
	isRequest := t.input.Phase == policy.PhaseRequest
	// A session that the client names must not lead away from the pin of the request's own path.
	if rpc.Path != t.x.head.Path && len(t.server.pins) == 0 {
		t.server = t.x.server(rpc.Path)
	}
	in.Server, in.Method, in.Tool, in.Arguments = t.server.name, rpc.Method, rpc.Tool, rpc.Arguments
	if parent := rpc.Root.Get("params").Get("_meta").Get("traceparent"); isRequest && len(parent.Raw()) <= maxNameBytes {
		t.traceParent = parent.Text()
	}
	if isRequest || t.x.isTentative() {
		t.requirePin()
	}
	if !isRequest {
		t.examineListing(m, listFindings)
	}
	if rpc.Prompt != "" {
		t.examineCalled("", t.callee(pin.Prompt, rpc.Prompt, rpc))
	}
	if rpc.Tool == "" && len(m.Calls) == 0 {
		return
	}

	called := t.callee(pin.Tool, rpc.Tool, rpc)
	in.Pin, in.Annotations = string(called.status.State), called.annotations
	inputSchema, outputSchema := t.schemaOf(called.input), t.schemaOf(called.output)
	in.InputSchemaKnown, in.OutputSchemaKnown = inputSchema != nil, outputSchema != nil
	if isRequest {
		t.input.Tools = []policy.Tool{{Name: rpc.Tool, Annotations: in.Annotations, Pin: in.Pin}}
		t.examineCalled(rpc.Tool, called)
		t.checkArguments(rpc, inputSchema)
	} else {
		t.checkResult(m, outputSchema)
	}
}

// contract returns the definition whose schemas and annotations count: the pin's,
// unless the pin has none or approves the one that is live.
func (t *trial) contract(tool string, listed []byte, status pin.Status) jsondoc.Value {
	if approved := t.server.approved(tool); approved != nil && (listed == nil || status.State != pin.Approved) {
		return parseDefinition(approved)
	}
	return parseDefinition(listed)
}
