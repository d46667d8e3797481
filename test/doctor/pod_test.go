package doctor_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// withPodNetwork returns a kubeconfig for the cluster in which every pod's sidecar is
// the filter at admin. The API server itself will not proxy to loopback.
func withPodNetwork(t *testing.T, c *cluster.Cluster, admin string) string {
	t.Helper()
	transport, err := rest.TransportFor(c.Config)
	harness.Must(t, err)
	server, err := url.Parse(c.Config.Host)
	harness.Must(t, err)
	api := httputil.NewSingleHostReverseProxy(server)
	api.Transport = transport
	sidecar := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL = &url.URL{Scheme: "http", Host: strings.TrimPrefix(admin, "http://"), Path: "/" + r.In.PathValue("path")}
	}}
	mux := http.NewServeMux()
	mux.Handle("/", api)
	mux.Handle("/api/v1/namespaces/default/pods/good:15902/proxy/{path...}", sidecar)
	front := httptest.NewServer(mux)
	t.Cleanup(front.Close)
	return fileWith(t, fmt.Appendf(nil, "clusters: [{name: c, cluster: {server: %q}}]\ncontexts: [{name: c, context: {cluster: c}}]\ncurrent-context: c\n", front.URL))
}

func TestPodFromALaptop(t *testing.T) {
	t.Parallel()
	c, err := cluster.Start(t.Context(), cluster.Options{})
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, c.Stop()) })
	kubectl := func(stdin string, args ...string) {
		t.Helper()
		_, err := c.Kubectl(t.Context(), stdin, append([]string{"-n", "default"}, args...)...)
		harness.Must(t, err)
	}
	const sidecar, proxy = "{name: shieldmesh, image: i, restartPolicy: Always},", "{name: istio-proxy, image: i, restartPolicy: Always}"
	createPod := func(name, app, containers, base, state string) {
		kubectl(fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s, labels: {app: %s}}\nspec: {initContainers: [%s], "+
			"containers: [{name: agent, image: i, env: [{name: OPENAI_BASE_URL, value: %q}]}]}", name, app, containers, base), "create", "-f", "-")
		if state != "" {
			kubectl("", "patch", "pod", name, "--subresource=status", "-p", `{"status":{"initContainerStatuses":[{"name":"shieldmesh",`+state+`}]}}`)
		}
	}
	createPod("good", "support", sidecar+proxy, "http://provider.example", `"ready":true,"state":{"running":{}}`)
	createPod("bare", "other", "", "https://provider.example", "")
	createPod("crashing", "support", sidecar+proxy, "", `"state":{"waiting":{"reason":"CrashLoopBackOff"}}`)
	createPod("waiting", "support", sidecar+proxy, "", `"state":{"running":{}}`)

	const spec = "mode: Audit\nselector: {matchLabels: {app: support}}\nistio: {ports: [80]}"
	policy := strings.Replace(harness.Policy(spec), "name: test", "name: test, namespace: default", 1)
	kubectl(policy, "apply", "-f", "-")
	setAttached := func(status string) {
		kubectl("", "patch", "shieldpolicy", "test", "--subresource=status", "--type=merge", "-p",
			`{"status":{"conditions":[{"type":"Attached","status":"`+status+`","reason":"Test","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`)
	}
	setAttached("True")
	s := harness.Start(t, policy, new(site), stack.Options{Mode: stack.Observability})
	env := []string{"KUBECONFIG=" + withPodNetwork(t, c, s.FilterAdminURL)}

	doctor(t, env, "--pod", "bare").want(t, false, "failed no-proxy", "failed no-sidecar", "failed ciphertext", "failed no-policy")
	doctor(t, env, "--pod", "crashing").want(t, false, "failed dead-filter")
	doctor(t, env, "--pod", "waiting").want(t, false, "failed filter-not-ready")
	doctor(t, env, "--pod", "good", "http://provider.example:8000").want(t, false, "warning no-filter")

	d := doctor(t, env, "--pod", "pod/good", "http://provider.example/v1")
	d.want(t, false)
	nonce := regexp.MustCompile(`x-shield-probe: (\w+)`).FindStringSubmatch(d.Next[0])[1]
	send(t, http.MethodPost, s.URL+"/v1/chat/completions", nonce, "ping")
	doctor(t, env, strings.Fields(d.Next[1])[2:]...).want(t, true, "warning audit")

	kubectl("", "patch", "shieldpolicy", "test", "--type=merge", "-p", `{"spec":{"mode":"Enforce"}}`)
	setAttached("False")
	doctor(t, env, "--pod", "good").want(t, false, "failed not-attached", "failed stale-revision")

	kubectl("", "create", "serviceaccount", "viewer")
	kubectl("", "create", "role", "pods", "--verb=get", "--resource=pods")
	kubectl("", "create", "rolebinding", "pods", "--role=pods", "--serviceaccount=default:viewer")
	viewer, err := c.KubeconfigOf(t.Context(), "default", "viewer")
	harness.Must(t, err)
	d = doctor(t, nil, "--kubeconfig", viewer, "-n", "default", "--pod", "good")
	if d.want(t, false, "warning no-policy"); !strings.Contains(d.text, "pods/proxy") {
		t.Errorf("the missing right is not named in %s", d.text)
	}
}
