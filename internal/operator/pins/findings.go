package pins

import (
	"fmt"
	"slices"
	"sync"

	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/scan"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	maxFindings    = 8
	scanCacheBytes = 4 << 20
	// notScanned stands in for the findings of a scan that failed. The drift counts anyway.
	notScanned = "uninspected/error (high)"
)

// defaultEngine is the filter's own, with the default policy. The first drift builds it.
var defaultEngine = sync.OnceValues(func() (*guard.Engine, error) {
	library, err := scan.NewLibrary(scanCacheBytes)
	if err != nil {
		return nil, err
	}
	engine := guard.NewEngine(guard.Config{Library: library, Limits: guard.DefaultLimits()})
	_, err = engine.Load(&manifest.Set{})
	return engine, err
})

// findingsIn names the kinds of finding in a definition, gravest first, and quotes none.
func findingsIn(tool, definition string) []string {
	engine, err := defaultEngine()
	if err != nil {
		return []string{notScanned}
	}
	result, err := engine.Try(guard.Sample{Text: definition, Surface: surface.ToolDescription, Tool: tool})
	var names []string
	if err != nil {
		names = append(names, notScanned)
	}
	slices.SortStableFunc(result.Findings, func(a, b guard.Outcome) int { return b.Severity.Rank() - a.Severity.Rank() })
	for _, f := range result.Findings {
		if name := fmt.Sprintf("%s/%s (%s)", f.Type, f.Kind, f.Severity); !slices.Contains(names, name) &&
			(len(names) < maxFindings || isSecret(name) && !slices.ContainsFunc(names, isSecret)) {
			names = append(names, name)
		}
	}
	return names
}
