package guard

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/policy"
	"github.com/shieldmesh/shieldmesh/internal/schema"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// The kinds of schema finding.
const (
	kindInputSchema    = "input_schema"
	kindOutputSchema   = "output_schema"
	kindMaxFieldLength = "max_field_length"
)

var (
	errNoStructuredContent = errors.New("the result has no structuredContent")
	errNotJSON             = errors.New("the result is not JSON")
)

// schemaOf returns a server's schema, or nil if it has none that can be used.
func (t *trial) schemaOf(raw jsondoc.Value) *schema.Schema {
	if !raw.Exists() {
		return nil
	}
	s, err := t.x.engine.catalog.Schema(raw.Raw())
	if err != nil {
		t.observeGap(&wire.Gap{Kind: gapUnusableSchema, Surface: surface.ToolDescription, Tool: t.input.MCP.Tool})
		return nil
	}
	return s
}

func (t *trial) checkArguments(rpc *wire.RPC, s *schema.Schema) {
	if s == nil || rpc.Method != "tools/call" {
		return
	}
	arguments := rpc.Root.Get("params").Get("arguments")
	instance := arguments.Raw()
	if !arguments.Exists() {
		instance = []byte("{}")
	}
	part := &wire.Part{Surface: surface.ToolCall, Tool: rpc.Tool, Value: arguments, Locked: true}
	t.flagBreach(part, kindInputSchema, s.Validate(instance), nil)
}

// checkResult checks a tool's result against the server's schema and the policies'.
func (t *trial) checkResult(m *wire.Message, declared *schema.Schema) {
	rpc := m.RPC
	if !rpc.Result.Exists() || rpc.Result.Get("isError").Kind() == jsondoc.True {
		return
	}
	// A notice in its place would break the schema too.
	structured := &wire.Part{Surface: surface.ToolResult, Tool: rpc.Tool, Value: rpc.Result.Get("structuredContent"), Locked: true}
	present := structured.Value.Kind() != jsondoc.Missing
	if declared != nil && !present {
		t.flagBreach(structured, kindOutputSchema, errNoStructuredContent, nil)
	} else if declared != nil {
		err := declared.Validate(structured.Value.Raw())
		if t.flagBreach(structured, kindOutputSchema, err, nil); err == nil {
			t.promised = promise{declared, structured.Value}
		}
	}
	for i := range t.cases {
		c := &t.cases[i]
		if settings := c.toolSettings(rpc.Tool); settings != nil && settings.schema != nil {
			t.flagBreach(structured, kindOutputSchema, validateResult(settings.schema, m, structured.Value), c)
		}
	}
}

// validateResult checks all the JSON in a result, of which there must be some.
func validateResult(s *schema.Schema, m *wire.Message, structured jsondoc.Value) error {
	err := errNotJSON
	if structured.Kind() != jsondoc.Missing {
		if err = s.Validate(structured.Raw()); err != nil {
			return err
		}
	}
	for i := range m.Parts {
		if p := &m.Parts[i]; p.Result && startsJSON(p.Value.Bytes()) {
			if textErr := validatePart(s, p); !errors.Is(textErr, errNotJSON) {
				if err = textErr; err != nil {
					return err
				}
			}
		}
	}
	return err
}

func validatePart(s *schema.Schema, p *wire.Part) error {
	if p.Value.Kind() != jsondoc.String {
		return s.Validate(p.Value.Raw())
	}
	doc, err := jsondoc.Parse(p.Value.Bytes(), jsondoc.Options{AllowDuplicates: true})
	if err != nil {
		return errNotJSON
	}
	return s.Validate(doc.Root().Raw())
}

// checkToolSettings applies each policy's spec.tools to the tool results of m.
func (t *trial) checkToolSettings(m *wire.Message) {
	for i := range t.cases {
		c := &t.cases[i]
		for j := 0; j < len(m.Parts) && len(c.tools) > 0; j++ {
			p := &m.Parts[j]
			// _meta is for the client, and the protocol itself puts long keys there.
			if p.Surface != surface.ToolResult || !p.Nested && (m.RPC == nil || p.Value.Name().Is("_meta")) {
				continue
			}
			settings := c.toolSettings(p.Tool)
			if settings == nil {
				continue
			}
			if settings.schema != nil && p.Result && m.RPC == nil {
				t.flagBreach(p, kindOutputSchema, validatePart(settings.schema, p), c)
			}
			t.checkLength(p, settings.maxFieldLength, c)
		}
	}
}

func (t *trial) checkLength(p *wire.Part, limit int, only *policyCase) {
	if limit == 0 {
		return
	}
	text := wire.NewText(p)
	if start, end, length := text.Longest(); length > limit {
		f := detect.Finding{Type: detect.Schema, Kind: kindMaxFieldLength, Severity: detect.High, Score: 1, Start: start, End: end}
		t.flag(p, f, fmt.Sprintf("a string is longer than %d characters", limit), func(c *policyCase) bool { return c == only })
	}
}

// flagBreach reports err, if there is one, to one policy, or to all if only is nil.
func (t *trial) flagBreach(part *wire.Part, kind string, err error, only *policyCase) {
	if err == nil {
		return
	}
	f := detect.Finding{Type: detect.Schema, Kind: kind, Severity: detect.High, Score: 1}
	if errors.Is(err, schema.ErrTooCostly) {
		f.Type, f.Kind = detect.Uninspected, detect.KindScanBudget
	}
	t.flag(part, f, err.Error(), func(c *policyCase) bool { return only == nil || c == only })
}

// promise is structured content that met its server's schema.
type promise struct {
	schema *schema.Schema
	value  jsondoc.Value
}

// keepPromise falls back if the redactions that were ordered would make structured
// content break its schema, since clients check it.
func (t *trial) keepPromise() {
	i := slices.IndexFunc(t.flagged, func(p flaggedPart) bool { return p.part.Value == t.promised.value })
	if t.promised.schema == nil || i < 0 {
		return
	}
	var ed jsondoc.Editor
	if t.flagged[i].redact(&ed); !ed.Changed() || t.promised.schema.Validate(ed.Render(t.promised.value)) == nil {
		return
	}
	for _, h := range t.flagged[i].hits {
		if h.class.scope != "" {
			h.policyCase.fallBack(policy.Order{
				Rule: h.class.rule, Finding: h.class.ID, Reason: "Redacting the result makes it break its output schema.",
			})
		}
	}
	t.flagged[i].hits = nil // Unless it is refused now, it goes on as it came.
}
