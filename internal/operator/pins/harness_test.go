package pins

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/jsonvalue"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

var apiServer *cluster.Cluster

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	var err error
	code := 1
	if apiServer, err = cluster.Start(context.Background(), cluster.Options{}); err == nil {
		code = m.Run()
		err = apiServer.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in %s", part, text)
		}
	}
}

func tool(name, description string) bundle.Sighting {
	definition := jsonvalue.Canonical(map[string]any{"name": name, "description": description})
	return bundle.Sighting{Kind: string(pin.Tool), Name: name, Definition: []byte(definition)}
}

func digestOf(t *testing.T, s bundle.Sighting) string {
	t.Helper()
	digest, err := pin.Digest(pin.Kind(s.Kind), s.Definition, nil)
	must(t, err)
	return digest
}

// fixture is one pin on the real API server, with a store whose clock the test sets.
type fixture struct {
	*testing.T
	store *store
	ref   bundle.Ref
	key   client.ObjectKey
	now   time.Time
}

func (f *fixture) Now() time.Time { return f.now }

// newFixture makes a cluster pin if the namespace is empty. The namespace "a" then exists.
func newFixture(t *testing.T, namespace string, approved ...bundle.Sighting) *fixture {
	t.Helper()
	f := &fixture{T: t, now: time.Now(), ref: bundle.Ref{Kind: v1alpha1.ClusterMCPServerPinKind, Namespace: namespace}}
	if namespace != "" {
		f.ref.Kind = v1alpha1.MCPServerPinKind
	}
	existing := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(namespace, "a")}}
	must(t, client.IgnoreAlreadyExists(apiServer.Client.Create(t.Context(), existing)))
	f.store = f.replica()
	d := emptyDraft(client.ObjectKey{Namespace: namespace})
	d.object.SetNamespace(namespace)
	d.object.SetGenerateName("pin-")
	d.spec.URL = "http://tickets.tools/mcp"
	for _, s := range approved {
		d.spec.Tools = append(d.spec.Tools, v1alpha1.PinnedDefinition{
			Name: s.Name, Digests: []string{digestOf(t, s)}, Definition: &runtime.RawExtension{Raw: s.Definition},
		})
	}
	must(t, apiServer.Client.Create(t.Context(), d.object))
	t.Cleanup(func() { must(t, apiServer.Client.Delete(context.WithoutCancel(t.Context()), d.object)) })
	f.ref.Name, f.key = d.object.GetName(), client.ObjectKeyFromObject(d.object)
	return f
}

func (f *fixture) replica() *store {
	return newStore(apiServer.Client, apiServer.Client, &events.FakeRecorder{}, f)
}

func (f *fixture) get() *draft {
	f.Helper()
	d := emptyDraft(f.key)
	must(f.T, apiServer.Client.Get(f.Context(), f.key, d.object))
	return d
}

func (f *fixture) edit(change func(*v1alpha1.MCPServerPinSpec)) {
	f.Helper()
	d := f.get()
	before, _ := d.object.DeepCopyObject().(client.Object)
	change(d.spec)
	must(f.T, apiServer.Client.Patch(f.Context(), d.object, client.MergeFrom(before)))
}

func (f *fixture) send(report delivery.SightingsFunc, namespace string, seen ...bundle.Sighting) error {
	return report(f.Context(), delivery.Caller{Namespace: namespace, Pod: "agent"}, &bundle.Sightings{Pin: f.ref, Definitions: seen})
}

func (f *fixture) report(namespace string, seen ...bundle.Sighting) {
	f.Helper()
	must(f.T, f.send(f.store.report, namespace, seen...))
}

func (f *fixture) reconcile() ctrl.Result {
	f.Helper()
	result, err := reconciler{f.store}.Reconcile(f.Context(), ctrl.Request{NamespacedName: f.key})
	must(f.T, err)
	return result
}

// wantDrift takes entries as "namespace/name:state".
func (f *fixture) wantDrift(want ...string) {
	f.Helper()
	var got []string
	for _, entry := range f.get().status.Drift {
		got = append(got, entry.Namespace+"/"+entry.Name+":"+entry.State)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Fatalf("the drift is %v, want %v", got, want)
	}
}

// wantNoWrite counts requests, since the API server would hide one that changes nothing.
func (f *fixture) wantNoWrite(action func()) {
	f.Helper()
	f.store.cached = readOnly{apiServer.Client, f.T}
	action()
	f.store.cached = apiServer.Client
}

type readOnly struct {
	client.Client
	t *testing.T
}

func (r readOnly) Status() client.SubResourceWriter {
	r.t.Error("status was written")
	return r.Client.Status()
}

// condition returns "status reason: message", or "absent".
func (f *fixture) condition(conditionType string) string {
	f.Helper()
	c := meta.FindStatusCondition(f.get().status.Conditions, conditionType)
	if c == nil {
		return "absent"
	}
	return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
}
