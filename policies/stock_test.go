package policies_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/tester"

	"github.com/shieldmesh/shieldmesh/policies"
)

// TestStock is "opa test policies/stock".
func TestStock(t *testing.T) {
	results, err := tester.Run(t.Context(), "stock")
	if err != nil || len(results) == 0 {
		t.Fatalf("ran %d tests: %v", len(results), err)
	}
	for _, result := range results {
		if !result.Pass() {
			t.Error(result)
		}
	}
}

func TestEveryStockModuleIsEmbedded(t *testing.T) {
	want, _ := fs.Glob(os.DirFS("."), "stock/*.rego")
	want = slices.DeleteFunc(want, func(name string) bool { return strings.HasSuffix(name, "_test.rego") })
	got, _ := fs.Glob(policies.Stock, "stock/*.rego")
	if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
		t.Errorf("embedded modules (-want +got):\n%s", diff)
	}
}
