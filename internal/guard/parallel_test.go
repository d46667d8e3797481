package guard_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	et "github.com/shieldmesh/shieldmesh/internal/endpoint/endpointtest"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	gt "github.com/shieldmesh/shieldmesh/internal/guard/guardtest"
	mt "github.com/shieldmesh/shieldmesh/internal/guard/mcptest"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const inParallel = escalateAll + ", parallel: true"

// heldModel answers once release is closed.
func heldModel(t *testing.T) (model *et.Model, release chan struct{}) {
	t.Helper()
	release = make(chan struct{})
	return et.Start(t, func(ctx context.Context, text string) float64 {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return et.ByCue(ctx, text)
	}), release
}

// beginJudged returns an exchange whose request has left with its judges still out.
func beginJudged(t *testing.T, g *gt.Guard, message string) *guard.Exchange {
	t.Helper()
	x, body := g.Begin(guard.Transport{Destination: "api.test"}), gt.ChatRequest(message)
	x.RequestHeaders(wire.NewHead(http.MethodPost, gt.ChatPath, nil, true))
	if step := x.RequestBody([]byte(body), true); string(step.Body) != body || x.Pending() == nil {
		t.Fatalf("got %+v", step)
	}
	return x
}

func TestOneHitRefusesWhileOtherJudgesAreOut(t *testing.T) {
	model, release := heldModel(t)
	slow, _ := heldModel(t)
	g := judgedGuard(t, model.URL, judgesSpec("minScore: 0, parallel: true, escalate: [slow, chat]"), nil, et.Declare("slow", endpoint.KindChat, slow.URL, "timeout: 5m"))
	x := beginJudged(t, g, cuedUser)
	if x.Poll() != nil || len(g.Records) != 0 {
		t.Error("there was a decision before any verdict")
	}
	close(release)
	<-x.Pending()
	reply := x.Poll()
	if x.Close(); reply == nil || reply.Status != http.StatusBadRequest || len(g.Records) != 1 || g.Records[0].Policies[0].Failure != nil {
		t.Errorf("got %+v and %d records", reply, len(g.Records))
	}
}

func TestAnExchangeThatEndsBeforeItsVerdictIsRecorded(t *testing.T) {
	model, _ := heldModel(t)
	g := judgedGuard(t, model.URL, judgesSpec(inParallel), nil)
	beginJudged(t, g, cuedUser).Close()
	if r := (gt.Result{Records: g.Records}); !strings.Contains(fmt.Sprint(r.Findings()), "uninspected/unjudged@user") {
		t.Errorf("got %v", r.Findings())
	}
	x := beginJudged(t, g, cuedUser)
	defer x.Close()
	if step, _ := x.Abort(); step.Reply == nil || step.Reply.Status != http.StatusServiceUnavailable {
		t.Errorf("a shutdown gave %+v", step)
	}
}

func TestWhenARequestLeavesBeforeItsVerdict(t *testing.T) {
	model := et.Start(t, et.ByCue)
	withTool := func(tool string) gt.Exchange {
		e := judgedChat(cuedUser)
		e.Request = strings.Replace(e.Request, "{", `{"tools":[`+tool+`],`, 1)
		return e
	}
	unseen := judgedChat(cuedUser)
	unseen.Transport.Response = guard.NoBody
	for name, c := range map[string]struct {
		exchange gt.Exchange
		leaves   bool
	}{
		"the client's tool":   {withTool(`{"type":"function","function":{"name":"read"}}`), true},
		"the provider's tool": {withTool(`{"type":"web_search"}`), false},
		"an unseen response":  {unseen, false},
	} {
		g := judgedGuard(t, model.URL, judgesSpec(inParallel), nil)
		if r := g.Do(c.exchange); r.Forwarded != c.leaves || r.Status != http.StatusBadRequest || strings.Contains(r.Response, "morning") {
			t.Errorf("%s: got %+v", name, r)
		}
		if r := g.Do(c.exchange); r.Forwarded && c.leaves {
			t.Errorf("%s: the request left although its verdict was known", name)
		}
	}
	g := judgedGuard(t, model.URL, judgesSpec(inParallel), nil)
	if r := mt.Want(t, g, mt.Call("read", `{}`, mt.Text(cuedText)), decision.Block); strings.Contains(r.Response, et.Cue) {
		t.Errorf("got %s", r.Response)
	}
}

func TestALateVerdictKeepsEarlierEditsAndMakesNone(t *testing.T) {
	model := et.Start(t, et.ByCue)
	g := judgedGuard(t, model.URL, judgesSpec(inParallel), nil)
	e := judgedChat(gt.ChatMessage("user", gt.Injection), cuedUser, greetingModel, greetingUser)
	if r := mt.Want(t, g, e, decision.Redact, "injection/judge_history@user"); r.Response != e.Response || len(r.Records) != 2 {
		t.Errorf("got %+v", r)
	}
	g = judgedGuard(t, model.URL, judgesSpec(inParallel)+redactsJudged, nil)
	mt.Want(t, g, judgedChat(greetingUser, cuedResult), decision.Block)
	mt.Want(t, g, judgedChat(greetingUser, cuedResult), decision.Redact)
}

type recordChannel chan *decision.Record

func (c recordChannel) Decided(r *decision.Record) { c <- r }
func (recordChannel) Passed(string)                {}

func TestAnAuditWaitsForNoJudge(t *testing.T) {
	model, release := heldModel(t)
	records := make(recordChannel, 8)
	g := judgedGuard(t, model.URL, judgesSpec(escalateAll)+"\nmode: Audit", func(c *guard.Config) { c.Recorder = records })
	e := judgedChat(cuedUser)
	if r := g.Do(e); r.Response != e.Response || len(records) != 2 {
		t.Fatalf("got %+v and %d records", r, len(records))
	}
	request, _ := <-records, <-records
	close(release)
	late := <-records
	if p := late.Policies[0]; late.ID != request.ID || late.Action != decision.Allow || p.Action != decision.Block || p.Findings[0].Path == "" {
		t.Errorf("got %+v", late)
	}
}

func TestOnlyTheFiltersOwnCallPassesUnread(t *testing.T) {
	calls := make(chan gt.Exchange, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls <- gt.Exchange{Path: r.URL.Path, Request: string(body), Response: "{}", Header: wire.Header{
			{Name: ":authority", Value: r.Host}, {Name: endpoint.MarkerHeader, Value: r.Header.Get(endpoint.MarkerHeader)},
		}}
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer server.Close()
	spec := judgesSpec("secondary: chat") + "\nrules: [{match: {kinds: [route]}, action: Block}]"
	g := judgedGuard(t, server.URL, spec, nil)
	attack := judgedChat(gt.ChatMessage("user", gt.Injection))
	g.Do(attack)
	own := <-calls
	for _, path := range []string{own.Path, "/predict"} {
		own.Path, g.Passes = path, nil
		if r := mt.Want(t, g, own, decision.Allow); len(r.Records) != 0 || fmt.Sprint(g.Passes) != "["+guard.PassedOwnCall+"]" {
			t.Errorf("%s: got %d records and %v", path, len(r.Records), g.Passes)
		}
	}
	replayed := judgedChat(greetingUser)
	replayed.Header = own.Header
	mt.Want(t, g, replayed, decision.Block)

	stranger := judgedGuard(t, server.URL, "", nil)
	attack.Header = own.Header
	mt.Want(t, stranger, attack, decision.Block, "injection/")
	mt.Want(t, stranger, replayed, decision.Allow)
	replayed.Header = wire.Header{{Name: endpoint.MarkerHeader, Value: "2.0.a.b"}}
	mt.Want(t, stranger, replayed, decision.Block)
}
