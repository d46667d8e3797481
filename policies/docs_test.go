package policies_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/policies"
)

func read(t *testing.T, files fs.FS, name string) string {
	t.Helper()
	content, err := fs.ReadFile(files, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestManifestsInTheManualLoad(t *testing.T) {
	for _, page := range []string{"policies.md", "rego.md", "containment.md", "flows.md"} {
		samples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, os.DirFS("../docs"), page), -1)
		if len(samples) == 0 {
			t.Errorf("%s has no sample", page)
		}
		for _, sample := range samples {
			path := filepath.Join(t.TempDir(), page)
			if err := os.WriteFile(path, []byte(sample[1]), 0o600); err != nil {
				t.Fatal(err)
			}
			if _, err := manifest.Load(path); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestManualNamesEveryDefault(t *testing.T) {
	page := read(t, os.DirFS("../docs"), "policies.md")
	source := read(t, policies.Stock, "stock/stock.rego") + read(t, policies.Stock, "stock/defaults.rego")
	for _, rule := range regexp.MustCompile(`"default/([a-z-]+)"(, "action": "Allow")?`).FindAllStringSubmatch(source, -1) {
		if allows := rule[2] != ""; !allows && !strings.Contains(page, "`"+rule[1]+"`") {
			t.Errorf("default/%s is missing", rule[1])
		}
	}
}
