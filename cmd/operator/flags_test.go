package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBadFlagsAreNamed(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for _, flag := range []string{
		"--filter-image=",
		"--filter-pull-policy=always",
		"--filter-resources={limit: {memory: 1Gi}}",
		"--filter-resources={limits: {memory: lots}}",
		"--filter-otel=PATH=/tmp",
		"--log-level=loud",
		"--poll-network=10.0.0.1",
		"--webhook-address=9443",
		"--bundle-url=http://127.0.0.1:8443",
		"--kubeconfig=",
	} {
		cmd := newCommand()
		cmd.SetArgs([]string{"--filter-image=filter", flag})
		name, _, _ := strings.Cut(flag, "=")
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want an error that names the flag", flag, err)
		}
	}
}

func TestTrimPod(t *testing.T) {
	want := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "1", Labels: map[string]string{"app": "a"}},
		Spec: corev1.PodSpec{
			ServiceAccountName: "agent",
			InitContainers:     []corev1.Container{{Name: "shieldmesh"}},
			Containers:         []corev1.Container{{Name: "istio-proxy"}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}
	pod := want.DeepCopy()
	pod.Annotations = map[string]string{"note": "long"}
	pod.Spec.InitContainers[0].Image = "filter"
	pod.Spec.Containers = []corev1.Container{{Name: "agent"}, {Name: "istio-proxy", Image: "proxy"}}
	got, err := trimPod(pod)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
}
