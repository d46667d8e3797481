package manifest

import (
	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/schema"
)

func (v *validator) mcp(settings v1alpha1.MCPSettings) {
	if settings.RequirePins && settings.TrustOnFirstUse {
		v.fail("spec.mcp.trustOnFirstUse", "cannot be set with requirePins, which refuses the servers that it would trust")
	}
}

// tools returns the compiled output schema of each entry, or nil for it.
func (v *validator) tools(tools []v1alpha1.ToolSettings) []*schema.Schema {
	var schemas []*schema.Schema
	matched := map[string]string{}
	each(v, "spec.tools", tools, maxListLength, func(path string, tool v1alpha1.ToolSettings) {
		v.shortName(path+".match", tool.Match)
		if first, taken := matched[tool.Match]; taken && tool.Match != "" {
			v.fail(path+".match", "%.80q is already matched by %s, and the first match wins", tool.Match, first)
		} else {
			matched[tool.Match] = path
		}
		v.toolFlows(path, &tool)
		v.toolContainment(path, &tool)
		v.notNegative(path+".maxFieldLength", tool.MaxFieldLength)
		var compiled *schema.Schema
		if tool.OutputSchema != nil {
			var err error
			if compiled, err = schema.Compile(tool.OutputSchema.Raw); err != nil {
				v.fail(path+".outputSchema", "%w", err)
			}
		}
		schemas = append(schemas, compiled)
	})
	return schemas
}
