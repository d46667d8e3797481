package manifest

import "github.com/shieldmesh/shieldmesh/api/v1alpha1"

const (
	minThreshold         = 0.05
	maxTunings           = 32
	maxInjectionPhrases  = 1024
	maxInjectionPatterns = 64
)

func (v *validator) injectionTuning(path string, t v1alpha1.InjectionTuning) {
	each(v, path+".surfaces", t.Surfaces, maxListLength, v.surface)
	v.thresholds(path+".thresholds", t.Thresholds)
	v.judges(path+".judges", &t)
	each(v, path+".allowPhrases", t.AllowPhrases, maxInjectionPhrases, v.notBlank)
	each(v, path+".denyPhrases", t.DenyPhrases, maxInjectionPhrases, v.notBlank)
	each(v, path+".patterns", t.Patterns, maxInjectionPatterns, func(path string, p v1alpha1.InjectionPattern) {
		if p.Pattern == "" {
			v.fail(path, "needs a pattern")
			return
		}
		v.customKind(path, v1alpha1.CustomKind{Kind: p.Kind, Pattern: p.Pattern, Severity: p.Severity})
	})
}

func (v *validator) thresholds(path string, t v1alpha1.InjectionThresholds) {
	medium, high := between(v, path+".medium", t.Medium, minThreshold, 1), between(v, path+".high", t.High, minThreshold, 1)
	if medium && high && *t.Medium > *t.High {
		v.fail(path+".medium", "%v must not be above high, which is %v", *t.Medium, *t.High)
	}
}
