package guard

import (
	"bytes"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/catalog"
	"github.com/shieldmesh/shieldmesh/internal/decision"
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
	t.input.Tools = make([]policy.Tool, len(m.Tools))
	for i, tool := range m.Tools {
		t.input.Tools[i].Name = tool.Name
	}
	return t.checkList(pin.Tool, m.Tools, m.RPC != nil)
}

// listedPart is the part for a tool or a prompt.
func listedPart(kind pin.Kind, item wire.Tool) *wire.Part {
	if kind != pin.Tool {
		return definitionPart("", item.Definition)
	}
	return definitionPart(item.Name, item.Definition)
}

func (t *trial) checkList(kind pin.Kind, list []wire.Tool, fromServer bool) map[int][]detect.Finding {
	tools := make([]toolset.Tool, len(list))
	for i, tool := range list {
		if tools[i] = toolset.NewTool(tool.Name, tool.Definition); len(tool.Definition.Raw()) > catalog.MaxDefinitionBytes {
			tools[i].Description = tool.Definition.Raw()
		}
	}
	found := map[int][]detect.Finding{}
	for _, f := range toolset.Check(tools, fromServer) {
		tool := list[f.Tool]
		if len(tool.Definition.Raw()) > catalog.MaxDefinitionBytes {
			f.Severity = detect.High // It is too large to be checked again when it is called.
		}
		t.flag(listedPart(kind, tool), f.Finding, "", checksDefinitions)
		found[f.Tool] = append(found[f.Tool], f.Finding)
	}
	return found
}

// examineListing checks what a server lists against its pin, and remembers it.
func (t *trial) examineListing(m *wire.Message, listFindings map[int][]detect.Finding) {
	rpc := m.RPC
	for i, status := range t.examinePage(pin.Tool, m.Tools, listFindings, rpc) {
		t.input.Tools[i].Annotations, t.input.Tools[i].Pin = annotationsOf(m.Tools[i].Definition), string(status.State)
	}
	t.examinePage(pin.Prompt, rpc.Prompts, t.checkList(pin.Prompt, rpc.Prompts, true), rpc)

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

// examinePage returns the status of each definition on a page. It remembers them,
// unless they answer another method, where no client takes them for its list.
func (t *trial) examinePage(kind pin.Kind, items []wire.Tool, findings map[int][]detect.Finding, rpc *wire.RPC) []pin.Status {
	asked := rpc.Method == string(kind)+"s/list" && rpc.Root.Get("result").Exists()
	isList := asked || rpc.Method == "" && len(items) > 0
	var page catalog.Page
	if isList {
		page = t.x.engine.catalog.Turn(t.server.shelf(rpc), kind, asked && rpc.Cursor == "", rpc.Cursor, rpc.NextCursor)
		t.learn(kind, items, page.Index, rpc.NextCursor == "")
	}
	statuses := make([]pin.Status, len(items))
	for i, item := range items {
		statuses[i] = t.server.check(kind, item.Name, item.Definition.Raw())
		t.flagDrift(listedPart(kind, item), statuses[i])
		if isList {
			t.admit(t.server.shelf(rpc), kind, item, catalog.Entry{
				Definition: item.Definition.Raw(), Findings: findings[i], Drifted: statuses[i].State == pin.Changed, Page: page,
			})
		}
	}
	return statuses
}

// learn teaches trust on first use one page of a list.
func (t *trial) learn(kind pin.Kind, page []wire.Tool, index int, last bool) {
	if t.server.firstUse == nil {
		return
	}
	definitions := make(map[string][]byte, len(page))
	for _, item := range page {
		definitions[item.Name] = item.Definition.Raw()
	}
	t.server.firstUse.LearnPage(t.server.id, kind, index, definitions, last)
}

// admit puts a listed definition in the catalog. It reports a name that an earlier
// page defined otherwise, and an approved twin never clears a changed one.
func (t *trial) admit(shelf string, kind pin.Kind, item wire.Tool, entry catalog.Entry) {
	earlier := t.x.engine.catalog.Get(shelf, kind, item.Name)
	if earlier.Page.Pass == entry.Page.Pass {
		// An exact repeat is honest: pages shift when a list changes between them.
		if earlier.Page != entry.Page && !bytes.Equal(earlier.Definition, entry.Definition) {
			f := detect.Finding{Type: detect.Injection, Kind: toolset.KindDuplicateName, Severity: detect.High, Score: 1}
			t.flag(listedPart(kind, item), f, "", checksDefinitions)
			entry.Findings = append(slices.Clip(entry.Findings), f)
		} else if earlier.Page == entry.Page && len(entry.Findings) == 0 {
			entry.Findings = earlier.Findings // The page was asked for again.
		}
		if earlier.Drifted {
			return
		}
	}
	t.x.engine.catalog.Put(shelf, kind, item.Name, entry)
}

// examineCalled reports on the definition that a request names, as it was last
// listed, so that a client cannot use what was taken out of the list.
func (t *trial) examineCalled(tool string, called *callee) {
	if called.scanned == nil {
		called.scan(t, tool)
	}
	if called.part.Value.Exists() {
		t.calledParts = append(t.calledParts, called.part)
	}
	for i, result := range called.scanned {
		c := &t.cases[i]
		c.fail(decision.CauseDetector, result.err)
		for _, f := range result.found {
			t.observeMatch(c, called.part, f, passage{text: called.text.String()})
		}
	}
	// It is not in this message, so there is nothing to edit.
	part := &wire.Part{Surface: surface.ToolDescription, Tool: tool}
	for _, f := range called.entry.Findings {
		t.flag(part, f, "", checksDefinitions)
	}
	t.flagDrift(part, called.status)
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
