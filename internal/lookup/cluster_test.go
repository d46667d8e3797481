package lookup_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/lookup"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func line(id, namespace string) string {
	return fmt.Sprintf(`{"version":1,"time":"2026-01-02T03:04:05Z","id":%q,"action":"block","workload":{"namespace":%q}}`+"\n", id, namespace)
}

// startKubelet registers a node whose kubelet only serves logs, by "namespace/pod/container".
func startKubelet(t *testing.T, c *cluster.Cluster, logs map[string]string) {
	t.Helper()
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/containerLogs/")
		if r.URL.Query().Get("previous") == "true" {
			name += "/previous"
		}
		fmt.Fprint(w, "level=INFO msg=ready\n", logs[name])
	}))
	t.Cleanup(kubelet.Close)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)
	must(t, c.Client.Create(t.Context(), node))
}

// addPod runs a filter that has restarted once.
func addPod(t *testing.T, c *cluster.Cluster, namespace, name string, shared bool) {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	pod.Spec = corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "filter", Image: "any"}}}
	pod.Labels = map[string]string{"app.kubernetes.io/name": "shieldmesh", "app.kubernetes.io/component": "filter"}
	status := corev1.ContainerStatus{Name: "filter", LastTerminationState: corev1.ContainerState{Terminated: new(corev1.ContainerStateTerminated)}}
	if !shared {
		pod.Labels = map[string]string{v1alpha1.InjectedLabel: "true"}
		pod.Spec.InitContainers = []corev1.Container{{Name: selection.SidecarName, Image: "any", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	}
	must(t, c.Client.Create(t.Context(), pod))
	if shared {
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
	} else {
		status.Name = selection.SidecarName
		pod.Status.InitContainerStatuses = []corev1.ContainerStatus{status}
	}
	must(t, c.Client.Status().Update(t.Context(), pod))
}

func TestRBACDecidesWhoSeesADecision(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{WithoutCRDs: true})
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	for _, command := range []string{
		"create namespace a", "create namespace b", "create namespace shield",
		"create role logs --namespace=a --verb=get,list --resource=pods,pods/log",
		"create rolebinding logs --namespace=a --role=logs --user=team-a",
		"create role pods --namespace=a --verb=get,list --resource=pods",
		"create rolebinding pods --namespace=a --role=pods --user=no-logs",
	} {
		_, err := c.Kubectl(t.Context(), "", strings.Fields(command)...)
		must(t, err)
	}
	startKubelet(t, c, map[string]string{
		"a/one/shieldmesh": line("a1", "a"), "a/two/shieldmesh": line("a2", "a") + line("a2", "a"), "a/two/shieldmesh/previous": line("a3", "a"),
		"b/one/shieldmesh": line("b1", "b"), "shield/filter-1/filter": line("ga", "a") + line("gb", "b"),
	})
	addPod(t, c, "a", "one", false)
	addPod(t, c, "a", "two", false)
	addPod(t, c, "b", "one", false)
	addPod(t, c, "shield", "filter-1", true)

	const admin = ""
	for _, want := range []struct {
		user, namespace, id string
		records             int
		forbidden           bool
	}{
		{"team-a", "a", "a1", 1, false},
		{"team-a", "a", "a2", 2, false},
		{"team-a", "a", "a3", 1, false},
		{"team-a", "a", "b1", 0, false},
		{"team-a", "a", "ga", 0, false},
		{"team-a", "b", "b1", 0, true},
		{"team-a", "", "b1", 0, true},
		{"no-logs", "a", "a1", 0, true},
		{admin, "", "b1", 1, false},
		{admin, "a", "ga", 1, false},
		{admin, "a", "gb", 0, false},
	} {
		config := rest.CopyConfig(c.Config)
		config.Impersonate.UserName = want.user
		found, err := lookup.Find(lookup.Cluster{Config: config, Namespace: want.namespace, SharedNamespace: "shield"}.Records(t.Context()), want.id)
		if len(found) != want.records || (err != nil) != want.forbidden || strings.Contains(fmt.Sprint(err), "forbidden") != want.forbidden {
			t.Errorf("want %+v; got %d records and %v", want, len(found), err)
		}
	}
}
