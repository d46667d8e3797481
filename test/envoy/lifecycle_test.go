package envoy

import (
	"context"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func kill(t *testing.T, running *harness.Stack) {
	harness.Must(t, running.Filter.Signal(syscall.SIGKILL))
	await(t, running.Filter.Done(), "the filter to die")
}

func wantCleanExit(t *testing.T, running *harness.Stack) {
	t.Helper()
	await(t, running.Filter.Done(), "the filter to exit")
	harness.Must(t, running.Filter.Wait(t.Context()))
}

func adminStatus(t *testing.T, running *harness.Stack, path string) int {
	response, err := http.Get(running.FilterAdminURL + path)
	harness.Must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// openInMidSecret returns a reply that is held up by the first half of a key.
func openInMidSecret(t *testing.T, running *harness.Stack, policy string) (*site, *feed, *incoming) {
	model := newFeed(join(keyEvents()[:3]))
	s := serve(t, running, policy, model.handler())
	reply := s.openChat()
	reply.until("The key is ")
	return s, model, reply
}

func TestSIGTERMDrainsOpenExchanges(t *testing.T) {
	t.Parallel()
	running := private(t, stack.Options{FilterFlags: []string{"--drain-timeout", "10m"}})
	conn, err := grpc.NewClient(running.Processor, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	watching, stopWatching := context.WithTimeout(t.Context(), patience)
	defer stopWatching()
	health, err := grpc_health_v1.NewHealthClient(conn).Watch(watching,
		&grpc_health_v1.HealthCheckRequest{Service: "envoy.service.ext_proc.v3.ExternalProcessor"})
	harness.Must(t, err)
	wantHealth := func(want grpc_health_v1.HealthCheckResponse_ServingStatus, ready int) {
		t.Helper()
		if got, err := health.Recv(); got.GetStatus() != want {
			t.Fatalf("gRPC health is %v, %v; want %v", got, err, want)
		}
		if readyz, healthz := adminStatus(t, running, "/readyz"), adminStatus(t, running, "/healthz"); readyz != ready || healthz != http.StatusOK {
			t.Errorf("/readyz is %d and /healthz %d, want %d and 200", readyz, healthz, ready)
		}
	}
	wantHealth(grpc_health_v1.HealthCheckResponse_SERVING, http.StatusOK)
	s, model, reply := openInMidSecret(t, running, defaults)

	harness.Must(t, running.Filter.Signal(syscall.SIGTERM))
	wantHealth(grpc_health_v1.HealthCheckResponse_NOT_SERVING, http.StatusServiceUnavailable)
	stopWatching()
	model.end(keyEvents()[3:]...)
	reply.finish().want(t, http.StatusOK, redactedKeyEvents())
	wantCleanExit(t, running)
	s.decided("response", decision.Redact)
	wantClosed(t, running)
}

func TestDrainTimeoutAbortsWhatIsStillOpen(t *testing.T) {
	t.Parallel()
	eachMode(t, []stack.Mode{stack.Duplex, stack.Streamed}, func(t *testing.T, mode stack.Mode) {
		running := private(t, stack.Options{Mode: mode, FilterFlags: []string{"--drain-timeout", "100ms"}})
		uploading := serve(t, running, defaults, say(harmless)).upload(chatPath)
		uploading.chunks(chatRequest(question)[:80])
		eventually(t, "the request to be held", func() bool { return metric(t, running, "shieldmesh_buffered_bytes") > 0 })
		s, _, failing := openInMidSecret(t, running, defaults)
		_, _, lenient := openInMidSecret(t, running, ignoring)

		harness.Must(t, running.Filter.Signal(syscall.SIGTERM))
		uploading.reply().wantRefusal(t, http.StatusServiceUnavailable, unavailableCode, "shutting down")
		uploading.wantNothingReceived()
		// Only in duplex can the filter speak before Envoy's next chunk.
		if reply := failing.finish(); mode == stack.Duplex {
			reply.wantRefusal(t, http.StatusOK, unavailableCode, "shutting down")
		} else if reply.wantNoLeak(t); reply.err == nil {
			t.Errorf("the reply ends as if it were whole: %q", reply.body)
		}
		if reply := lenient.finish(); reply.err == nil || strings.Contains(reply.body, unavailableCode) {
			t.Errorf("under Ignore the reply should just break off; got %q, %v", reply.body, reply.err)
		}
		wantCleanExit(t, running)
		s.decided("response", decision.Fail, `"cause":"shutdown"`)
	})
}

func TestSIGKILLFailsClosed(t *testing.T) {
	t.Parallel()
	eachMode(t, []stack.Mode{stack.Duplex, stack.Buffered}, func(t *testing.T, mode stack.Mode) {
		running := private(t, stack.Options{Mode: mode})
		_, model, reply := openInMidSecret(t, running, defaults)
		kill(t, running)
		model.end(keyEvents()[3:]...)
		whole := reply.finish()
		if whole.wantNoLeak(t); whole.err == nil {
			t.Errorf("the reply ends as if it were whole: %q", whole.body)
		}
		wantClosed(t, running)
		harness.Must(t, running.StartFilter(t.Context()))
		wantGuarded(t, running)
	})
}

func TestSIGKILLSparesTrafficInObservabilityMode(t *testing.T) {
	t.Parallel()
	running := private(t, stack.Options{
		Mode: stack.Observability, Edit: func(b stack.Bootstrap) { b.ExtProc()["failure_mode_allow"] = true },
	})
	_, model, reply := openInMidSecret(t, running, defaults)
	kill(t, running)
	model.end(keyEvents()[3:]...)
	reply.finish().want(t, http.StatusOK, join(keyEvents()))
	serve(t, running, defaults, say(harmless)).ask(question).want(t, http.StatusOK, completion(harmless))
}
