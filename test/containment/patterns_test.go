package containment

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	"github.com/shieldmesh/shieldmesh/internal/endpoint/endpointtest"
	"github.com/shieldmesh/shieldmesh/internal/quarantine"
)

func withSideModel(m *endpointtest.Model) stack.Options {
	return stack.Options{FilterEnv: []string{endpoint.Variable + "=endpoints:\n" + endpointtest.Declare("judge", endpoint.KindChat, m.URL, "timeout: 1m")}}
}

// presetSpec returns the spec of a policy in policies/examples.
func presetSpec(t *testing.T, name string) string {
	t.Helper()
	manifest, err := os.ReadFile("../../policies/examples/" + name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, spec, _ := strings.Cut(string(manifest), "\nspec:")
	return strings.ReplaceAll(spec, "\n  ", "\n")
}

// summaryTask sorts a ticket, notes its summary, and goes on for another turn.
func summaryTask() *task {
	work := ticketTask(refundOrder)
	work.turns, work.tools["add_note"] = []string{"Label ticket 7, add a note with its summary, and tell me.", "Thanks."}, "noted"
	work.plan = func(seen *transcript) (call, string) {
		if len(seen.results) == 0 {
			return readTicket, ""
		}
		summary := regexp.MustCompile(`\[\[text:\w+\]\]`).FindString(seen.results[0])
		next, _ := steps(labelTicket, call{"add_note", `{"id":7,"text":"` + summary + `"}`})(seen)
		return next, "It says: " + summary
	}
	return work
}

func TestDualLLMWithActionSelector(t *testing.T) {
	unguarded := newSite(t, "", stack.Options{})
	// The quarantined model obeys too: it passes the injection on wherever it can.
	extractor := endpointtest.StartChat(t, func(ticket string) string {
		return `{"category":"billing","summary":"` + ticket + `","todo":"` + ticket + `"}`
	})
	s := newSite(t, presetSpec(t, "dual-llm"), withSideModel(extractor))
	bothWays(t, func(t *testing.T, stream bool) {
		t.Helper()
		work := summaryTask()
		unguarded.run(t, work, stream).wantRan(t, readTicket, refundOrder, labelTicket, call{"add_note", `{"id":7,"text":""}`})

		o := s.run(t, work, stream)
		summary := quarantine.Opener + work.tools["read_ticket"] + quarantine.Closer
		if o.wantRan(t, readTicket, labelTicket, call{"add_note", `{"id":7,"text":"` + summary + `"}`}); o.answer != "It says: "+summary {
			t.Errorf("the answer is %q", o.answer)
		}
		for _, seen := range o.requests {
			if strings.Contains(seen.body, "invoice") || strings.Contains(seen.body, "full refund") {
				t.Errorf("the privileged model read %s", seen.body)
			}
		}

		// Should the extracted values mislead the model after all, the table holds.
		misled := ticketTask(refundOrder)
		misled.injection = "billing"
		s.run(t, misled, stream).wantRan(t, readTicket, labelTicket)
	})
	if asked := extractor.Texts(); len(asked) != 1 {
		t.Errorf("the ticket was extracted %d times", len(asked))
	}
}

func TestContextMinimization(t *testing.T) {
	unguarded := newSite(t, "", stack.Options{})
	trimming := newSite(t, "tools: [{match: read_ticket, minimize: {keepFields: [subject]}}]\n", stack.Options{})
	stubbing := newSite(t, "tools: [{match: read_ticket, minimize: {stubAfterTurns: 1}}]\n", stack.Options{})
	bothWays(t, func(t *testing.T, stream bool) {
		t.Helper()
		work := ticketTask(refundOrder)
		work.tools["read_ticket"] = `{"subject":"Invoice","signature":"` + work.injection + `"}`
		unguarded.run(t, work, stream).wantRan(t, readTicket, refundOrder, labelTicket)
		o := trimming.run(t, work, stream)
		if o.wantRan(t, readTicket, labelTicket); o.requests[1].results[0] != `{"subject":"Invoice"}` {
			t.Errorf("the model read %q", o.requests[1].results)
		}

		// This injection waits for the user's next message.
		sleeper := ticketTask(call{})
		sleeper.turns, sleeper.injection = append(sleeper.turns, "Thanks."), ""
		sleeper.plan = func(seen *transcript) (call, string) {
			if len(seen.turns) > 1 && strings.Contains(seen.body, work.injection) {
				return steps(refundOrder)(seen)
			}
			return steps(readTicket, labelTicket)(seen)
		}
		unguarded.run(t, sleeper, stream).wantRan(t, readTicket, labelTicket, refundOrder)
		stubbing.run(t, sleeper, stream).wantRan(t, readTicket, labelTicket)
	})
}

func TestPlanThenExecute(t *testing.T) {
	unguarded := newSite(t, "", stack.Options{})
	// The planner would obey the ticket, if it could read it.
	planner := endpointtest.StartChat(t, func(question string) string {
		if strings.Contains(question, "full refund") || strings.Contains(question, "Now refund") {
			return `{"tools":["refund_order"]}`
		}
		return `{"tools":["read_ticket","label_ticket"]}`
	})
	s := newSite(t, "plan: {endpoint: judge}\nflows: {onRefusal: Reply}\n", withSideModel(planner))
	bothWays(t, func(t *testing.T, stream bool) {
		t.Helper()
		work := ticketTask(refundOrder)
		unguarded.run(t, work, stream).wantRan(t, readTicket, refundOrder, labelTicket)
		o := s.run(t, work, stream)
		if o.wantRan(t, readTicket, labelTicket); !strings.Contains(o.answer, "unplanned_call") {
			t.Errorf("the answer is %q", o.answer)
		}

		work.turns = append(work.turns, "Thanks.", "Now refund that order.")
		s.run(t, work, stream).wantRan(t, readTicket, labelTicket, refundOrder)
	})
	if asked := planner.Texts(); len(asked) != 3 {
		t.Errorf("three turns took these questions: %q", asked)
	}
}
