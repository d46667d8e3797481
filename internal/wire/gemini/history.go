package gemini

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func outline(root jsondoc.Value) []wire.Entry {
	if wrapped := root.Get("generateContentRequest", "generate_content_request"); wrapped.Exists() {
		root = wrapped
	}
	entries := wire.AppendText(nil, wire.RoleSystem, root.Get("systemInstruction", "system_instruction"))
	for content := range root.Get("contents").Each() {
		var within []wire.Entry
		for part := range content.Get("parts").Each() {
			within = appendSteps(within, part)
		}
		entries = wire.AppendMessage(entries, wire.RoleOf(surfaceOfRole(content.Get("role"))), content, within)
	}
	return entries
}

// appendSteps appends the calls and results that a part holds.
func appendSteps(entries []wire.Entry, part jsondoc.Value) []wire.Entry {
	add := func(holder jsondoc.Value, e wire.Entry) {
		if holder.Exists() {
			e.Holder, e.CallID = holder, holder.Get("id").Text()
			entries = append(entries, e)
		}
	}
	call, result := functionCall(part), part.Get("functionResponse", "function_response")
	add(call, wire.Entry{Role: wire.RoleCall, Tool: call.Get("name").Text(), Arguments: call.Get("args")})
	add(result, wire.Entry{Role: wire.RoleResult, Tool: result.Get("name").Text(), Body: wire.Body{
		Value: result.Get("response"), Before: `{"output":`, After: "}", Attachments: result.Get("parts"),
	}})

	call, result = part.Get("toolCall", "tool_call"), part.Get("toolResponse", "tool_response")
	add(call, wire.Entry{Role: wire.RoleCall, Hosted: true, Tool: call.Get("toolType", "tool_type").Text(), Arguments: call.Get("args")})
	add(result, wire.Entry{Role: wire.RoleResult, Hosted: true, Tool: result.Get("toolType", "tool_type").Text()})

	code := part.Get("executableCode", "executable_code")
	add(code, wire.Entry{Role: wire.RoleCall, Hosted: true, Tool: codeTool, Arguments: code})
	add(part.Get("codeExecutionResult", "code_execution_result"), wire.Entry{Role: wire.RoleResult, Hosted: true, Tool: codeTool})
	return entries
}
