package responses

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// callKind describes a type of item that calls a tool.
type callKind struct {
	// tool is the tool's name, unless the item gives one.
	tool string
	// inputs are the members that may hold the arguments.
	inputs []string
	// freeForm says that the arguments are the tool's own data. Otherwise the
	// protocol prescribes their shape.
	freeForm bool
	// hosted says that the provider makes the call, and streamed that it also
	// sends the arguments in deltas.
	hosted, streamed bool
}

var callKinds = map[string]callKind{
	"function_call":         {inputs: []string{"arguments"}, freeForm: true},
	"custom_tool_call":      {inputs: []string{"input"}, freeForm: true},
	"mcp_approval_request":  {inputs: []string{"arguments"}, freeForm: true},
	"tool_search_call":      {tool: "tool_search", inputs: []string{"arguments"}, freeForm: true},
	"shell_call":            {tool: "shell", inputs: []string{"action"}},
	"local_shell_call":      {tool: "local_shell", inputs: []string{"action"}},
	"apply_patch_call":      {tool: "apply_patch", inputs: []string{"operation"}},
	"computer_call":         {tool: "computer", inputs: []string{"actions", "action"}},
	"mcp_call":              {inputs: []string{"arguments"}, freeForm: true, hosted: true, streamed: true},
	"code_interpreter_call": {tool: "code_interpreter", inputs: []string{"code"}, hosted: true, streamed: true},
	"program":               {tool: "program", inputs: []string{"code"}, hosted: true},
	"web_search_call":       {tool: "web_search", inputs: []string{"action"}, hosted: true},
	"file_search_call":      {tool: "file_search", inputs: []string{"queries"}, hosted: true},
	"image_generation_call": {tool: "image_generation", inputs: []string{"revised_prompt"}, hosted: true},
}

// callKindOf looks up an item's type. A new kind of call is taken for the client's.
func callKindOf(itemType []byte) (callKind, bool) {
	kind, known := callKinds[string(itemType)]
	if known || !bytes.HasSuffix(itemType, []byte("_call")) {
		return kind, known
	}
	return callKind{tool: strings.TrimSuffix(string(itemType), "_call"), inputs: []string{"arguments", "input", "action"}}, true
}

func (k callKind) name(item jsondoc.Value) string { return cmp.Or(k.tool, item.Get("name").Text()) }

// input returns the first of an item's inputs that holds anything, or else an empty one.
func (k callKind) input(item jsondoc.Value) (input jsondoc.Value) {
	for _, field := range k.inputs {
		if v := item.Get(field); v.Exists() && input.IsEmpty() {
			input = v
		}
	}
	return input
}

// callOf returns the call that an item makes, if it makes one.
func callOf(item jsondoc.Value) (wire.Call, bool) {
	kind, ok := callKindOf(item.Get("type").Bytes())
	if !ok {
		return wire.Call{}, false
	}
	input := kind.input(item)
	arguments := input.Raw()
	if input.Kind() == jsondoc.String {
		arguments = input.Bytes()
	}
	return wire.Call{ID: idOfCall(item), Name: kind.name(item), Arguments: slices.Clone(arguments), Hosted: kind.hosted}, true
}

// call reads an item that calls a tool, with the result if the provider has added it.
func (r *reader) call(group int, kind callKind, item jsondoc.Value) {
	part := r.spoken(group, surface.ToolCall)
	part.Tool = kind.name(item)
	r.remember(item.Get("call_id"), part.Tool)
	known := append([]string{"type", "id", "call_id", "status", "caller", "created_by"}, kind.inputs...)
	if kind.tool == "" {
		known = append(known, "name")
	}
	if kind.hosted {
		known = append(known, r.hostedResult(wire.Part{Surface: surface.ToolResult, Group: group, Tool: part.Tool, Nested: true}, item)...)
		part.Locked = !item.Get("fingerprint").IsEmpty()
	}
	for _, field := range kind.inputs {
		r.arguments(part, kind, item.Get(field))
	}
	r.AddOthers(part, item, known...)
}

// arguments reads a call's input. Each string that a stream may send in deltas is
// a part of its own, so that its copies are read just as the deltas are.
func (r *reader) arguments(part wire.Part, kind callKind, input jsondoc.Value) {
	whole := part
	part.Nested = true
	switch {
	case kind.freeForm || input.Kind() == jsondoc.String:
		r.AddValue(part, input)
	case input.Get("commands").Exists() || input.Get("diff").Exists():
		for command := range input.Get("commands").Each() {
			r.AddValue(part, command)
		}
		r.AddValue(part, input.Get("diff"))
		r.AddOthers(part, input, "commands", "diff")
	default:
		r.AddValue(whole, input)
	}
}

// hostedResult reads what the provider's tool returned, and names the members
// that need no further reading.
func (r *reader) hostedResult(part wire.Part, item jsondoc.Value) []string {
	r.AddValue(part, item.Get("output"))
	for output := range item.Get("outputs").Each() {
		r.content(part, output)
	}
	for result := range item.Get("results").Each() {
		r.AddOthers(part, result, "file_id", "vector_store_id")
	}
	r.AddGap(wire.GapImage, part, item.Get("result"))
	part.Nested = false
	r.AddValue(part, item.Get("error"))
	return []string{"output", "outputs", "results", "result", "error", "container_id", "approval_request_id", "fingerprint"}
}

// remember notes a call's tool for its result.
func (r *reader) remember(id jsondoc.Value, tool string) {
	if r.toolOfCall == nil {
		r.toolOfCall = map[string]string{}
	}
	if !id.IsEmpty() && (!r.reply || len(r.toolOfCall) < maxItems) {
		r.toolOfCall[id.Text()] = tool
	}
}
