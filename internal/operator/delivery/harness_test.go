package delivery_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/operator/certs"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
	"github.com/shieldmesh/shieldmesh/internal/operator/status"
)

const (
	home         = "shieldmesh-system"
	sharedFilter = "shieldmesh-filter"
	electionID   = "election"
	patience     = time.Minute
)

// apiServer is started by the first test that needs it.
var (
	apiServer   *cluster.Cluster
	startServer = sync.OnceValue(func() (err error) {
		ctrl.SetLogger(logr.Discard())
		if apiServer, err = cluster.Start(context.Background(), cluster.Options{}); err != nil {
			return err
		}
		return apiServer.Client.Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}})
	})
	serial atomic.Int32
)

func TestMain(m *testing.M) {
	code := m.Run()
	if apiServer != nil {
		if err := apiServer.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until got returns want.
func eventually[T comparable](t *testing.T, want T, got func() T) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if last := got(); last == want {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("got %v, want %v", last, want)
		}
	}
}

// replica is an operator with delivery and status, in a real election.
type replica struct {
	url  string
	web  *http.Client
	mgr  ctrl.Manager
	stop func()
	// writes leaves out the election's and the reviews.
	writes, reviews atomic.Int32
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func startReplica(t *testing.T, sightings delivery.SightingsFunc) *replica {
	t.Helper()
	must(t, startServer())
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().String()
	r := &replica{url: "https://" + address}
	cfg := &config.Config{
		Namespace: home, Name: "shieldmesh", PodIP: "127.0.0.1", BundleAddress: address, BundleURL: r.url,
		SharedFilter: sharedFilter, IstioRootNamespace: "istio-system",
	}
	keys, err := certs.Load(t.Context(), apiServer.Config, cfg, certs.Options{ExtraNames: []string{"127.0.0.1"}})
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(keys.CA())
	r.web = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}

	counted := rest.CopyConfig(apiServer.Config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if strings.HasSuffix(request.URL.Path, "/tokenreviews") {
				r.reviews.Add(1)
			} else if request.Method != http.MethodGet && !strings.HasSuffix(request.URL.Path, "/"+electionID) {
				r.writes.Add(1)
			}
			return next.RoundTrip(request)
		})
	})
	r.mgr, err = ctrl.NewManager(counted, ctrl.Options{
		Scheme: apiServer.Client.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
		Controller:     ctrlconfig.Controller{SkipNameValidation: new(true)},
		LeaderElection: true, LeaderElectionID: electionID, LeaderElectionNamespace: home,
		LeaderElectionReleaseOnCancel: true, RetryPeriod: new(200 * time.Millisecond),
	})
	must(t, err)
	fleet, err := delivery.SetupQuick(r.mgr, cfg, keys, sightings)
	must(t, err)
	must(t, status.Setup(r.mgr, cfg, fleet))

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	must(t, free.Close())
	go func() { ended <- r.mgr.Start(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the replica ended with %v", err)
		}
		r.web.CloseIdleConnections()
	})
	t.Cleanup(r.stop)
	eventually(t, http.StatusUnauthorized, func() int { return r.get(t.Context(), "").status })
	return r
}

// answer has the status 0, and the error as its body, if the request failed.
type answer struct {
	status     int
	etag, body string
}

func (r *replica) call(ctx context.Context, method, path, token, body string, headers ...string) answer {
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	if err != nil {
		return answer{body: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.web.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{response.StatusCode, response.Header.Get("ETag"), string(read)}
}

func (r *replica) get(ctx context.Context, token string, headers ...string) answer {
	return r.call(ctx, http.MethodGet, bundle.PathBundle, token, "", headers...)
}

// await returns a pod's snapshot once it has the wanted contents.
func (r *replica) await(t *testing.T, token, want string) *bundle.Snapshot {
	t.Helper()
	var snapshot *bundle.Snapshot
	eventually(t, want, func() string {
		got := r.get(t.Context(), token)
		if got.status != http.StatusOK {
			return fmt.Sprint(got)
		}
		snapshot = decode(t, got)
		return contents(snapshot)
	})
	return snapshot
}

func decode(t *testing.T, got answer) *bundle.Snapshot {
	t.Helper()
	snapshot, err := bundle.Decode([]byte(got.body))
	must(t, err)
	return snapshot
}

// contents lists policies with their routes and a "!" if refused, then pins with their drift.
func contents(s *bundle.Snapshot) string {
	var words []string
	for _, p := range s.Policies {
		word := p.Name
		for _, route := range p.Routes {
			word += ":" + route
		}
		if p.Refused != "" {
			word += "!"
		}
		words = append(words, word)
	}
	for _, p := range s.Pins {
		word := p.Name
		for _, d := range p.Drift {
			word += "~" + d.Name
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// apply creates or changes an object until the test ends. The fields are YAML.
func apply(t *testing.T, kind, namespace, name, fields string) *unstructured.Unstructured {
	t.Helper()
	object := objectOf(t, kind, namespace, name, fields)
	must(t, apiServer.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership))
	if kind != "Namespace" {
		t.Cleanup(func() { must(t, client.IgnoreNotFound(apiServer.Client.Delete(context.Background(), object))) })
	}
	if strings.HasSuffix(kind, "ShieldPolicy") {
		setAttached(t, object, "True", "Attached")
	}
	return object
}

// setAttached stands in for package attach. It would conflict if status owned the condition.
func setAttached(t *testing.T, p *unstructured.Unstructured, status, reason string) {
	t.Helper()
	applyStatus(t, p.GetKind(), p.GetNamespace(), p.GetName(), fmt.Sprintf(`{conditions: [{type: Attached, status: '%s', reason: %s,
  observedGeneration: %d, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}]}`, status, reason, p.GetGeneration()))
}

func applyStatus(t *testing.T, kind, namespace, name, fields string) {
	t.Helper()
	object := client.ApplyConfigurationFromUnstructured(objectOf(t, kind, namespace, name, "status: "+fields))
	must(t, apiServer.Client.Status().Apply(t.Context(), object, client.FieldOwner("test")))
}

func objectOf(t *testing.T, kind, namespace, name, fields string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{Object: map[string]any{}}
	must(t, yaml.Unmarshal([]byte(fields), &object.Object))
	switch kind {
	case "Namespace", "Pod", "ServiceAccount":
		object.SetAPIVersion("v1")
	case "HTTPRoute":
		object.SetGroupVersionKind(selection.HTTPRoute)
	default:
		object.SetAPIVersion("shieldmesh.io/v1alpha1")
	}
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func newNamespace(t *testing.T, labels string) string {
	t.Helper()
	return apply(t, "Namespace", "", fmt.Sprintf("team-%04d", serial.Add(1)), "metadata: {labels: "+labels+"}").GetName()
}

// newPod creates a running pod with the sidecar and the proxy, and returns its token.
func newPod(t *testing.T, namespace, account, name, labels string) string {
	t.Helper()
	apply(t, "ServiceAccount", namespace, account, "{}")
	apply(t, "Pod", namespace, name, fmt.Sprintf(`{metadata: {labels: %s}, spec: {serviceAccountName: %s,
  initContainers: [{name: shieldmesh, image: filter, restartPolicy: Always}], containers: [{name: istio-proxy, image: proxy}]}}`, labels, account))
	applyStatus(t, "Pod", namespace, name, "{phase: Running}")
	token, err := apiServer.Token(t.Context(), namespace, account, name, bundle.Audience)
	must(t, err)
	return token
}

// runFilter polls as a filter does, going to the next replica when one fails, until it is stopped.
func runFilter(t *testing.T, token, rejected string, replicas ...*replica) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for etag, at := "", 0; ctx.Err() == nil; {
			got := replicas[at%len(replicas)].get(ctx, token, "If-None-Match", etag, "Prefer", "wait=30",
				bundle.HeaderLoaded, strings.Trim(etag, `"`), bundle.HeaderRejected, rejected)
			if got.status == http.StatusOK {
				etag = got.etag
			} else if got.status != http.StatusNotModified {
				at++
				time.Sleep(50 * time.Millisecond)
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}
