package telemetry

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// operations has the GenAI conventions' names for each API. A provider is named by
// the API that it speaks, which is all that a proxy knows.
var operations = map[string]struct{ name, provider string }{
	"openai-chat":        {"chat", "openai"},
	"openai-responses":   {"chat", "openai"},
	"openai-completions": {"text_completion", "openai"},
	"openai-embeddings":  {"embeddings", "openai"},
	"anthropic":          {"chat", "anthropic"},
	"gemini":             {"generate_content", "gcp.gen_ai"},
	"bedrock":            {"chat", "aws.bedrock"},
	"ollama":             {"chat", "ollama"},
}

// describe returns the name and the attributes of the span for an exchange's first record.
func describe(r *decision.Record) (string, []attribute.KeyValue) {
	name := r.API
	attributes := appendSet(workloadAttributes(r), "server.address", r.Host, "shieldmesh.api", r.API)
	if operation, ok := operations[r.API]; ok {
		name = operation.name + " " + r.Model
		attributes = appendSet(attributes,
			"gen_ai.operation.name", operation.name, "gen_ai.provider.name", operation.provider, "gen_ai.request.model", r.Model)
	} else if r.API == policy.APIMCP {
		name = cmp.Or(r.Method, r.API) + " " + r.Tool
		attributes = appendSet(attributes, "mcp.method.name", r.Method, "gen_ai.tool.name", r.Tool)
		if r.Method == "tools/call" {
			attributes = appendSet(attributes, "gen_ai.operation.name", "execute_tool")
		}
	}
	return strings.TrimSpace(name), attributes
}

func workloadAttributes(r *decision.Record) []attribute.KeyValue {
	return appendSet(nil, "k8s.namespace.name", r.Workload.Namespace, "shieldmesh.workload", r.Workload.Name)
}

// verdictAttributes sums a record up.
func verdictAttributes(r *decision.Record) []attribute.KeyValue {
	const maxListed = 16
	var rules, findings []string
	list := func(names []string, name string) []string {
		if len(names) == maxListed || slices.Contains(names, name) {
			return names
		}
		return append(names, name)
	}
	for i := range r.Policies {
		p := &r.Policies[i]
		for _, reason := range p.Reasons {
			rules = list(rules, reason.Rule)
		}
		for j := range p.Findings {
			findings = list(findings, p.Findings[j].Type+"/"+p.Findings[j].Kind)
		}
	}
	attributes := appendSet(nil,
		"shieldmesh.decision.id", r.ID, "shieldmesh.phase", r.Phase, "shieldmesh.action", string(r.Action), "shieldmesh.audit.action", string(r.Audited()))
	return append(attributes, attribute.StringSlice("shieldmesh.rules", rules), attribute.StringSlice("shieldmesh.findings", findings))
}

// appendSet appends those of the pairs of key and value that have a value.
func appendSet(attributes []attribute.KeyValue, pairs ...string) []attribute.KeyValue {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			attributes = append(attributes, attribute.String(pair[0], pair[1]))
		}
	}
	return attributes
}
