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
	each(v, path+".escalate", j.Escalate, maxEscalations, v.judgeName)
	if j.Secondary != "" {
		v.judgeName(path+".secondary", j.Secondary)
	}
	if j.Parallel && len(j.Escalate) == 0 {
		v.fail(path+".parallel", "needs escalate")
	}
	if s := j.MinScore; s != nil && (*s < 0 || *s > 1) {
		v.fail(path+".minScore", "%v is not between 0 and 1", *s)
	}
	if j.MaxWindows < 0 || j.MaxWindows > maxJudgedWindows {
		v.fail(path+".maxWindows", "%d is not between 1 and %d", j.MaxWindows, maxJudgedWindows)
	}
	if s := j.CacheSeconds; s != nil && (*s < 0 || *s > maxCacheSeconds) {
		v.fail(path+".cacheSeconds", "%d is not between 0 and %d", *s, maxCacheSeconds)
	}
	for _, on := range []surface.Surface{surface.Output, surface.Reasoning, surface.ToolCall} {
		if slices.Contains(t.Surfaces, string(on)) {
			v.fail(path, "cannot read the surface %s; give them an entry without it", on)
		}
	}
}

func (v *validator) judgeName(path, name string) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		v.fail(path, "must be the name of an endpoint that the administrator has declared")
	}
}
