package delivery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/delivery"
)

// readStatus returns a summary of a policy's status, and its resource version.
func readStatus(t *testing.T, namespace, name string) (summary, version string) {
	t.Helper()
	namespaced, clusterWide := &v1alpha1.ShieldPolicy{}, &v1alpha1.ClusterShieldPolicy{}
	object, s := client.Object(namespaced), &namespaced.Status
	if namespace == "" {
		object, s = clusterWide, &clusterWide.Status
	}
	must(t, apiServer.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object))
	ready := meta.FindStatusCondition(s.Conditions, v1alpha1.ReadyCondition)
	if ready == nil || s.ObservedGeneration != object.GetGeneration() || s.Revision == "" {
		return "not observed", object.GetResourceVersion()
	}
	summary = fmt.Sprintf("%s %d/%d", ready.Reason, s.CurrentFilters, s.Filters)
	if s.UnguardedPods > 0 {
		summary += fmt.Sprintf(" +%d", s.UnguardedPods)
	}
	if meta.FindStatusCondition(s.Conditions, v1alpha1.StalledCondition) != nil {
		summary += " stalled"
	}
	return summary, object.GetResourceVersion()
}

func awaitStatus(t *testing.T, namespace, name, want string) (version string) {
	t.Helper()
	eventually(t, want, func() (summary string) {
		summary, version = readStatus(t, namespace, name)
		return summary
	})
	return version
}

func awaitEvents(t *testing.T, namespace, want string) {
	t.Helper()
	eventually(t, want, func() string {
		var events eventsv1.EventList
		must(t, apiServer.Client.List(t.Context(), &events, client.InNamespace(namespace)))
		var seen []string
		for _, e := range events.Items {
			seen = append(seen, e.Regarding.Name+":"+e.Reason)
		}
		slices.Sort(seen)
		return strings.Join(slices.Compact(seen), " ")
	})
}

func TestStatusFollowsTheFilters(t *testing.T) {
	r := startReplica(t, nil)
	namespace := newNamespace(t, "{}")
	p := apply(t, "ShieldPolicy", namespace, "p", "spec: {selector: {matchLabels: {app: support}}}")
	awaitStatus(t, namespace, "p", "NoMatch 0/0")

	apply(t, "ServiceAccount", namespace, "default", "{}")
	apply(t, "Pod", namespace, "bare", `{metadata: {labels: {app: support, shieldmesh.io/injected: "true"}}, spec: {containers: [{name: app, image: app}]}}`)
	awaitStatus(t, namespace, "p", "NoFilters 0/0 +1")

	token := newPod(t, namespace, "agent", "first", "{app: support}")
	r.await(t, token, "p") // Fetched is not loaded.
	awaitStatus(t, namespace, "p", "Progressing 0/1 +1")
	stop := runFilter(t, token, "", r)
	awaitStatus(t, namespace, "p", "FiltersCurrent 1/1 +1")

	runFilter(t, newPod(t, namespace, "agent", "second", "{app: support}"), "MCPServerPin/x/y, ShieldPolicy/"+namespace+"/p", r)
	awaitStatus(t, namespace, "p", "Rejected 1/2 +1")
	must(t, apiServer.Client.Delete(t.Context(), objectOf(t, "Pod", namespace, "second", "{}")))
	awaitStatus(t, namespace, "p", "FiltersCurrent 1/1 +1")

	setAttached(t, p, "False", "Conflict")
	awaitStatus(t, namespace, "p", "NotAttached 1/1 +1")
	setAttached(t, p, "True", "Attached")
	awaitStatus(t, namespace, "p", "FiltersCurrent 1/1 +1")

	stop()
	awaitStatus(t, namespace, "p", "Progressing 0/1 +1")
	awaitEvents(t, namespace, "p:FiltersCurrent p:NoFilters p:NoMatch p:NotAttached p:Progressing p:Rejected")
}

func TestPodsThatArePendingOrLackTheProxy(t *testing.T) {
	r := startReplica(t, nil)
	namespace := newNamespace(t, "{}")
	runFilter(t, newPod(t, namespace, "agent", "running", "{}"), "", r)
	const pod = "spec: {serviceAccountName: agent, initContainers: [{name: shieldmesh, image: filter}%s], containers: [{name: app, image: app}]}"
	apply(t, "Pod", namespace, "pending", fmt.Sprintf(pod, ", {name: istio-proxy, image: proxy}"))
	apply(t, "Pod", namespace, "unproxied", fmt.Sprintf(pod, ""))
	applyStatus(t, "Pod", namespace, "unproxied", "{phase: Running}")
	p := apply(t, "ShieldPolicy", namespace, "p", "spec: {}")
	awaitStatus(t, namespace, "p", "FiltersCurrent 1/1 +1")

	applyStatus(t, "Pod", namespace, "pending", "{phase: Running}")
	awaitStatus(t, namespace, "p", "Progressing 1/2 +1")
	setAttached(t, p, "Unknown", "NoMesh")
	awaitStatus(t, namespace, "p", "Progressing 1/3")
}

func TestStatusRestsThroughOtherChangesAndANewLeader(t *testing.T) {
	leader := startReplica(t, nil)
	<-leader.mgr.Elected()
	second, third := startReplica(t, nil), startReplica(t, nil)
	namespace := newNamespace(t, "{}")
	runFilter(t, newPod(t, namespace, "agent", "a", "{}"), "", leader, third)
	runFilter(t, newPod(t, namespace, "agent", "b", "{}"), "", second)
	runFilter(t, newPod(t, namespace, "agent", "c", "{}"), "", third)
	apply(t, "ShieldPolicy", namespace, "steady", "spec: {}")
	version := awaitStatus(t, namespace, "steady", "FiltersCurrent 3/3")

	change := func(host string) {
		apply(t, "ShieldPolicy", namespace, "busy", "spec: {hosts: ["+host+"]}")
		awaitStatus(t, namespace, "busy", "FiltersCurrent 3/3")
	}
	change("one.example")
	change("two.example")
	leader.stop()
	change("three.example")

	// Events and the old leader's reports have this long to show.
	time.Sleep(time.Second)
	before := second.writes.Load() + third.writes.Load()
	time.Sleep(delivery.QuickExpiry + 2*time.Second)
	if writes := second.writes.Load() + third.writes.Load() - before; writes != 0 {
		t.Errorf("%d writes at rest", writes)
	}
	if summary, now := readStatus(t, namespace, "steady"); now != version {
		t.Errorf("an unchanged policy was rewritten, and is %s", summary)
	}
}
