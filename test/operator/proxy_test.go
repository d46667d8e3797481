package operator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/release"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

const answer = "The printer is on the second floor."

// proxy is real Envoy with the filter of one pod.
type proxy struct {
	*stack.Stack
	filter *release.Filter
}

// istio is a release of Istio, with the Envoy that it is built on.
type istio struct{ version, envoy string }

var (
	latestIstio   = istio{"1.32.0", stack.EnvoyLatest}
	previousIstio = istio{"1.31.0", stack.EnvoyPrevious}
)

// startProxy runs a pod's filter behind an Envoy that has the reference
// configuration until edit changes it.
func (s *story) startProxy(t *testing.T, filter *release.Filter, envoy string, edit func(stack.Bootstrap)) *proxy {
	t.Helper()
	running, err := stack.Start(t.Context(), stack.Options{
		Upstream: s.upstream.URL, FilterFlags: filter.Flags, FilterEnv: filter.Env, EnvoyVersion: envoy, Edit: edit,
	})
	harness.Must(t, err)
	s.whole.Cleanup(func() {
		if s.whole.Failed() {
			decisions, _ := running.Decisions()
			s.whole.Logf("Envoy's log:\n%sThe filter's log:\n%sDecisions:\n%s", running.Envoy.Stderr(), running.Filter.Stderr(), decisions)
		}
		harness.Must(s.whole, running.Stop())
	})
	return &proxy{running, filter}
}

func (s *story) filterOf(t *testing.T, namespace, name string, replica int) (*corev1.Pod, *release.Filter) {
	t.Helper()
	var pod corev1.Pod
	harness.Must(t, s.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &pod))
	filter, err := s.Replicas[replica].FilterOf(t.Context(), &pod)
	harness.Must(t, err)
	return &pod, filter
}

// awaitSpecs returns the specs of a namespace's objects of one kind, once it has any.
func (s *story) awaitSpecs(t *testing.T, namespace, kind string) (specs []stack.Object) {
	t.Helper()
	eventually(t, func() error {
		var list stack.Object
		harness.Must(t, json.Unmarshal([]byte(s.kubectl(t, "get", kind, "--namespace", namespace, "--output=json")), &list))
		for _, item := range list.List("items") {
			specs = append(specs, item.Get("spec"))
		}
		if len(specs) == 0 {
			return fmt.Errorf("%s has no %s", namespace, kind)
		}
		return nil
	})
	return specs
}

// startSidecar does Istio's part for a pod: it gives Envoy routes with Istio's
// names, and no filter but what the EnvoyFilters that select the pod add.
func (s *story) startSidecar(t *testing.T, namespace, name string, replica int, mesh istio) *proxy {
	t.Helper()
	pod, filter := s.filterOf(t, namespace, name, replica)
	envoyFilters := s.awaitSpecs(t, namespace, "envoyfilters")
	slices.SortFunc(envoyFilters, func(a, b stack.Object) int { return cmp.Compare(a["priority"].(float64), b["priority"].(float64)) })
	return s.startProxy(t, filter, mesh.envoy, func(b stack.Bootstrap) {
		sidecar := endpointOf(b.Cluster("shieldmesh"))["address"]
		setRoutes(b,
			route{prefix: billingPath, cluster: "outbound|8080||billing.tools.svc.cluster.local"},
			route{prefix: "/", cluster: "outbound|80||llm.example.com"})
		resources, manager := b.Get("static_resources"), b.ConnectionManager()
		resources["clusters"] = slices.DeleteFunc(resources.List("clusters"), named("shieldmesh"))
		manager["http_filters"] = slices.DeleteFunc(manager.List("http_filters"), named("shieldmesh"))
		for _, spec := range envoyFilters {
			selector := labels.Set{}
			for key, value := range spec.Get("workloadSelector", "labels") {
				selector[key] = fmt.Sprint(value)
			}
			if !selector.AsSelector().Matches(labels.Set(pod.Labels)) {
				continue
			}
			for _, patch := range spec.List("configPatches") {
				if patch["applyTo"] != "CLUSTER" {
					manager["http_filters"] = patchChain(t, manager.List("http_filters"), patch, mesh)
					continue
				}
				cluster := patch.Get("patch", "value")
				moveEndpoint(t, endpointOf(cluster), filter.Listen, sidecar)
				resources["clusters"] = append(resources.List("clusters"), cluster)
			}
		}
	})
}

// patchChain applies a patch to the HTTP filters of an outbound listener.
func patchChain(t *testing.T, chain []stack.Object, patch stack.Object, mesh istio) []stack.Object {
	match := patch.Get("match")
	versions, _ := match.Get("proxy")["proxyVersion"].(string)
	at := slices.IndexFunc(chain, named(match.Get("listener", "filterChain", "filter", "subFilter")["name"]))
	if at < 0 || match["context"] != "SIDECAR_OUTBOUND" || !regexp.MustCompile(versions).MatchString(mesh.version) {
		return chain
	}
	switch operation := patch.Get("patch")["operation"]; operation {
	case "REMOVE":
		return slices.Delete(chain, at, at+1)
	case "INSERT_BEFORE":
		return slices.Insert(chain, at, patch.Get("patch", "value"))
	case "REPLACE":
		return slices.Replace(chain, at, at+1, patch.Get("patch", "value"))
	default:
		t.Fatalf("unknown operation %v", operation)
		return nil
	}
}

func named(name any) func(stack.Object) bool {
	return func(o stack.Object) bool { return o["name"] == name }
}

func endpointOf(cluster stack.Object) stack.Object {
	return cluster.Get("load_assignment").List("endpoints")[0].List("lb_endpoints")[0].Get("endpoint")
}

// moveEndpoint makes the one change to a generated cluster: here, all pods share a loopback.
func moveEndpoint(t *testing.T, endpoint stack.Object, listen string, to any) {
	socket := endpoint.Get("address", "socket_address")
	if dials := net.JoinHostPort(fmt.Sprint(socket["address"]), fmt.Sprint(socket["port_value"])); dials != listen {
		t.Errorf("Envoy would dial %s, but the sidecar listens on %s", dials, listen)
	}
	endpoint["address"] = to
}

type route struct{ name, prefix, cluster string }

// setRoutes replaces the routes. Each gets a cluster that leads to the upstream.
func setRoutes(b stack.Bootstrap, routes ...route) {
	var entries []stack.Object
	resources := b.Get("static_resources")
	for _, r := range routes {
		cluster := maps.Clone(b.Cluster("upstream"))
		cluster["name"] = r.cluster
		resources["clusters"] = append(resources.List("clusters"), cluster)
		action := stack.Object{"cluster": r.cluster, "timeout": "0s"}
		if r.name != "" {
			action["prefix_rewrite"] = "/"
		}
		entries = append(entries, stack.Object{"name": r.name, "match": stack.Object{"prefix": r.prefix}, "route": action})
	}
	b.VirtualHost()["routes"] = entries
}

func ask(url, model string) (status int, body string, err error) {
	request := fmt.Sprintf(`{"model": %q, "messages": [{"role": "user", "content": "Where do I print?"}]}`, model)
	reply, err := http.Post(url+provider.ChatPath, "application/json", strings.NewReader(request))
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(content), err
}

// expect asks each model a question. Those in refused must get a refusal that names
// the model, as the reasons in testdata do, and those in allowed the answer.
func expect(url string, refused, allowed []string) error {
	for _, model := range slices.Concat(refused, allowed) {
		got, body, err := ask(url, model)
		if err != nil {
			return err
		}
		status, text := http.StatusOK, answer
		if slices.Contains(refused, model) {
			status, text = http.StatusBadRequest, model+" is not approved"
		}
		if got != status || !strings.Contains(body, text) {
			return fmt.Errorf("%s: got %d %s, want %d and %q", model, got, body, status, text)
		}
	}
	return nil
}

func models(names ...string) []string { return names }
