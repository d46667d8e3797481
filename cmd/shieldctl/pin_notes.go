package main

import (
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/toolset"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/pin"
	"github.com/shieldmesh/shieldmesh/internal/schema"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// defaultEngine is built once, however many pins are compared.
var defaultEngine = sync.OnceValues(func() (*guard.Engine, error) { return newEngine(nil, "") })

// findingsOf describes what the default policy finds in each offer.
func findingsOf(all []offer) ([][]string, error) {
	engine, err := defaultEngine()
	if err != nil {
		return nil, err
	}
	lines := make([][]string, len(all))
	var tools []toolset.Tool
	for i, o := range all {
		text := string(o.JSON)
		result, err := engine.Try(guard.Sample{Text: text, Surface: surface.ToolDescription, Tool: o.Name})
		if err != nil {
			return nil, fmt.Errorf("scanning %s: %w", o, err)
		}
		for j, preview := range previews(text, result.Findings) {
			lines[i] = append(lines[i], describeFinding(result.Findings[j].Finding)+": "+preview)
		}
		lines[i] = abridge(lines[i])
		if o.kind == pin.Tool {
			doc, err := jsondoc.Parse(o.JSON, jsondoc.Options{})
			if err != nil {
				return nil, fmt.Errorf("reading %s: %w", o, err)
			}
			tools = append(tools, toolset.NewTool(o.Name, doc.Root()))
		}
	}
	for _, f := range toolset.Check(tools, true) {
		lines[f.Tool] = append(lines[f.Tool], describeFinding(f.Finding))
	}
	return lines, nil
}

func describeFinding(f detect.Finding) string {
	return fmt.Sprintf("finding: %s %s (%s)", f.Type, f.Kind, f.Severity)
}

// schemaNotes says where a tool's schemas leave room for hostile text.
func schemaNotes(o offer) []string {
	var members map[string]jsontext.Value
	if o.kind != pin.Tool || json.Unmarshal(o.JSON, &members) != nil {
		return nil
	}
	var notes []string
	for _, field := range []string{"inputSchema", "outputSchema"} {
		raw := members[field]
		if raw.Kind() != '{' {
			notes = append(notes, "no "+field)
		} else if _, err := schema.Compile(raw); err != nil {
			notes = append(notes, fmt.Sprintf("%s cannot be enforced: %v", field, err))
		} else if places := schema.Unbounded(raw); len(places) > 0 {
			notes = append(notes, fmt.Sprintf("unbounded strings in %s: %s", field, strings.Join(abridge(places), ", ")))
		}
	}
	return notes
}
