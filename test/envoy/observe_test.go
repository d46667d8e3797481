package envoy

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}

func fetchPage(t *testing.T, url string) string {
	t.Helper()
	reply, err := http.Get(url)
	harness.Must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	harness.Must(t, err)
	return string(body)
}

func TestVerdictIsInEnvoysAccessLog(t *testing.T) {
	t.Parallel()
	eachMode(t, []stack.Mode{stack.Duplex, stack.Buffered}, func(t *testing.T, mode stack.Mode) {
		t.Helper()
		notable, all := filepath.Join(t.TempDir(), "notable"), filepath.Join(t.TempDir(), "all")
		running := private(t, stack.Options{Mode: mode, Edit: func(b stack.Bootstrap) {
			const toFile = "type.googleapis.com/envoy.extensions.access_loggers.file.v3.FileAccessLog"
			reference := b.ConnectionManager().List("access_log")[0]
			config := reference.Get("typed_config")
			config["@type"], config["path"] = toFile, notable
			unfiltered := stack.Object{"name": "all", "typed_config": stack.Object{"@type": toFile, "path": all, "log_format": config["log_format"]}}
			b.ConnectionManager()["access_log"] = []stack.Object{reference, unfiltered}
		}})
		plain := serve(t, running, defaults, say("Fine."))
		plain.ask(question)
		plain.post("/orders", `{"sku":"a-1"}`)
		id := plain.ask(injection).header.Get(decisionHeader)
		serve(t, running, defaults, stream(keyEvents())).ask(question)
		serve(t, running, auditing, say("Fine.")).ask(injection)

		verdicts := func(path string, count int) (got []string) {
			eventually(t, "the access log", func() bool { return strings.Count(readFile(t, path), "\n") >= count })
			for line := range strings.Lines(readFile(t, path)) {
				var entry struct{ Shieldmesh map[string]string }
				harness.Must(t, json.Unmarshal([]byte(line), &entry))
				v := entry.Shieldmesh
				got = append(got, fmt.Sprintf("%s/%s/%s/%d", v["action"], v["audit"], v["rule"], len(v["id"])))
			}
			return got
		}
		const acted = "block//default/injection-latest/24 redact//default/[a-z-]+/24 allow/block//24"
		for want, got := range map[string][]string{acted: verdicts(notable, 3), "allow///0 ///0 " + acted: verdicts(all, 5)} {
			if !regexp.MustCompile("^" + want + "$").MatchString(strings.Join(got, " ")) {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		if !strings.Contains(readFile(t, notable), id) {
			t.Errorf("the ID %s is not in the access log", id)
		}
	})
}

func TestCaptureKeepsRawExchangesAndNoCredential(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "capture.jsonl")
	running := private(t, stack.Options{FilterFlags: []string{"--capture", file, "--capture-size", "16Ki"}})
	s := serve(t, running, defaults, stream(keyEvents()))
	s.post(chatPath+"?key=credential&alt=sse", chatRequest(question), "X-Own-Auth", "credential")
	s.post("/orders", `{"sku":"a-1"}`)
	id := s.ask(injection).header.Get(decisionHeader)
	s.ask(prose(32 << 10))
	eventually(t, "the large exchange to be dropped", func() bool { return metric(t, running, "shieldmesh_captures_dropped_total") == 1 })
	harness.Must(t, running.Filter.Signal(syscall.SIGTERM))
	wantCleanExit(t, running)

	text := readFile(t, file)
	byStatus := map[int]recording.Exchange{}
	for line := range strings.Lines(text) {
		var e recording.Exchange
		harness.Must(t, json.Unmarshal([]byte(line), &e))
		byStatus[e.Status] = e
	}
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || strings.Count(text, "\n") != 2 || strings.Contains(text, "credential") {
		t.Fatalf("the capture is %v, %v:\n%s", info, err, text)
	}
	if e := byStatus[http.StatusOK]; e.Path != chatPath+"?alt=sse" || e.Host != s.host || e.Request != chatRequest(question) || e.Response != join(keyEvents()) {
		t.Errorf("the stream was captured as %+v", e)
	}
	if e := byStatus[0]; e.ID != id || e.Request != chatRequest(injection) {
		t.Errorf("the block was captured as %+v", e)
	}
}

// TestQueriesNameRealMetrics reads the alerts and the dashboard against what the filter and Envoy serve.
func TestQueriesNameRealMetrics(t *testing.T) {
	t.Parallel()
	running := private(t, stack.Options{})
	serve(t, running, auditing, say(secret)).ask(injection)
	serve(t, running, defaults, say("Fine.")).post("/orders", "{}")
	served := fetchPage(t, running.FilterAdminURL+"/metrics") + fetchPage(t, running.EnvoyAdminURL+"/stats/prometheus")

	root, err := stack.Root()
	harness.Must(t, err)
	// These declare the metrics that exist only in a cluster.
	for _, file := range []string{"internal/operator/gauges/gauges.go", "cmd/extproc/operator.go"} {
		for _, declared := range regexp.MustCompile(`\("(shieldmesh_\w+)", "`).FindAllStringSubmatch(readFile(t, filepath.Join(root, file)), -1) {
			served += "\n" + declared[1] + " 0"
		}
	}
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		names := regexp.MustCompile(`\b(shieldmesh|envoy)_\w+`).FindAllString(readFile(t, filepath.Join(root, "charts/shieldmesh/monitoring", file)), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range names {
			if !strings.Contains(served, "\n"+name+"{") && !strings.Contains(served, "\n"+name+" ") {
				t.Errorf("%s names %s, which nothing serves", file, name)
			}
		}
	}
}

func TestFilterOnLoopbackServesItsRecentDecisions(t *testing.T) {
	t.Parallel()
	running := inMode(t, stack.Duplex)
	id := serve(t, running, defaults, say("Fine.")).ask(injection, "Traceparent", traceparent).header.Get(decisionHeader)
	if page := fetchPage(t, running.FilterAdminURL+"/decisions/"+id); !strings.Contains(page, `"traceId":"`+callerTrace) || !strings.Contains(page, `"preview"`) {
		t.Errorf("got %q", page)
	}
}
