package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func TestInjectionTuningFaults(t *testing.T) {
	for entry, want := range map[string]string{
		"{thresholds: {medium: 0.3, high: 1}, classifier: false}": "",
		"{thresholds: {medium: 50}}":                              "[0].thresholds.medium: 50 is not between 0.05 and 1",
		"{thresholds: {high: 0}}":                                 "[0].thresholds.high: 0 is not between",
		"{thresholds: {high: .nan}}":                              "is not between",
		"{judges: {minScore: .nan}}":                              "[0].judges.minScore: NaN is not between 0 and 1",
		"{thresholds: {high: '0.5'}}":                             "must be a number such as 0.5",
		"{thresholds: {medium: 0.9, high: 0.6}}":                  "must not be above high",
		"{surfaces: [users]}":                                     "is not one of system, user",
		"{allowPhrases: [' ']}":                                   "must not be empty",
		"{denyPhrases: [fine, '<>']}":                             "[0].denyPhrases[1]: needs two letters",
		"{denyPhrases: [" + strings.Repeat("a", 257) + "]}":       "over the limit of 256",
		"{patterns: [{kind: a}]}":                                 "needs a pattern",
		"{patterns: [{kind: a, pattern: '(?=a)'}]}":               "is not in RE2 syntax",
		"{patterns: [{kind: a, pattern: 'a{999}b{999}'}]}":        "lower its repeat counts",
	} {
		set, err := loadText("apiVersion: shieldmesh.io/v1alpha1\nkind: ShieldPolicy\nmetadata: {name: p}\nspec: {detectors: {injectionTuning: [" + entry + "]}}")
		if err == nil {
			if faults := CheckPolicy(&set.Policies[0].Object.Spec); len(faults) > 0 {
				err = faults[0]
			}
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80s: got %v, want %q", entry, err, want)
		}
	}
}
