package inject

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The sidecar and the chart's containers take the same shares of a limit.
func (f *fixture) testMemory(t *testing.T) {
	setting := regexp.MustCompile(`(?:--max-buffered=|GOMEMLIMIT\D+)(\d+)`)
	settings := func(text string) (values []string) {
		for _, match := range setting.FindAllStringSubmatch(text, -1) {
			values = append(values, match[1])
		}
		return values
	}
	for limit, want := range map[string]struct{ buffered, heap string }{
		"512Mi":     {"67108864", "469762048"},
		"1.5Gi":     {"201326592", "1409286144"},
		"2G":        {"250000000", "1750000000"},
		"800000000": {"100000000", "700000000"},
		"null":      {},
	} {
		filter := corev1.Container{}
		if limit != "null" {
			filter.Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(limit)}
		}
		fitMemory(&filter)
		chart, err := f.Helm(t.Context(), "template", "charts/shieldmesh", "--show-only=templates/operator.yaml", "--show-only=templates/shared-filter.yaml",
			"--set=sharedFilter.enabled=true,sharedFilter.resources.limits.memory="+limit+",operator.resources.limits.memory="+limit)
		must(t, err)
		got := settings(fmt.Sprint(filter.Args, filter.Env) + chart)
		if all := strings.Join([]string{want.buffered, want.heap, want.heap, want.buffered, want.heap}, " "); strings.Join(got, " ") != strings.TrimSpace(all) {
			t.Errorf("%s: the sidecar, the operator and the shared filter have %v, want %s", limit, got, all)
		}
	}
}
