//go:build stress

package stress

import (
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// A reply must be redacted by one revision throughout, and a broken file must change nothing.
func TestPolicyReloadsUnderLoad(t *testing.T) {
	revisions := []string{"redaction: {text: ONE}", "redaction: {text: TWO}", "redaction: {text: [broken"}
	r := newRig(t, revisions[0], stack.Options{})
	reply := func(first, second string) []string {
		return []string{deltas(first + " and\n"), deltas(second+" too.") + gt.ChatFinish}
	}
	var underTwo atomic.Int64
	stop := background(func(int) {
		got := r.do(call{upstream: streamOf(sleep(100*time.Millisecond), reply(gt.Secret, gt.Secret)...), want: strings.Join(reply("ONE", "ONE"), "")})
		if got.body == strings.Join(reply("TWO", "TWO"), "") {
			got.outcome = whole
			underTwo.Add(1)
		}
		r.want(got, whole)
	})
	reloads := scaled(30, 4)
	for i := 1; i <= reloads; i++ {
		seen := r.metric("shieldmesh_policy_reloads_total")
		harness.Must(t, r.SetPolicy(harness.Policy(revisions[i%len(revisions)])))
		r.await("a reload", func() bool { return r.metric("shieldmesh_policy_reloads_total") > seen })
	}
	if stop(); underTwo.Load() == 0 {
		t.Error("the second revision never came into force")
	}
	r.note("%d reloads, a third of them broken", reloads)
}

// numbers returns a list of n different numbers, in Rego.
func numbers(n int) string {
	return strings.ReplaceAll(fmt.Sprint(rand.New(rand.NewPCG(1, 2)).Perm(n)), " ", ",")
}

func TestRunawayRego(t *testing.T) {
	r := newRig(t, `rego: |
  package shield
  block contains {"reason": "never"} if {
    input.model == "runaway"
    ns := `+numbers(1000)+`
    some a in ns; some b in ns; some c in ns
    a + b + c < 0
  }`, stack.Options{FilterFlags: []string{"--rego-timeout", "2s"}})
	stop := background(func(i int) { r.mixed(i) })
	each(scaled(16, 2), 4, func(int) {
		r.want(r.do(call{request: `{"model":"runaway","messages":[` + gt.ChatMessage("user", "Hello") + `]}`}), unavailable)
	})
	stop()
}

func TestStalledLogSink(t *testing.T) {
	unread, sink := io.Pipe()
	r := newRig(t, "", stack.Options{Stdout: sink, FilterFlags: []string{"--log-allowed"}})
	stop := background(func(i int) { r.mixed(i) })
	r.await("a dropped decision", func() bool { return r.metric("shieldmesh_decisions_dropped_total") > 0 })
	r.awaitExchanges(scaled[int64](2000, 50))
	stop()
	r.note("%.0f decisions dropped", r.metric("shieldmesh_decisions_dropped_total"))
	go func() { _, _ = io.Copy(io.Discard, unread) }()
}

func TestDeadJudge(t *testing.T) {
	for failurePolicy, want := range map[string]string{"Fail": unavailable, "Ignore": whole} {
		t.Run(failurePolicy, func(t *testing.T) {
			var asked atomic.Int64
			judge := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if asked.Add(1)%2 == 0 {
					<-r.Context().Done()
				}
				panic(http.ErrAbortHandler)
			}))
			t.Cleanup(judge.Close)
			endpoints := writeFile(t, "endpoints: [{name: judge, kind: chat, model: m, timeout: 300ms, url: "+judge.URL+"}]")
			r := newRig(t, "failurePolicy: "+failurePolicy+"\ndetectors: {injectionTuning: [{judges: {escalate: [judge], minScore: 0}}]}",
				stack.Options{FilterFlags: []string{"--endpoints", endpoints}})
			each(scaled(1000, 40), 100, func(i int) {
				if i%2 == 0 {
					r.want(r.do(call{}), want)
				} else {
					r.want(r.do(call{request: question(gt.Injection)}), blocked)
				}
			})
		})
	}
}

// The operator is a stand-in that serves one snapshot. test/operator stops a real one.
func TestOperatorOutage(t *testing.T) {
	snapshot, err := bundle.Encode(&bundle.Snapshot{})
	harness.Must(t, err)
	var served atomic.Bool
	operator := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if served.Swap(true) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		_, _ = w.Write(snapshot)
	}))
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: operator.Certificate().Raw})
	r := newRig(t, "", stack.Options{FilterFlags: []string{
		"--operator", operator.URL, "--operator-ca", writeFile(t, string(authority)), "--token-file", writeFile(t, "token"), "--state-dir", t.TempDir(),
	}})
	stop := background(func(i int) { r.mixed(i) })
	r.awaitExchanges(scaled[int64](1000, 30))
	harness.Must(t, operator.Listener.Close())
	operator.CloseClientConnections()
	r.awaitExchanges(scaled[int64](3000, 60))
	stop()

	harness.Must(t, r.Filter.Stop())
	r.revive()
	r.note("restarted during the outage")
}
