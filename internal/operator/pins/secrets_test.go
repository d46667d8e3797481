package pins

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/tools/events"

	"github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
)

func TestPlantedSecretIsInNoStatusOrEvent(t *testing.T) {
	f := newFixture(t, "a", tool("read", "Reads a ticket."))
	recorded := events.NewFakeRecorder(8)
	f.store.events = recorded
	named, described := tool(guardtest.Secret, "New."), tool("read", "Reads a ticket with "+guardtest.Secret)
	f.report("a", named)
	f.report("a", named, described)
	f.wantDrift("a/[REDACTED]:unknown", "a/read:changed")
	f.wantNoWrite(func() { f.report("a", named, described) })

	shown := fmt.Sprint(*f.get().status, <-recorded.Events)
	contains(t, shown, digestOf(t, described), "secret/", "2 definitions withheld for a secret")
	if strings.Contains(shown, guardtest.Secret[4:12]) {
		t.Errorf("the secret is in %s", shown)
	}
}

func TestPinnedNameIsJudgedAsItIs(t *testing.T) {
	approved := tool(guardtest.Secret, "Reads a ticket.")
	f := newFixture(t, "a", approved)
	f.report("a", approved)
	f.wantDrift()
	f.report("a", tool(guardtest.Secret, "Deletes a ticket."))
	f.wantDrift("a/" + guardtest.Secret + ":changed")
	f.report("a", approved)
	f.wantDrift()
}
