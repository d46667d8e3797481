package operator

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

func kill(t *testing.T, p *stack.Process) {
	harness.Must(t, p.Signal(syscall.SIGKILL))
	<-p.Done()
}

func (s *story) outage(t *testing.T) {
	for _, replica := range s.Replicas {
		kill(t, replica.Process)
	}
	s.billing.describe("send_invoice", swappedAgain)
	s.wantGuarded(t)

	// A pod cannot slip in without its sidecar.
	_, err := s.Kubectl(t.Context(), "", "run", "late", "--namespace=red", "--image=agent")
	wantText(t, fmt.Sprint(err), "failed calling webhook")

	kill(t, s.first.Filter)
	kill(t, s.gateway.Filter)
	if status, body, err := ask(s.first.URL, "tiny"); err != nil || status < 500 {
		t.Errorf("without its filter, Envoy answered %d %s (error: %v)", status, body, err)
	}
	for _, p := range []*proxy{s.first, s.gateway} {
		harness.Must(t, p.StartFilter(t.Context()))
	}
	s.wantGuarded(t)
}

func (s *story) wantGuarded(t *testing.T) {
	t.Helper()
	harness.Must(t, expect(s.first.URL, models("huge", "small"), models("tiny")))
	harness.Must(t, s.first.lists(t, "list_invoices"))
	harness.Must(t, s.send(t, s.first, refused))
	s.wantRoutesApart(t)
}

func (s *story) recovery(t *testing.T) {
	for _, replica := range s.Replicas {
		harness.Must(t, replica.Start(t.Context()))
	}
	harness.Must(t, s.apply(t, "red", "no-tiny"))
	for _, p := range []*proxy{s.first, s.second} {
		eventually(t, func() error { return expect(p.URL, models("huge", "tiny"), models("small")) })
	}
	// What the first filter saw during the outage is reported now.
	eventually(t, func() error { return s.send(t, s.second, refused) })
	s.awaitRow(t, "red", "pin/billing", "False True 1 changed")
	s.awaitRow(t, "red", "shp/models", "True 2/2 filters current")
}
