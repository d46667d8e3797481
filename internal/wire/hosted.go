package wire

import (
	"regexp"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

var (
	// clientToolType matches the types of tools that the client runs.
	clientToolType = regexp.MustCompile(`^(|function|custom|namespace|local_shell|apply_patch|computer(_use_preview)?|(bash|text_editor|computer|memory)_\d+)$`)
	// searchingModel matches the names of models that come with tools of their own.
	searchingModel = regexp.MustCompile(`(?i)search|sonar|compound|:online`)
	// actingSettings switch a provider's tools on, name stored settings that may, or
	// ask for work that outlives the request.
	actingSettings = map[string]bool{
		"web_search_options": true, "search_parameters": true, "enable_search": true, "plugins": true,
		"data_sources": true, "connectors": true, "mcp_servers": true, "container": true, "agent_id": true,
		"cachedContent": true, "cached_content": true, "promptVariables": true,
		"background": true, "conversation": true, "requests": true,
	}
)

// ProviderMayAct reports whether the provider might do more for an LLM request than
// answer it, so that withholding the answer would not undo it. In doubt, it might.
func (m *Message) ProviderMayAct() bool {
	for _, tool := range m.Tools {
		if !runsInClient(tool.Definition) {
			return true
		}
	}
	var root jsondoc.Value
	for i := 0; i < len(m.Parts) && !root.Exists(); i++ {
		for v := m.Parts[i].Value; v.Exists(); v = v.Parent() {
			root = v
		}
	}
	for name, value := range root.Members() {
		isStoredPrompt := name.Is("prompt") && value.Kind() == jsondoc.Object
		if isStoredPrompt || actingSettings[string(name.Bytes())] && value.Exists() && string(value.Raw()) != "false" {
			return true
		}
	}
	return searchingModel.MatchString(m.Model)
}

func runsInClient(definition jsondoc.Value) bool {
	// Gemini's own tools are members of an object, where functions are elements of a list.
	if definition.Parent().Kind() != jsondoc.Array || definition.Get("systemTool").Exists() {
		return false
	}
	return clientToolType.Match(definition.Get("type").Bytes())
}
