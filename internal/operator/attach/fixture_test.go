package attach

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

type fixture struct {
	*cluster.Cluster
	// writes counts the operator's requests other than reads.
	writes atomic.Int64
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// operate runs the reconciler until stop is called or the test ends.
func (f *fixture) operate(t *testing.T, sharedFilter string) (stop func()) {
	ctrl.SetLogger(logr.Discard())
	counted := rest.CopyConfig(f.Config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				f.writes.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	mgr, err := ctrl.NewManager(counted, ctrl.Options{Scheme: f.Client.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}})
	must(t, err)
	must(t, Setup(mgr, &config.Config{Namespace: "home", Name: "shieldmesh", IstioRootNamespace: "root", SharedFilter: sharedFilter}))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() { cancel(); must(t, <-done) })
	t.Cleanup(stop)
	return stop
}

var apiVersions = map[string]string{
	"Namespace": "v1", "Pod": "v1", ownerKind: "admissionregistration.k8s.io/v1",
	"ShieldPolicy": "shieldmesh.io/v1alpha1", "ClusterShieldPolicy": "shieldmesh.io/v1alpha1",
	"EnvoyFilter": "networking.istio.io/v1alpha3", "EnvoyExtensionPolicy": "gateway.envoyproxy.io/v1alpha1",
	"HTTPRoute": "gateway.networking.k8s.io/v1", "ReferenceGrant": "gateway.networking.k8s.io/v1",
}

// create takes a name as NAMESPACE/NAME or /NAME, and the object's other fields as YAML.
func (f *fixture) create(t *testing.T, kind, name, fields string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, %s}", apiVersions[kind], kind, fields), object))
	namespace, name, _ := strings.Cut(name, "/")
	object.SetNamespace(namespace)
	object.SetName(name)
	must(t, f.Client.Create(t.Context(), object))
	return object
}

func (f *fixture) delete(t *testing.T, objects ...*unstructured.Unstructured) {
	t.Helper()
	for _, object := range objects {
		must(t, f.Client.Delete(t.Context(), object))
	}
}

func (f *fixture) patch(t *testing.T, object *unstructured.Unstructured, patch string) {
	t.Helper()
	must(t, f.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (f *fixture) list(t *testing.T, kind string) []unstructured.Unstructured {
	t.Helper()
	var objects unstructured.UnstructuredList
	objects.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersions[kind], kind+"List"))
	must(t, f.Client.List(t.Context(), &objects))
	return objects.Items
}

func await(t *testing.T, pattern string, get func() string) {
	t.Helper()
	want := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(90 * time.Second); !want.MatchString(get()); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("got %q, want %s", get(), pattern)
		}
	}
}

// awaitAll matches all the objects of a kind, each as "NAMESPACE/NAME=FIELD;".
func (f *fixture) awaitAll(t *testing.T, kind, pattern string, field ...string) {
	t.Helper()
	await(t, "^"+pattern+"$", func() string {
		var all strings.Builder
		for _, object := range f.list(t, kind) {
			value, _, _ := unstructured.NestedFieldNoCopy(object.Object, append([]string{"spec"}, field...)...)
			fmt.Fprintf(&all, "%s/%s=%v;", object.GetNamespace(), object.GetName(), value)
		}
		return all.String()
	})
}

// awaitAttached matches "STATUS REASON: MESSAGE", once it is for the policy's generation.
func (f *fixture) awaitAttached(t *testing.T, object *unstructured.Unstructured, pattern string) {
	t.Helper()
	await(t, "^"+pattern, func() string {
		typed, err := f.Client.Scheme().New(object.GroupVersionKind())
		must(t, err)
		p := policyOf(typed)
		must(t, f.Client.Get(t.Context(), client.ObjectKeyFromObject(object), p.Object))
		if c := p.attached(); c.ObservedGeneration == p.GetGeneration() {
			return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
		}
		return "not observed"
	})
}
