package main

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
)

// firstRelease holds a pin and a log that the first release's programs wrote, and the
// policies that they ran under. Do not regenerate them.
const firstRelease = "testdata/first-release"

func TestFirstReleasePoliciesAndPinsDecide(t *testing.T) {
	out, _ := invoke(t, 0, "", "test", firstRelease)
	wantLines(t, out, "3 passed, 0 failed")
}

func TestFirstReleaseLogOpensWhole(t *testing.T) {
	const path = firstRelease + "/decisions.jsonl"
	log, err := os.ReadFile(path)
	noError(t, err)
	var tables strings.Builder
	for line := range strings.Lines(string(log)) {
		var written map[string]any
		noError(t, json.Unmarshal([]byte(line), &written))
		id, _ := written["id"].(string)
		asJSON, _ := invoke(t, 0, "", "explain", "--log", path, id, "-o", "json")
		var read struct {
			Records []map[string]any `json:"records"`
		}
		noError(t, json.Unmarshal([]byte(asJSON), &read))
		if !reflect.DeepEqual(read.Records, []map[string]any{written}) {
			t.Errorf("%s was read as %v", line, read.Records)
		}
		table, _ := invoke(t, 0, "", "explain", "--log", path, id)
		tables.WriteString(table)
	}
	wantLines(t, tables.String(), "If that is a ClusterShieldPolicy", "instruction_override has no fingerprint here", "this model is not approved")
	report, _ := invoke(t, 0, "", "report", path)
	wantLines(t, report, "3 decisions", "default/injection-latest", "malformed")
}
