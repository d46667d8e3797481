package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func TestContainmentFaults(t *testing.T) {
	const schema = "schema: {properties: {gist: {type: string}}}"
	tool := func(settings string) string { return "tools: [{match: mail, " + settings + "}]" }
	quarantined := func(settings string) string { return tool("quarantine: {endpoint: side, " + settings + "}") }
	for spec, want := range map[string]string{
		quarantined(schema + ", readable: [gist], maxTokens: 100"):              "",
		tool("minimize: {keepFields: [items.title], stubAfterTurns: 1}"):        "",
		"plan: {endpoint: side, exempt: [finish]}":                              "",
		tool("quarantine: {" + schema + "}"):                                    "tools[0].quarantine.endpoint",
		tool("quarantine: {endpoint: side}"):                                    "quarantine.schema: is required",
		quarantined("schema: {type: string}"):                                   "must declare the properties of an object",
		quarantined("schema: {properties: {a: {type: text}}}"):                  "quarantine.schema: ",
		quarantined(schema + ", readable: [body]"):                              `readable[0]: the schema declares no field "body"`,
		quarantined(schema + ", maxTokens: 40000"):                              "maxTokens: 40000 is not between 1 and 32768",
		quarantined(schema + ", instructions: " + strings.Repeat("a", 4097)):    "over the limit of 4096",
		tool("labels: [trusted], quarantine: {endpoint: side, " + schema + "}"): "labels: cannot hold trusted",
		tool("referenceArguments: ['']"):                                        "referenceArguments[0]: must not be empty",
		tool("minimize: {}"):                                                    "minimize: sets nothing",
		tool("minimize: {maxLength: -1}"):                                       "maxLength: must not be negative",
		tool("minimize: {keepFields: ['items[*].title']}"):                      "keepFields[0]: must be names joined by dots",
		tool("minimize: {keepFields: [items.]}"):                                "keepFields[0]: must be names joined by dots",
		"plan: {exempt: [finish]}":                                              "spec.plan.endpoint",
		"plan: {endpoint: side, trustDescriptions: ['']}":                       "trustDescriptions[0]: must not be empty",
	} {
		set, err := loadText("apiVersion: shieldmesh.io/v1alpha1\nkind: ShieldPolicy\nmetadata: {name: p}\nspec: {" + spec + "}")
		if err == nil {
			if faults := CheckPolicy(&set.Policies[0].Object.Spec); len(faults) > 0 {
				err = faults[0]
			}
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.120s: got %v, want %q", spec, err, want)
		}
	}
}
