package pins

import (
	"context"
	"strings"
	"testing"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
)

func eventually(t *testing.T, part string, got func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if last := got(); strings.Contains(last, part) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("no %s in %s", part, last)
		}
	}
}

func TestARugPullShowsInKubectl(t *testing.T) {
	hostile := tool("a\x1b[2K\n%s\u202e", "")
	f := newFixture(t, "managed", search)
	mgr, err := ctrl.NewManager(apiServer.Config, ctrl.Options{
		Scheme: apiServer.Client.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
	must(t, err)
	report, err := Setup(mgr, &config.Config{})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(ctx) }()
	defer func() { stop(); must(t, <-stopped) }()
	condition := func(name string) func() string { return func() string { return f.condition(name) } }
	kubectl := func(resource string) func() string {
		return func() string {
			out, err := apiServer.Kubectl(t.Context(), "", "get", resource, "-n", "managed")
			must(t, err)
			return out
		}
	}

	eventually(t, "True NoDrift", condition("Ready"))
	must(t, f.send(report, "managed", hostile))
	const message = `0 changed, 1 unknown: tool "a\x1b[2K\n%s\u202e" (high)`
	contains(t, kubectl("pin")(), "DRIFTED", "True", message)
	eventually(t, message, kubectl("events"))

	f.edit(func(spec *v1alpha1.MCPServerPinSpec) {
		spec.Tools = append(spec.Tools, v1alpha1.PinnedDefinition{Name: hostile.Name, Digests: []string{digestOf(t, hostile)}})
	})
	eventually(t, "True NoDrift", condition("Ready"))
	contains(t, f.condition("Drifted"), "absent")
	eventually(t, "NoDrift", kubectl("events"))

	f.edit(func(spec *v1alpha1.MCPServerPinSpec) { spec.URL = "tickets" })
	eventually(t, "True InvalidSpec: spec.url", condition("Stalled"))
	contains(t, f.condition("Ready"), "False InvalidSpec")

	// No host is allowed, so nothing is dialled.
	f.edit(func(spec *v1alpha1.MCPServerPinSpec) { spec.URL, spec.Poll = serve(t, unreached(t)), &v1alpha1.Poll{} })
	eventually(t, "False HostNotAllowed", condition("Polled"))
	contains(t, f.condition("Stalled"), "absent")
}
