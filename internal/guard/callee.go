package guard

import (
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/catalog"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/schema"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxCalleeBytes bounds the definitions whose callees an exchange keeps.
const maxCalleeBytes = 2 * catalog.MaxDefinitionBytes

// callee is what follows from the definition of a tool or a prompt. It is worked
// out once for an exchange, whose many small messages may all concern one large tool.
type callee struct {
	entry         catalog.Entry
	status        pin.Status
	annotations   []byte
	input, output declaredSchema
	// scanned has each policy's findings in part, once a request has needed them.
	part    *wire.Part
	text    wire.Text
	scanned []scanResult
}

type declaredSchema struct {
	schema *schema.Schema
	err    error
}

type scanResult struct {
	found []detect.Finding
	err   error
}

type calleeID struct {
	kind         pin.Kind
	name, server string
	// split and second tell the passes of [trial.examineMCP] apart.
	split, second bool
}

type callees struct {
	byID map[calleeID]*callee
	size int
}

func (t *trial) callee(kind pin.Kind, name string, rpc *wire.RPC) *callee {
	known, _ := (*rpc.Memo).(*callees)
	if known == nil {
		known = &callees{byID: map[calleeID]*callee{}}
		*rpc.Memo = known
	}
	id, entry := calleeID{kind, name, t.server.id, t.everyCase != nil, t.baseline != nil}, t.recall(kind, name, rpc)
	if c := known.byID[id]; c != nil && c.entry.Serial == entry.Serial {
		return c
	}
	c := &callee{entry: entry, status: t.statusOf(kind, name, entry.Definition)}
	if kind == pin.Tool {
		definition := t.contract(name, entry.Definition, c.status)
		c.annotations = slices.Clone(annotationsOf(definition))
		c.input, c.output = t.compile(definition.Get("inputSchema")), t.compile(definition.Get("outputSchema"))
	}
	const overhead = 256
	size := overhead + len(name) + len(entry.Definition)
	if known.size += size; known.size > maxCalleeBytes {
		clear(known.byID)
		known.size = size
	}
	known.byID[id] = c
	return c
}

func (t *trial) compile(raw jsondoc.Value) (declared declaredSchema) {
	if raw.Exists() {
		declared.schema, declared.err = t.x.engine.catalog.Schema(raw.Raw())
	}
	return declared
}

func (c *callee) scan(t *trial, tool string) {
	parts := []wire.Part{{Surface: surface.ToolDescription, Tool: tool, Value: parseDefinition(c.entry.Definition)}}
	if c.part = &parts[0]; !c.part.Value.Exists() {
		return
	}
	t.hearAppeals(parts)
	c.text = wire.NewText(c.part)
	for i := range t.cases {
		found, err := t.cases[i].boundScanner.Scan(&c.text, c.part.Surface)
		c.scanned = append(c.scanned, scanResult{t.standing(&t.cases[i], c.part, found), err})
	}
}
