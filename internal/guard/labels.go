package guard

import (
	"reflect"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/flow"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

// toolProfile is what a policy says of one tool's calls and results.
type toolProfile struct {
	labels   flow.Labels
	settings flow.Settings
	maxCalls int
}

// profile returns what the seat's policy says of a tool. A tool of which it says
// nothing is untrusted.
func (x *Exchange) profile(s *seat, tool string) *toolProfile {
	if p := s.profiles[tool]; p != nil {
		return p
	}
	p := &toolProfile{labels: flow.Labels{Untrusted: true}, settings: flow.Settings{Allowed: s.spec.Flows.AllowedDestinations}}
	var entry v1alpha1.ToolSettings
	if i := slices.IndexFunc(s.tools, func(t toolSettings) bool { return tool != "" && t.match.MatchString(tool) }); i >= 0 {
		entry = s.spec.Tools[i]
		p.maxCalls = int(entry.MaxCallsPerTurn)
		p.settings = flow.Settings{Destinations: entry.DestinationArguments, Allowed: slices.Concat(p.settings.Allowed, entry.AllowedDestinations)}
	}
	if isLabelled(entry) {
		has := func(label string) bool { return slices.Contains(entry.Labels, label) }
		p.labels = flow.Labels{Untrusted: has(v1alpha1.LabelUntrusted), Private: has(v1alpha1.LabelPrivate), Sink: has(v1alpha1.LabelSink)}
	} else if s.spec.Flows.LabelsFromPins {
		p.labels = x.snapshot.pinnedLabels(tool, s.cluster)
	}
	p.labels.Untrusted = p.labels.Untrusted || entry.Quarantine != nil
	if s.profiles == nil {
		s.profiles = map[string]*toolProfile{}
	}
	s.profiles[tool] = p
	return p
}

// isLabelled reports whether an entry settles its tools' labels. One that sets only
// a schema or a limit must not make them trusted. One that sets nothing, as with
// "labels: []", can have no other purpose.
func isLabelled(entry v1alpha1.ToolSettings) bool {
	return len(entry.Labels) > 0 || entry.Match != "" && reflect.DeepEqual(entry, v1alpha1.ToolSettings{Match: entry.Match, Labels: entry.Labels})
}

// pinnedLabels reads the annotations that pins store for a tool, with MCP's defaults.
// Clients often put a server's name before a tool's. Unless that is the pin's name,
// the tool may be a namesake, and stays untrusted.
func (s *snapshot) pinnedLabels(tool string, clusterOnly bool) flow.Labels {
	indexes := []pinIndex{s.clusterPins, s.ownPins}
	if clusterOnly {
		indexes = indexes[:1]
	}
	var labels flow.Labels
	certain := false
	for _, index := range indexes {
		for _, pins := range index {
			for _, p := range pins {
				definition, isOwn := p.definitionOf(tool)
				if definition == nil {
					continue
				}
				hints := parseDefinition(definition).Get("annotations")
				closed := hints.Get("openWorldHint").Kind() == jsondoc.False
				labels.Sink = labels.Sink || hints.Get("readOnlyHint").Kind() != jsondoc.True
				labels.Untrusted, labels.Private, certain = labels.Untrusted || !closed, labels.Private || closed, certain || isOwn
			}
		}
	}
	labels.Untrusted = labels.Untrusted || !certain
	return labels
}

func (p *loadedPin) definitionOf(tool string) (definition []byte, isOwn bool) {
	for _, prefix := range []string{"", "mcp__" + p.ref.Name + "__", p.ref.Name + "__", p.ref.Name + "_", p.ref.Name + "."} {
		if name, ok := strings.CutPrefix(tool, prefix); ok && p.Definition(pin.Tool, name) != nil {
			return p.Definition(pin.Tool, name), true
		}
	}
	if i := strings.LastIndex(tool, "__"); i >= 0 {
		definition = p.Definition(pin.Tool, tool[i+2:])
	}
	return definition, false
}

func labelNames(l flow.Labels) []string {
	names := []string{}
	for i, has := range []bool{l.Untrusted, l.Private, l.Sink} {
		if has {
			names = append(names, []string{v1alpha1.LabelUntrusted, v1alpha1.LabelPrivate, v1alpha1.LabelSink}[i])
		}
	}
	return names
}
