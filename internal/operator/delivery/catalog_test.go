package delivery

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

var rootKey = bytes.Repeat([]byte{7}, 32)

func metaOf(namespace, name string, generation int64) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + "/" + name), Generation: generation}
}

func addPod(c *catalog, namespace, name, app string) podID {
	pod := &corev1.Pod{ObjectMeta: metaOf(namespace, name, 1), Spec: corev1.PodSpec{ServiceAccountName: app}}
	pod.Labels = map[string]string{"app": app}
	c.setNamespace(namespace, &corev1.Namespace{ObjectMeta: metaOf("", namespace, 1)})
	c.setPod(namespace, name, pod)
	return idOf(pod)
}

func addPolicy(c *catalog, namespace, name, app string, generation int64, rego string) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	c.observePolicy(namespace, name, &v1alpha1.ShieldPolicy{
		ObjectMeta: metaOf(namespace, name, generation), Spec: v1alpha1.ShieldPolicySpec{Selector: selector, Rego: rego},
	})
}

func TestOnlyAffectedPollsAreWoken(t *testing.T) {
	c := newCatalog(&config.Config{Namespace: "home", SharedFilter: "shared"})
	polls := map[string]<-chan struct{}{}
	for _, id := range []podID{addPod(c, "a", "a1", "x"), addPod(c, "a", "a2", "y"), addPod(c, "b", "b1", "x"), addPod(c, "home", "s", "shared")} {
		polls[id.Name], _ = c.subscribe(id)
	}
	pin := func(drift ...v1alpha1.Drift) func() {
		return func() {
			c.observePin("", "pin", &v1alpha1.ClusterMCPServerPin{ObjectMeta: metaOf("", "pin", 1), Status: v1alpha1.PinStatus{Drift: drift}})
		}
	}
	baseline := &v1alpha1.ClusterShieldPolicy{ObjectMeta: metaOf("", "base", 1)}
	baseline.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "prod"}}
	for _, step := range []struct {
		name   string
		change func()
		want   string
	}{
		{"a new policy", func() { addPolicy(c, "a", "p", "x", 1, "") }, "a1"},
		{"its status", func() { addPolicy(c, "a", "p", "x", 1, "") }, ""},
		{"its selector", func() { addPolicy(c, "a", "p", "y", 2, "") }, "a1 a2"},
		{"its deletion", func() { c.observePolicy("a", "p", nil) }, "a2"},
		{"a pod's status", func() { addPod(c, "a", "a1", "x") }, ""},
		{"a pod's labels", func() { addPod(c, "a", "a1", "z") }, "a1"},
		{"a cluster pin", pin(), "a1 a2 b1 s"},
		{"drift in one namespace", pin(v1alpha1.Drift{Kind: "tool", Namespace: "b"}), "b1 s"},
		{"its findings", pin(v1alpha1.Drift{Kind: "tool", Namespace: "b", Findings: []string{"f"}}), ""},
		{"a route", func() { c.setRoute("a", "r", &unstructured.Unstructured{}) }, "s"},
		{"a baseline for no namespace", func() { c.observePolicy("", "base", baseline) }, "s"},
		{"a namespace's labels", func() {
			c.setNamespace("b", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "b", Labels: map[string]string{"tier": "prod"}}})
		}, "b1 s"},
	} {
		step.change()
		var woken []string
		for name, poll := range polls {
			if len(poll) > 0 {
				<-poll
				woken = append(woken, name)
			}
		}
		if slices.Sort(woken); strings.Join(woken, " ") != step.want {
			t.Errorf("%s woke %v, want %q", step.name, woken, step.want)
		}
	}
}

func TestLikePodsShareOneEncoding(t *testing.T) {
	c, p := newCatalog(&config.Config{}), newPublisher()
	publish := func(id podID) *edition {
		plan := c.plan(id, rootKey)
		published, err := p.publish(t.Context(), plan.key(), plan, c.checker)
		if err != nil {
			t.Fatal(err)
		}
		return published.edition
	}
	addPolicy(c, "a", "p", "x", 1, "")
	first := publish(addPod(c, "a", "one", "x"))
	addPolicy(c, "a", "unrelated", "y", 1, "")
	if publish(addPod(c, "a", "two", "x")) != first {
		t.Error("the same snapshot was encoded twice")
	}
	if publish(addPod(c, "b", "one", "x")).revision == first.revision {
		t.Error("another namespace got the same snapshot")
	}
}

func TestTheLaterReportWinsWhileItIsRepeated(t *testing.T) {
	f, id, now := newFleet(newCatalog(&config.Config{}), time.Hour), podID{Name: "pod"}, time.Now()
	earlier, later := &report{Pod: id, At: now.Add(-time.Second)}, &report{Pod: id, At: now}
	if f.record([]*report{later}) {
		t.Error("a follower took a report")
	}
	f.open()
	if f.record([]*report{later, earlier}); f.reports[id].report != later {
		t.Error("the earlier report won")
	}
	f.reports[id] = heardReport{later, now.Add(-f.expiry / 2)}
	if f.record([]*report{earlier}); f.reports[id].report != earlier {
		t.Error("a dead replica's clock silenced a live one")
	}
}

// BenchmarkColdStart validates 1,000 distinct policies and encodes 2,000 distinct snapshots.
func BenchmarkColdStart(b *testing.B) {
	for name, rego := range map[string]string{
		"plain": "",
		"rego":  "package shield\n\nblock contains {\"reason\": \"no\"} if input.model == \"old\"\n",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c, p := newCatalog(&config.Config{}), newPublisher()
				for i := range 2000 {
					namespace, app := fmt.Sprint("n", i%100), fmt.Sprint("app", i)
					if i < 1000 {
						addPolicy(c, namespace, app, app, 1, rego)
					}
					plan := c.plan(addPod(c, namespace, app, app), rootKey)
					if _, err := p.publish(b.Context(), plan.key(), plan, c.checker); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
