package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const (
	maxEscalations   = 8
	maxJudgedWindows = 128
	maxCacheSeconds  = 86400
)

func (v *validator) judges(path string, t *v1alpha1.InjectionTuning) {
	j := t.Judges
	if j == nil {
		return
	}
	each(v, path+".escalate", j.Escalate, maxEscalations, v.endpointName)
	if j.Secondary != "" {
		v.endpointName(path+".secondary", j.Secondary)
	}
	if j.Parallel && len(j.Escalate) == 0 {
		v.fail(path+".parallel", "needs escalate")
	}
	between(v, path+".minScore", j.MinScore, 0, 1)
	v.zeroOrBetween(path+".maxWindows", j.MaxWindows, 1, maxJudgedWindows)
	between(v, path+".cacheSeconds", j.CacheSeconds, 0, maxCacheSeconds)
	for _, on := range []surface.Surface{surface.Output, surface.Reasoning, surface.ToolCall} {
		if slices.Contains(t.Surfaces, string(on)) {
			v.fail(path, "cannot read the surface %s; give them an entry without it", on)
		}
	}
}

func (v *validator) endpointName(path, name string) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		v.fail(path, "must be the name of an endpoint that the administrator has declared")
	}
}
