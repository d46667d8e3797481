package delivery

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/operator/config"
	"github.com/shieldmesh/shieldmesh/internal/pin"
)

func TestObjectsPastTheBudgetAreDeliveredClosed(t *testing.T) {
	c, p := newCatalog(&config.Config{}), newPublisher()
	id := addPod(c, "a", "pod", "x")
	delivered := func() (*bundle.Snapshot, int) {
		plan := c.plan(id, rootKey)
		published, err := p.publish(t.Context(), plan.key(), plan, c.checker)
		if err != nil {
			t.Fatal(err)
		}
		snapshot, err := bundle.Decode(published.body)
		if err != nil {
			t.Fatal(err)
		}
		return snapshot, len(snapshot.Policies[0].Spec.Rego)
	}
	digest := "v1:sha256:" + strings.Repeat("a", 64)
	pinned := []v1alpha1.PinnedDefinition{{Name: "read", Digests: []string{digest}}}
	spec := v1alpha1.MCPServerPinSpec{
		URL: "http://tickets.example/mcp", Tools: pinned, Prompts: pinned, Instructions: &v1alpha1.PinnedInstructions{Digests: []string{digest}},
	}
	addPolicy(c, "a", "first", "other", 1, strings.Repeat("#", namespaceBudget-200))
	addPolicy(c, "a", "second", "x", 1, "package shield\n"+strings.Repeat("# long\n", 100))
	c.observePin("a", "third", &v1alpha1.MCPServerPin{ObjectMeta: metaOf("a", "third", 1), Spec: spec})

	snapshot, rego := delivered()
	if refused := snapshot.Policies[0].Refused; rego > 0 || !strings.Contains(refused, "4 MiB") {
		t.Errorf("%d bytes of Rego, refused with %q", rego, refused)
	}
	closed, err := pin.Compile(&snapshot.Pins[0].Spec)
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range []pin.Kind{pin.Tool, pin.Prompt, pin.Instructions} {
		if state := closed.CheckDigest(kind, "read", digest); state == pin.Approved || state == pin.None {
			t.Errorf("a %s is %s", kind, state)
		}
	}
	object := metaOf("a", "second", 1)
	if e, coverage := newFleet(c, 0).count(&object, false); e.refusal == "" || coverage.ClosedPins != 1 {
		t.Errorf("status has the refusal %q, and %+v", e.refusal, coverage)
	}

	changed, _ := c.subscribe(id)
	c.observePolicy("a", "first", nil)
	if snapshot, rego = delivered(); len(changed) == 0 || rego == 0 || len(snapshot.Pins[0].Spec.Tools) == 0 {
		t.Errorf("with room again, woken %d times, and got %+v", len(changed), snapshot)
	}
}

func TestIntakeIsBoundedAcrossNamespaces(t *testing.T) {
	in := newIntake()
	for i := range maxIntake + 1 {
		if got := in.enter(fmt.Sprint(i)); got != (i < maxIntake) {
			t.Errorf("report %d: admitted %t", i, got)
		}
	}
	if in.leave("0"); !in.enter("late") {
		t.Error("a finished report freed no room")
	}
}
