package manifest

import (
	"regexp"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/exception"
)

const (
	maxReasonBytes   = 4 << 10
	maxWorkloadBytes = 4 << 10
)

var fingerprintForm = regexp.MustCompile(`^(text|keyed)-[0-9a-f]{24}$`)

func (v *validator) exceptions(exceptions []v1alpha1.Exception) {
	named := map[string]string{}
	each(v, "spec.exceptions", exceptions, maxListLength, func(path string, e v1alpha1.Exception) {
		v.ruleName(named, path, e.Name)
		v.exceptionMatch(path+".match", e.Match)
		v.notBlank(path+".reason", e.Reason)
		v.atMost(path+".reason", e.Reason, maxReasonBytes)
		if _, err := exception.ParseExpiry(e.Expires); err != nil {
			v.fail(path+".expires", "%w", err)
		}
	})
}

func (v *validator) exceptionMatch(path string, m v1alpha1.ExceptionMatch) {
	if m.Kinds == nil && m.Tools == nil && m.Workloads == nil && m.Fingerprints == nil {
		v.fail(path, "needs kinds, tools, workloads or fingerprints")
	}
	v.match(path, v1alpha1.Match{Types: m.Types, Kinds: m.Kinds, Surfaces: m.Surfaces, Tools: m.Tools})
	v.notEmptyList(path+".workloads", m.Workloads)
	v.notEmptyList(path+".fingerprints", m.Fingerprints)
	each(v, path+".workloads", m.Workloads, maxListLength, func(path, glob string) {
		v.notBlank(path, glob)
		v.atMost(path, glob, maxWorkloadBytes)
	})
	each(v, path+".fingerprints", m.Fingerprints, maxListLength, func(path, fingerprint string) {
		if !fingerprintForm.MatchString(fingerprint) {
			// It is not quoted, as it may be the very secret that it should stand for.
			v.fail(path, "is not a fingerprint from a decision: text- or keyed-, and 24 hexadecimal digits")
		}
	})
}
