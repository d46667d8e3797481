package inject

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/operator/certs"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

const (
	asks = `metadata: {labels: {shieldmesh.io/inject: "true"}}`
	fake = `spec: {initContainers: [{name: shieldmesh, image: fake, restartPolicy: Always}]}`
)

type fixture struct {
	*cluster.Cluster
	// chart is the chart's webhook configuration, led to the test's operator.
	chart registrationv1.MutatingWebhookConfiguration
	stop  func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) *fixture {
	ctrl.SetLogger(logr.Discard())
	c, err := cluster.Start(t.Context(), cluster.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	cfg := &config.Config{
		Namespace: "home", Name: "shieldmesh", IstioRootNamespace: "istio-system", ExemptNamespaces: []string{"spared"},
		FilterImage: "filter", BundleURL: "https://shieldmesh.home.svc:8443",
	}
	for name, labels := range map[string]map[string]string{
		"home": {"guard": "yes"}, "spared": {"guard": "yes"}, "required": {"guard": "yes"}, "open": nil,
		"restricted": {"pod-security.kubernetes.io/enforce": "restricted"},
	} {
		must(t, c.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}))
	}
	keys, err := certs.Load(t.Context(), c.Config, cfg, certs.Options{ExtraNames: []string{"127.0.0.1"}})
	must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	mgr, err := ctrl.NewManager(c.Config, ctrl.Options{
		Scheme: c.Client.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{
			Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port,
			TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = keys.GetCertificate }},
		}),
	})
	must(t, err)
	must(t, Setup(mgr, cfg, keys))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- mgr.Start(ctx) }()
	f := &fixture{Cluster: c, stop: sync.OnceFunc(func() { cancel(); must(t, <-done) })}
	t.Cleanup(f.stop)

	rendered, err := c.Helm(t.Context(), "template", "charts/shieldmesh", "--namespace=home", "--show-only=templates/mutating-webhook.yaml")
	must(t, err)
	must(t, yaml.UnmarshalStrict([]byte(rendered), &f.chart))
	target := &f.chart.Webhooks[0].ClientConfig
	*target = registrationv1.WebhookClientConfig{URL: new("https://" + listener.Addr().String() + *target.Service.Path), CABundle: keys.CA()}
	must(t, c.Client.Create(t.Context(), f.chart.DeepCopy()))
	f.await(t, "open", asks, "injected")
	return f
}

// create makes a pod that meets the restricted standard, with some YAML laid over it.
func (f *fixture) create(t *testing.T, namespace, overlay string, options ...client.CreateOption) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "pod-"}}
	must(t, yaml.UnmarshalStrict([]byte(`spec: {containers: [{name: app, image: app, securityContext: {runAsNonRoot: true,
  allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]}`), pod))
	must(t, yaml.UnmarshalStrict([]byte(overlay), pod))
	return pod, f.Client.Create(t.Context(), pod, options...)
}

func describe(pod *corev1.Pod, err error) string {
	at := slices.IndexFunc(pod.Spec.InitContainers, isSidecar)
	switch {
	case err != nil:
		return err.Error()
	case at >= 0 && pod.Spec.InitContainers[at].Image == "filter" && pod.Labels[v1alpha1.InjectedLabel] == "true":
		return "injected"
	case !selection.IsGuarded(pod) && pod.Labels[v1alpha1.InjectedLabel] == "":
		return "untouched"
	}
	return fmt.Sprint("faked: ", pod)
}

func (f *fixture) await(t *testing.T, namespace, overlay, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got := describe(f.create(t, namespace, overlay, client.DryRunAll))
		if strings.Contains(got, want) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s in %s: got %s, want %s", overlay, namespace, got, want)
		}
	}
}

func TestInjection(t *testing.T) {
	f := start(t)
	t.Run("create", f.testCreate)
	t.Run("sidecar", f.testSidecar)
	t.Run("memory", f.testMemory)
	t.Run("update", f.testUpdate)
	t.Run("required", f.testRequired)
}

func (f *fixture) testCreate(t *testing.T) {
	for overlay, want := range map[string]string{
		"": "untouched",
		`metadata: {labels: {shieldmesh.io/inject: "false"}}`: "untouched",
		`spec: {initContainers: [{name: setup, image: app}]}`: "untouched",
		fake: "injected",
		`metadata: {labels: {shieldmesh.io/injected: "true"}}`:                                                            "injected",
		asks + "\nspec: {hostNetwork: true}":                                                                              "hostNetwork",
		asks + "\nspec: {containers: [{name: shieldmesh, image: app}]}":                                                   "is reserved",
		asks + "\nspec: {containers: [{name: app, image: app, volumeMounts: [{name: shieldmesh-token, mountPath: /t}]}]}": "only the ShieldMesh sidecar may",
	} {
		if got := describe(f.create(t, "open", overlay)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", overlay, got, want)
		}
	}
	f.await(t, "restricted", asks, "injected")
}

func (f *fixture) testSidecar(t *testing.T) {
	pod, err := f.create(t, "open", asks+`
spec:
  initContainers: [{name: istio-init, image: proxy, args: [istio-iptables, -d, "15090,15021"]}]
  volumes: [{name: shieldmesh-state, configMap: {name: forged}}]`)
	must(t, err)
	got := []any{
		*pod.Spec.InitContainers[0].RestartPolicy, pod.Spec.InitContainers[1].Args[2], pod.Annotations["traffic.sidecar.istio.io/excludeInboundPorts"],
		len(pod.Spec.Containers[0].VolumeMounts), pod.Spec.Volumes[0].Projected.Sources[0].ServiceAccountToken.Audience, pod.Spec.Volumes[1].VolumeSource,
	}
	want := []any{corev1.ContainerRestartPolicyAlways, "15090,15021,15902", "15902", 0, "shieldmesh.io", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	again := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "open", Name: "again", Labels: pod.Labels, Annotations: pod.Annotations}, Spec: *pod.Spec.DeepCopy()}
	must(t, f.Client.Create(t.Context(), again))
	if diff := cmp.Diff(pod.Spec, again.Spec); diff != "" {
		t.Errorf("injecting twice (-once +twice):\n%s", diff)
	}
}

func (f *fixture) patch(t *testing.T, pod *corev1.Pod, patch string) string {
	pod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	return describe(pod, f.Client.Patch(t.Context(), pod, client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
}

const unlabel = `{"metadata": {"labels": {"shieldmesh.io/injected": null}}}`

func (f *fixture) testUpdate(t *testing.T) {
	for _, c := range []struct{ overlay, patch, want string }{
		{"", `{"metadata": {"labels": {"shieldmesh.io/injected": "true"}}}`, "untouched"},
		{"", `{"metadata": {"labels": {"shieldmesh.io/inject": "true"}}}`, "untouched"},
		{asks, unlabel, "injected"},
		{asks, `{"spec": {"containers": [{"name": "app", "image": "newer"}]}}`, "injected"},
		{asks, `{"spec": {"initContainers": [{"name": "shieldmesh", "image": "fake"}]}}`, "cannot be changed"},
	} {
		pod, err := f.create(t, "open", c.overlay)
		must(t, err)
		if got := f.patch(t, pod, c.patch); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.patch, got, c.want)
		}
	}
}

func (f *fixture) testRequired(t *testing.T) {
	policy := &v1alpha1.ClusterShieldPolicy{ObjectMeta: metav1.ObjectMeta{Name: "baseline"}}
	policy.Spec.RequireInjection = true
	for _, everything := range []*metav1.LabelSelector{nil, {}} {
		policy.Spec.NamespaceSelector = everything
		if err := f.Client.Create(t.Context(), policy.DeepCopy()); err == nil || !strings.Contains(err.Error(), "needs a namespaceSelector") {
			t.Fatalf("with the selector %v: got %v, want a refusal", everything, err)
		}
	}
	policy.Spec.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "guard", Operator: metav1.LabelSelectorOpExists}}}
	must(t, f.Client.Create(t.Context(), policy.DeepCopy(), client.DryRunAll))
	policy.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"guard": "yes"}}
	must(t, f.Client.Create(t.Context(), policy.DeepCopy()))
	f.await(t, "required", `metadata: {labels: {shieldmesh.io/inject: "false"}}`, "injected")
	must(t, f.Client.Delete(t.Context(), policy))
	f.await(t, "required", "", "untouched")
	must(t, f.Client.Create(t.Context(), policy.DeepCopy()))
	f.await(t, "required", "", "injected")

	// An upgrade by force replaces the whole object.
	current := f.chart.DeepCopy()
	must(t, f.Client.Get(t.Context(), client.ObjectKeyFromObject(current), current))
	current.Webhooks = f.chart.DeepCopy().Webhooks
	must(t, f.Client.Update(t.Context(), current))
	_, err := f.Kubectl(t.Context(), "", "wait", "--timeout=1m", "--for=jsonpath={.webhooks[1].failurePolicy}=Fail", "mutatingwebhookconfiguration/shieldmesh")
	must(t, err)
	f.await(t, "required", "", "injected")
	running, err := f.create(t, "required", "")
	must(t, err)

	f.stop()
	f.await(t, "required", "", "failed calling webhook")
	for _, namespace := range []string{"open", "home", "spared"} {
		f.await(t, namespace, asks, "untouched")
	}
	if got := f.patch(t, running, unlabel); !strings.Contains(got, "failed calling webhook") {
		t.Errorf("removing the label with the operator down: %s", got)
	}
	if got := f.patch(t, running, `{"metadata": {"labels": {"other": "label"}}}`); got != "injected" {
		t.Errorf("another change with the operator down: %s", got)
	}
}
