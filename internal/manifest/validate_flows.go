package manifest

import (
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

func (v *validator) flows(flows *v1alpha1.Flows) {
	emptyOrOneOf(v, "spec.flows.preset", flows.Preset,
		v1alpha1.FlowPresetDefault, v1alpha1.FlowPresetStrict, v1alpha1.FlowPresetStrictPrivate, v1alpha1.FlowPresetNone)
	emptyOrOneOf(v, "spec.flows.onRefusal", flows.OnRefusal, v1alpha1.RefusalError, v1alpha1.RefusalReply)
	v.flowLimits("spec.flows", flows.AllowedDestinations, flows.MaxCallsPerTurn)
}

func (v *validator) toolFlows(path string, tool *v1alpha1.ToolSettings) {
	each(v, path+".labels", tool.Labels, maxListLength, func(path, label string) {
		oneOf(v, path, label, v1alpha1.LabelUntrusted, v1alpha1.LabelTrusted, v1alpha1.LabelPrivate, v1alpha1.LabelSink)
	})
	if slices.Contains(tool.Labels, v1alpha1.LabelTrusted) && slices.Contains(tool.Labels, v1alpha1.LabelUntrusted) {
		v.fail(path+".labels", "cannot hold both trusted and untrusted")
	}
	each(v, path+".destinationArguments", tool.DestinationArguments, maxListLength, v.shortName)
	v.flowLimits(path, tool.AllowedDestinations, tool.MaxCallsPerTurn)
}

func (v *validator) flowLimits(path string, destinations []string, maxCalls int32) {
	each(v, path+".allowedDestinations", destinations, maxListLength, v.shortName)
	v.notNegative(path+".maxCallsPerTurn", maxCalls)
}

func (v *validator) actionSelector(selector *v1alpha1.ActionSelector) {
	if len(selector.Table) > 0 && !selector.Enabled {
		v.fail("spec.actionSelector.table", "has no effect without spec.actionSelector.enabled: true")
	}
	exactName := func(path, name string) {
		if v.shortName(path, name); strings.Contains(name, "*") {
			v.fail(path, `cannot hold "*": the table names each tool, so that a new one never widens it`)
		}
	}
	rows := map[string]string{}
	each(v, "spec.actionSelector.table", selector.Table, maxListLength, func(path string, row v1alpha1.SelectorRow) {
		exactName(path+".after", row.After)
		if first, taken := rows[row.After]; taken {
			v.fail(path+".after", "%.80q already has the row %s", row.After, first)
		}
		rows[row.After] = path
		each(v, path+".allow", row.Allow, maxListLength, exactName)
	})
}
