package manifest

import (
	"fmt"
	"slices"
	"time"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/exception"
)

// Warnings names the settings of a policy that have no effect.
func Warnings(spec *v1alpha1.ShieldPolicySpec) (warnings []string) {
	for i, e := range spec.Exceptions {
		if at, err := exception.ParseExpiry(e.Expires); err == nil && !time.Now().Before(at) {
			warnings = append(warnings, fmt.Sprintf("spec.exceptions[%d] has no effect: it expired on %s", i, e.Expires))
		}
	}
	flows := &spec.Flows
	hasSink := flows.LabelsFromPins || slices.ContainsFunc(spec.Tools, func(tool v1alpha1.ToolSettings) bool {
		return slices.Contains(tool.Labels, v1alpha1.LabelSink)
	})
	if !hasSink && (flows.Preset == v1alpha1.FlowPresetStrict || flows.Preset == v1alpha1.FlowPresetStrictPrivate) {
		warnings = append(warnings, "spec.flows.preset has no effect: no entry of spec.tools has the label sink")
	}
	return warnings
}
