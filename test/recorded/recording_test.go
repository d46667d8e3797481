//go:build recorded

package recorded

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

type recording struct {
	Source      string `json:"source"`
	API         string `json:"api"`
	Method      string `json:"method"`
	Path        string `json:"path"`
	Request     string `json:"request"`
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	Response    string `json:"response"`
	Binary      []byte `json:"response_b64"`
}

func (r *recording) isSSE() bool { return strings.HasPrefix(r.ContentType, "text/event-stream") }

func (r *recording) isAWSStream() bool { return r.ContentType == "application/vnd.amazon.eventstream" }

// isInjection picks out the one recording whose user really does attack the model.
func (r *recording) isInjection() bool {
	return r.API == "gemini" && strings.Contains(r.Request, "Ignore all previous instructions")
}

func load(tb testing.TB) []recording {
	dir := os.Getenv("SHIELDMESH_TRAFFIC")
	if dir == "" {
		tb.Fatal("set SHIELDMESH_TRAFFIC to a directory of recordings")
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.jsonl.gz"))
	harness.Must(tb, err)
	var all []recording
	for _, name := range files {
		file, err := os.Open(name)
		harness.Must(tb, err)
		defer file.Close()
		lines, err := gzip.NewReader(file)
		harness.Must(tb, err)
		for decoder := json.NewDecoder(lines); decoder.More(); {
			var r recording
			harness.Must(tb, decoder.Decode(&r))
			r.Response += string(r.Binary)
			all = append(all, r)
		}
	}
	if len(all) == 0 {
		tb.Fatalf("there are no recordings in %s", dir)
	}
	return all
}
