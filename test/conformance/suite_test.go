//go:build conformance

package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

func TestSuiteGivesTheSameResultsThroughTheFilter(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stateless bool
		revision  string
		// passes is how many checks the server passes. Fewer means that it was not reached.
		passes int
	}{
		"stateful":  {false, "2025-11-25", 82},
		"stateless": {true, "2026-07-28", 164},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Some scenarios change the server, so each run has its own.
			start := func() string {
				address := freeAddress(t)
				return serve(t, command(t, "bin/everything-server", "-http="+address, fmt.Sprint("-stateless=", c.stateless)), address)
			}
			direct := runSuite(t, start(), c.revision)
			s := guarded(t, start())
			filtered := runSuite(t, s.URL, c.revision)
			if diff := cmp.Diff(direct, filtered); diff != "" {
				t.Errorf("the results differ (-direct +through the filter):\n%s", diff)
			}
			counts := map[string]int{}
			for _, check := range filtered {
				status, _, _ := strings.Cut(check, " ")
				counts[status]++
			}
			if t.Log("checks:", counts); counts["SUCCESS"] < c.passes {
				t.Errorf("want at least %d to pass", c.passes)
			}
			wantNoFalseFinding(t, s, c.passes, func(f decision.Finding) bool {
				return strings.HasSuffix(f.Detail, "header does not match the body") // The suite sends those on purpose.
			})
		})
	}
}

var runTime = regexp.MustCompile(`-\d{4}-\d\d-\d\dT[\d-]+Z$`)

// runSuite returns "STATUS scenario/id" for each check, sorted.
func runSuite(t *testing.T, url, revision string) []string {
	dir := t.TempDir()
	suite := command(t, "conformance/node", npmPackage(t, "conformance/dist/index.js"),
		"server", "--url", url+"/mcp", "--requirements", revision, "--output-dir", dir)
	// Its exit code says too little: the checks are compared instead.
	output, runErr := suite.CombinedOutput()
	files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("the suite wrote no results: %v\n%s", runErr, output)
	}
	var results []string
	for _, file := range files {
		var checks []struct{ ID, Status string }
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &checks)
		}
		if err != nil {
			t.Fatal(err)
		}
		scenario := runTime.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")
		for _, check := range checks {
			results = append(results, check.Status+" "+scenario+"/"+check.ID)
		}
	}
	slices.Sort(results)
	return results
}
