package manifest

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
)

const (
	maxInstructionBytes = 4096
	maxExtractionTokens = 32768
)

func (v *validator) toolContainment(path string, tool *v1alpha1.ToolSettings) {
	each(v, path+".referenceArguments", tool.ReferenceArguments, maxListLength, v.shortName)
	if tool.Minimize != nil {
		v.minimization(path+".minimize", tool.Minimize)
	}
	if tool.Quarantine == nil {
		return
	}
	if slices.Contains(tool.Labels, v1alpha1.LabelTrusted) {
		v.fail(path+".labels", "cannot hold trusted: what is extracted from a quarantined result stays untrusted")
	}
	v.quarantine(path+".quarantine", tool.Quarantine)
}

func (v *validator) quarantine(path string, q *v1alpha1.Quarantine) {
	v.endpointName(path+".endpoint", q.Endpoint)
	v.atMost(path+".instructions", q.Instructions, maxInstructionBytes)
	each(v, path+".readable", q.Readable, maxListLength, v.shortName)
	v.zeroOrBetween(path+".maxTokens", q.MaxTokens, 1, maxExtractionTokens)
	_, err := quarantine.Compile(q)
	if fault, ok := errors.AsType[*quarantine.FieldError](err); ok {
		v.fail(path+"."+fault.Field, "%w", fault.Err)
	}
}

func (v *validator) minimization(path string, m *v1alpha1.Minimization) {
	if reflect.ValueOf(*m).IsZero() {
		v.fail(path, "sets nothing, and so has no effect")
	}
	v.notNegative(path+".stubAfterTurns", m.StubAfterTurns)
	v.notNegative(path+".maxStringLength", m.MaxStringLength)
	v.notNegative(path+".maxLength", m.MaxLength)
	each(v, path+".keepFields", m.KeepFields, maxListLength, func(path, field string) {
		if v.shortName(path, field); strings.ContainsAny(field, "[*") || strings.Contains("."+field+".", "..") {
			v.fail(path, `must be names joined by dots, such as "items.title": a path leads through arrays by itself`)
		}
	})
}

func (v *validator) plan(p *v1alpha1.Plan) {
	if p == nil {
		return
	}
	v.endpointName("spec.plan.endpoint", p.Endpoint)
	each(v, "spec.plan.exempt", p.Exempt, maxListLength, v.shortName)
	each(v, "spec.plan.trustDescriptions", p.TrustDescriptions, maxListLength, v.shortName)
}
