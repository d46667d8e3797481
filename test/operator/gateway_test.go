package operator

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/internal/dev/release"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

// sharedFilter gives both tenants a route and a policy named chat. Each policy
// redacts another word of the answer.
func (s *story) sharedFilter(t *testing.T) {
	for namespace, policy := range map[string]string{"red": "route-red", "blue": "route-blue"} {
		s.kubectl(t, "apply", "--namespace", namespace, "--filename", manifest("route"))
		harness.Must(t, s.apply(t, namespace, policy))
	}
	wantText(t, fmt.Sprint(s.apply(t, "blue", "route-rego")), "Rego", "shared filter")
	s.startGateway(t)
	for _, namespace := range []string{"red", "blue"} {
		s.awaitRow(t, namespace, "shp/chat", "True 1/1 filters current 0 True")
	}
	s.awaitRow(t, "", "cshp/baseline", "True 4/4 filters current")
	s.wantRoutesApart(t)
}

func (s *story) wantRoutesApart(t *testing.T) {
	t.Helper()
	for namespace, want := range map[string]string{"red": "The [red] is on the second floor.", "blue": "The printer is on the [blue] floor."} {
		_, body, err := ask(s.gateway.URL+"/"+namespace, "tiny")
		harness.Must(t, err)
		wantText(t, body, want)
		harness.Must(t, expect(s.gateway.URL+"/"+namespace, models("huge"), nil))
	}
}

// startGateway runs a pod of the chart's shared filter, and does Envoy Gateway's
// part: it names the routes, and sends the attributes that the operator asked for.
func (s *story) startGateway(t *testing.T) {
	var deployment appsv1.Deployment
	harness.Must(t, s.Client.Get(t.Context(), client.ObjectKey{Namespace: release.Namespace, Name: "shieldmesh-filter"}, &deployment))
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = release.Namespace, "shared"
	harness.Must(t, s.Client.Create(t.Context(), pod))
	_, filter := s.filterOf(t, pod.Namespace, pod.Name, 1)

	processor := s.awaitSpecs(t, "red", "envoyextensionpolicies")[0].List("extProc")[0]
	s.gateway = s.startProxy(t, filter, stack.EnvoyLatest, func(b stack.Bootstrap) {
		b.ExtProc()["request_attributes"] = processor.Get("processingMode", "request")["attributes"]
		setRoutes(b,
			route{name: "httproute/red/chat/rule/0/match/0/*", prefix: "/red/", cluster: "httproute/red/chat/rule/0"},
			route{name: "httproute/blue/chat/rule/0/match/0/*", prefix: "/blue/", cluster: "httproute/blue/chat/rule/0"})
	})
}
