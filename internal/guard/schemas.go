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
func (t *trial) schemaOf(declared declaredSchema) *schema.Schema {
	if declared.err != nil {
		t.observeGap(&wire.Gap{Kind: gapUnusableSchema, Surface: surface.ToolDescription, Tool: t.input.MCP.Tool})
		return nil
	}
	return declared.schema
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
	var structured []jsondoc.Value
	for _, result := range rpc.Results {
		if result.Get("isError").Kind() != jsondoc.True {
			structured = append(structured, result.Get("structuredContent"))
		}
	}
	if len(structured) == 0 {
		return
	}
	// A notice in its place would break the schema too.
	partOf := func(v jsondoc.Value) *wire.Part {
		return &wire.Part{Surface: surface.ToolResult, Tool: rpc.Tool, Value: v, Locked: true}
	}
	for _, value := range structured {
		switch {
		case declared == nil:
		case value.Kind() != jsondoc.Missing:
			err := declared.Validate(value.Raw())
			if t.flagBreach(partOf(value), kindOutputSchema, err, nil); err == nil {
				t.promised = promise{declared, value}
			}
		case !rpc.Unstructured:
			t.flagBreach(partOf(value), kindOutputSchema, errNoStructuredContent, nil)
		}
	}
	isMissing := func(v jsondoc.Value) bool { return v.Kind() == jsondoc.Missing }
	if declared != nil && rpc.Unstructured && slices.ContainsFunc(structured, isMissing) {
		if err := validateResult(declared, m, structured); err != nil {
			t.flagBreach(partOf(jsondoc.Value{}), kindOutputSchema, fmt.Errorf("%w, and as text, %w", errNoStructuredContent, err), nil)
		}
	}
	for i := range t.cases {
		c := &t.cases[i]
		if settings := c.toolSettings(rpc.Tool); settings != nil && settings.schema != nil {
			t.flagBreach(partOf(structured[0]), kindOutputSchema, validateResult(settings.schema, m, structured), c)
		}
	}
}

// validateResult checks a result's structured content and its texts, of which there
// must be some. Prose is let by only beside structured content.
func validateResult(s *schema.Schema, m *wire.Message, structured []jsondoc.Value) error {
	onlyText, texts := false, 0
	for _, value := range structured {
		if value.Kind() == jsondoc.Missing {
			onlyText = true
		} else if err := s.Validate(value.Raw()); err != nil {
			return err
		}
	}
	for i := range m.Parts {
		p := &m.Parts[i]
		if !isResultData(p) || p.Value.Name().Is("structuredContent") {
			continue
		}
		if texts++; onlyText || p.Value.Kind() != jsondoc.String || startsJSON(textOf(p)) {
			if err := validatePart(s, p); err != nil {
				return err
			}
		}
	}
	if onlyText && texts == 0 {
		return errNotJSON
	}
	return nil
}

// isResultData tells a tool's own data from what MCP wraps it in.
func isResultData(p *wire.Part) bool {
	return p.Surface == surface.ToolResult && (p.Nested || p.Encoded)
}

func textOf(p *wire.Part) []byte {
	if p.Encoded {
		return []byte(p.Literal)
	}
	return p.Value.Bytes()
}

// isLimited reports whether a policy's settings for a tool cover a part of m.
func isLimited(m *wire.Message, p *wire.Part) bool {
	if m.RPC == nil {
		return p.Surface == surface.ToolResult && p.Nested
	}
	return len(m.RPC.Results) > 0 && isResultData(p) || p.Surface == surface.ToolResult && p.Tool != "" && p.Value.Name().Is("error")
}

func validatePart(s *schema.Schema, p *wire.Part) error {
	if p.Value.Kind() != jsondoc.String {
		return s.Validate(p.Value.Raw())
	}
	doc, err := jsondoc.Parse(textOf(p), jsondoc.Options{AllowDuplicates: true})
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
			if !isLimited(m, p) {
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
