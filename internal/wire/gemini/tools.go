package gemini

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// toolCredentials are meant for the provider, which runs these tools.
var toolCredentials = exempt(
	"retrieval.externalApi.apiAuth", "retrieval.externalApi.authConfig", "googleMaps.authConfig",
	"parallelAiSearch.apiKey", "exaAiSearch.apiKey", "mcpServers.streamableHttpTransport.headers",
)

func declarations(tool jsondoc.Value) jsondoc.Value {
	return tool.Get("functionDeclarations", "function_declarations")
}

// readTools declares each function, and each built-in tool under its key in camelCase.
func readTools(m *wire.Message, root jsondoc.Value) {
	for tool := range root.Get("tools").Each() {
		functions := declarations(tool)
		for function := range functions.Each() {
			m.AddTool(function.Get("name").Text(), function, function)
		}
		if tool.Kind() != jsondoc.Object {
			m.AddValue(wire.Part{Surface: surface.ToolDescription}, tool)
		}
		for key, builtIn := range tool.Members() {
			if builtIn != functions && builtIn.Exists() {
				name := camelCase(key.Bytes())
				m.AddTool(name, builtIn, jsondoc.Value{})
				toolCredentials.addMember(m, wire.Part{Surface: surface.ToolDescription, Tool: name, Definition: builtIn}, key, builtIn)
			}
		}
	}
}

func camelCase(key []byte) string {
	name := make([]byte, 0, len(key))
	for i, c := range key {
		if i > 0 && key[i-1] == '_' && 'a' <= c && c <= 'z' {
			name[len(name)-1] = c - 'a' + 'A'
		} else {
			name = append(name, c)
		}
	}
	return string(name)
}

// mendTools keeps a request valid once tools are gone: the server refuses an empty
// tool, a calling mode without functions, and an allowed name that is not declared.
func mendTools(ed *jsondoc.Editor, removed map[string]bool, root jsondoc.Value) {
	gone := func(list jsondoc.Value) bool { return ed.Removed(list) || ed.Emptied(list) }
	tools, hasFunctions := root.Get("tools"), false
	for tool := range tools.Each() {
		if functions := declarations(tool); gone(functions) {
			ed.Remove(functions)
		} else if !functions.IsEmpty() {
			hasFunctions = true
		}
		if isStripped(ed, tool) {
			ed.Remove(tool)
		}
	}

	config := root.Get("toolConfig", "tool_config")
	calling := config.Get("functionCallingConfig", "function_calling_config")
	allowed := calling.Get("allowedFunctionNames", "allowed_function_names")
	for name := range allowed.Each() {
		if removed[name.Text()] {
			ed.Remove(name)
		}
	}
	switch {
	case gone(tools):
		ed.Remove(tools)
		ed.Remove(config)
	case !hasFunctions:
		ed.Remove(calling)
	case gone(allowed):
		// With no names, it would offer functions that the caller had ruled out.
		ed.Replace(calling, `{"mode":"NONE"}`)
	}
}

// isStripped reports whether nothing is left of tool.
func isStripped(ed *jsondoc.Editor, tool jsondoc.Value) bool {
	for _, member := range tool.Members() {
		if member.Exists() && !ed.Removed(member) {
			return false
		}
	}
	return true
}
