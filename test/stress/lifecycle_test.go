//go:build stress

package stress

import (
	"encoding/json"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// publish makes a filter the only endpoint of Envoy's cluster, as Kubernetes would.
func publish(t *testing.T, file, processor string) {
	t.Helper()
	address := netip.MustParseAddrPort(processor)
	endpoint := stack.Object{"address": stack.Object{"socket_address": stack.Object{"address": address.Addr(), "port_value": address.Port()}}}
	text, err := json.Marshal(stack.Object{"resources": []stack.Object{{
		"@type": "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment", "cluster_name": "shieldmesh",
		"endpoints": []stack.Object{{"lb_endpoints": []stack.Object{{"endpoint": endpoint}}}},
	}}})
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(file+".draft", text, 0o600))
	harness.Must(t, os.Rename(file+".draft", file))
}

func (r *rig) envoyKnows(processor string) bool {
	response, err := http.Get(r.EnvoyAdminURL + "/clusters")
	harness.Must(r.t, err)
	defer response.Body.Close()
	clusters, err := io.ReadAll(response.Body)
	harness.Must(r.t, err)
	return strings.Contains(string(clusters), "::"+processor+"::")
}

func TestRollingRestart(t *testing.T) {
	other := harness.Start(t, "", http.NotFoundHandler(), stack.Options{FilterBinary: *filterBinary})
	endpoints := filepath.Join(t.TempDir(), "endpoints.json")
	publish(t, endpoints, other.Processor)
	r := newRig(t, "", stack.Options{Edit: func(b stack.Bootstrap) {
		b.Object["node"] = stack.Object{"id": "stress", "cluster": "stress"}
		cluster := b.Cluster("shieldmesh")
		delete(cluster, "load_assignment")
		cluster["type"] = "EDS"
		cluster["eds_cluster_config"] = stack.Object{"eds_config": stack.Object{"path_config_source": stack.Object{"path": endpoints}}}
	}})
	stop := background(func(i int) { r.mixed(i) })
	serving, next, restarts := other, r.Stack, scaled(10, 2)
	for range restarts {
		r.awaitExchanges(scaled[int64](300, 30))
		// This stream outlives the change of endpoints, so the old filter has to drain it.
		begun, signalled := make(chan struct{}), make(chan struct{})
		long := secretStream(until(signalled))
		long.onFirstByte = func(func()) { close(begun) }
		ended := make(chan result)
		go func() { ended <- r.do(long) }()
		<-begun

		publish(t, endpoints, next.Processor)
		r.await("Envoy to drop the old filter", func() bool { return !r.envoyKnows(serving.Processor) })
		r.awaitExchanges(30) // The chart's preStop sleep.
		harness.Must(t, serving.Filter.Signal(syscall.SIGTERM))
		close(signalled)
		r.want(<-ended, whole)
		harness.Must(t, serving.Filter.Wait(t.Context()))
		harness.Must(t, serving.StartFilter(t.Context()))
		serving, next = next, serving
	}
	stop()
	r.note("%d restarts", restarts)
}

func (r *rig) kill() {
	harness.Must(r.t, r.Filter.Signal(syscall.SIGKILL))
	<-r.Filter.Done()
}

func (r *rig) revive() {
	harness.Must(r.t, r.StartFilter(r.t.Context()))
	r.await("the filter to be reached", func() bool { return r.do(call{request: question(gt.Injection)}).outcome == blocked })
	each(60, 6, func(i int) { r.mixed(i) })
}

func TestSIGKILLFailsClosed(t *testing.T) {
	r := newRig(t, "", stack.Options{})
	streams := scaled(200, 10)
	begun, killed, ended := make(chan struct{}, streams), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		each(streams, streams, func(int) {
			c := secretStream(until(killed))
			c.onFirstByte = func(func()) { begun <- struct{}{} }
			r.want(r.do(c), broken)
		})
	}()
	r.await("the streams to begin", func() bool { return len(begun) == streams })
	r.kill()
	close(killed)
	<-ended
	each(streams, 8, func(int) { r.want(r.do(call{}), broken) })
	r.revive()
}

// A dead filter is Envoy's to handle, so failurePolicy Ignore needs failure_mode_allow
// beside it. Envoy does not honour that in duplex mode.
func TestSIGKILLFailsOpenWhereEnvoyAllows(t *testing.T) {
	r := newRig(t, "failurePolicy: Ignore", stack.Options{
		Mode: stack.Buffered, Edit: func(b stack.Bootstrap) { b.ExtProc()["failure_mode_allow"] = true },
	})
	stop := background(func(int) { r.want(r.do(call{}), whole) })
	r.awaitExchanges(scaled[int64](500, 30))
	r.kill()
	r.awaitExchanges(scaled[int64](500, 30))
	stop()
	r.revive()
}
