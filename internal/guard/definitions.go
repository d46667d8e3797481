package guard

import (
	"github.com/shieldmesh/shieldmesh/internal/catalog"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/toolset"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

func definitionPart(tool string, definition jsondoc.Value) *wire.Part {
	return &wire.Part{Surface: surface.ToolDescription, Tool: tool, Value: definition, Definition: definition}
}

func checksDefinitions(c *policyCase) bool { return c.scanner.ChecksDefinitions() }

// examineTools shows Rego the tools of a message and checks them as a list. It
// returns the findings of that check, by the tools' indexes.
func (t *trial) examineTools(m *wire.Message) map[int][]detect.Finding {
	if len(m.Tools) == 0 {
		return nil
	}
	tools := make([]toolset.Tool, len(m.Tools))
	t.input.Tools = make([]policy.Tool, len(m.Tools))
	for i, tool := range m.Tools {
		t.input.Tools[i].Name = tool.Name
		if tools[i] = toolset.NewTool(tool.Name, tool.Definition); len(tool.Definition.Raw()) > catalog.MaxDefinitionBytes {
			tools[i].Description = tool.Definition.Raw()
		}
	}
	found := map[int][]detect.Finding{}
	for _, f := range toolset.Check(tools, m.RPC != nil) {
		tool := m.Tools[f.Tool]
		if len(tool.Definition.Raw()) > catalog.MaxDefinitionBytes {
			f.Severity = detect.High // It is too large to be checked again when it is called.
		}
		t.flag(definitionPart(tool.Name, tool.Definition), f.Finding, "", checksDefinitions)
		found[f.Tool] = append(found[f.Tool], f.Finding)
	}
	return found
}

// examineListing checks what a server lists against its pin, and remembers it.
func (t *trial) examineListing(m *wire.Message, listFindings map[int][]detect.Finding) {
	rpc := m.RPC
	t.learn(pin.Tool, m.Tools, rpc.Method == "tools/list", rpc)
	drifted := map[string]bool{}
	for i, tool := range m.Tools {
		status := t.admit(pin.Tool, tool, listFindings[i], drifted)
		t.input.Tools[i].Annotations, t.input.Tools[i].Pin = annotationsOf(tool.Definition), string(status.State)
		t.flagDrift(definitionPart(tool.Name, tool.Definition), status)
	}
	t.learn(pin.Prompt, rpc.Prompts, rpc.Method == "prompts/list", rpc)
	clear(drifted)
	for _, prompt := range rpc.Prompts {
		t.flagDrift(definitionPart("", prompt.Definition), t.admit(pin.Prompt, prompt, nil, drifted))
	}

	instructions := rpc.Instructions.Raw()
	if firstUse := t.server.firstUse; firstUse != nil && (rpc.Greets || instructions != nil) {
		if instructions == nil {
			instructions = []byte(`""`)
		}
		firstUse.Learn(t.server.id, pin.Instructions, map[string][]byte{"": instructions}, true)
	}
	if rpc.Instructions.Exists() {
		t.flagDrift(definitionPart("", rpc.Instructions), t.server.check(pin.Instructions, "", instructions))
	}
}

// learn teaches trust on first use one page of a list. asked says that the client
// asked for that list, so that an empty one counts too.
func (t *trial) learn(kind pin.Kind, page []wire.Tool, asked bool, rpc *wire.RPC) {
	if t.server.firstUse == nil || len(page) == 0 && (!asked || !rpc.Root.Get("result").Exists()) {
		return
	}
	definitions := make(map[string][]byte, len(page))
	for _, item := range page {
		definitions[item.Name] = item.Definition.Raw()
	}
	t.server.firstUse.Learn(t.server.id, kind, definitions, !rpc.Continues)
}

// admit puts a listed definition in the catalog, and returns its status. drifted
// collects the list's changed names, which an approved twin must not clear.
func (t *trial) admit(kind pin.Kind, item wire.Tool, findings []detect.Finding, drifted map[string]bool) pin.Status {
	status := t.server.check(kind, item.Name, item.Definition.Raw())
	if drifted[item.Name] {
		return status
	}
	if status.State == pin.Changed {
		drifted[item.Name] = true
	}
	t.x.engine.catalog.Put(t.server.id, kind, item.Name, catalog.Entry{
		Definition: item.Definition.Raw(), Findings: findings, Drifted: status.State == pin.Changed,
	})
	return status
}

// examineCalled reports on the definition that a request names, as it was last
// listed, so that a client cannot use what was taken out of the list.
func (t *trial) examineCalled(tool string, entry catalog.Entry, status pin.Status) {
	part := &wire.Part{Surface: surface.ToolDescription, Tool: tool, Value: parseDefinition(entry.Definition)}
	if part.Value.Exists() {
		t.examinePart(new(flaggedPart), part)
	}
	for _, f := range entry.Findings {
		t.flag(part, f, "", checksDefinitions)
	}
	t.flagDrift(part, status)
}

// parseDefinition returns the missing value if there is no definition.
func parseDefinition(definition []byte) jsondoc.Value {
	if definition == nil {
		return jsondoc.Value{}
	}
	// It has been parsed before, within whatever depth was allowed.
	doc, err := jsondoc.Parse(definition, jsondoc.Options{MaxDepth: len(definition)})
	if err != nil {
		return jsondoc.Value{}
	}
	return doc.Root()
}

func annotationsOf(definition jsondoc.Value) []byte {
	if annotations := definition.Get("annotations"); annotations.Kind() == jsondoc.Object {
		return annotations.Raw()
	}
	return nil
}
