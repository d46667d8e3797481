package envoy

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

const maxBody = 32 << 10

func limited(t *testing.T, mode stack.Mode) *harness.Stack {
	return shared(t, "limited "+string(mode), stack.Options{
		Mode: mode, FilterFlags: []string{"--max-body", "32Ki", "--max-event", "4Ki", "--max-held", "8Ki", "--max-depth", "16"},
	})
}

// limitedModes has each way of sending a request and a reply once.
var limitedModes = []stack.Mode{stack.Duplex, stack.Buffered, stack.Streamed}

func requestOfSize(size int) string {
	return chatRequest(prose(size)[:size-len(chatRequest(""))])
}

func TestBodyLimit(t *testing.T) {
	t.Parallel()
	eachMode(t, limitedModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, limited(t, mode), defaults, say(harmless))
		for _, size := range []int{maxBody + 1, 3 << 20} {
			c := s.upload(chatPath)
			// The refusal may come, and the connection close, before all is written.
			go func() { _, _ = c.conn.Write([]byte(chunked(requestOfSize(size), ""))) }()
			c.reply().wantRefusal(t, http.StatusBadRequest, blockedCode, "32768 bytes set by --max-body")
		}
		bomb := join(compress(t, "gzip", chatRequest(strings.Repeat(" ", 8<<20))))
		s.post(chatPath, bomb, "Content-Encoding", "gzip").wantRefusal(t, http.StatusBadRequest, "--max-body")
		s.post(mcpPath, toolCall(prose(maxBody))).wantRefusal(t, http.StatusOK, `"id":7`, "--max-body")
		s.wantNothingReceived()
		s.post(chatPath, requestOfSize(maxBody)).want(t, http.StatusOK, completion(harmless))

		reply := serve(t, limited(t, mode), defaults, say(secret+" "+prose(maxBody))).ask(question)
		reply.wantRefusal(t, reply.status, blockedCode, "--max-body")
	})
}

func TestBodyLimitSparesWhatIsNotHeld(t *testing.T) {
	t.Parallel()
	large := prose(3 << 20)
	eachMode(t, limitedModes, func(t *testing.T, mode stack.Mode) {
		for name, tc := range map[string]struct{ policy, path, request string }{
			"unrelated": {defaults, "/documents", `{"text":` + quote(large) + `}`},
			"audited":   {auditing, chatPath, chatRequest(large)},
		} {
			t.Run(name, func(t *testing.T) {
				s := serve(t, limited(t, mode), tc.policy, say(large))
				s.post(tc.path, tc.request).want(t, http.StatusOK, completion(large))
				s.received().wantBody(t, tc.request)
			})
		}
		t.Run("long stream", func(t *testing.T) {
			events := join(chatEvents(slices.Repeat([]string{"And so on.\n"}, 2000)...))
			serve(t, limited(t, mode), defaults, stream([]string{events})).ask(question).want(t, http.StatusOK, events)
		})
	})
}

func TestDepthLimit(t *testing.T) {
	t.Parallel()
	nested := func(depth int) string {
		return `{"messages":[],"metadata":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	eachMode(t, limitedModes, func(t *testing.T, mode stack.Mode) {
		s := serve(t, limited(t, mode), defaults, say(harmless))
		s.post(chatPath, nested(17)).wantRefusal(t, http.StatusBadRequest, blockedCode, "too_deep", "16")
		s.wantNothingReceived()
		s.post(chatPath, nested(16)).want(t, http.StatusOK, completion(harmless))
	})
}

func TestStreamLimits(t *testing.T) {
	t.Parallel()
	eachMode(t, limitedModes, func(t *testing.T, mode stack.Mode) {
		for name, tc := range map[string]struct {
			pieces []string
			flag   string
		}{
			"large event":  {[]string{delta(secret + " " + prose(5<<10))}, "--max-event"},
			"endless line": {[]string{"data: " + secret, prose(5 << 10)}, "--max-event"},
			"endless call": {callEvents(slices.Repeat([]string{secret + " "}, 100)...), "--max-held"},
		} {
			t.Run(name, func(t *testing.T) {
				model := newFeed(append([]string{streamStart}, tc.pieces...)...)
				reply := serve(t, limited(t, mode), defaults, model.handler()).openChat()
				reply.until(tc.flag)
				model.end()
				reply.finish().wantRefusal(t, http.StatusOK, blockedCode)
			})
		}
	})
}

func TestBudgetFollowsTheFailurePolicy(t *testing.T) {
	t.Parallel()
	const budget = 64 << 10
	eachMode(t, limitedModes, func(t *testing.T, mode stack.Mode) {
		running := private(t, stack.Options{Mode: mode, FilterFlags: []string{"--max-buffered", "64Ki"}})
		held := func() float64 { return metric(t, running, "shieldmesh_buffered_bytes") }

		// An unfinished event takes three quarters of the budget.
		hog := newFeed(streamStart + "data: " + prose(budget*3/4))
		hogging := serve(t, running, defaults, hog.handler()).openChat()
		eventually(t, "the event to be held", func() bool { return held() >= budget*3/4 })

		call := callEvents(slices.Repeat([]string{prose(1 << 10)}, 32)...)
		for policy, check := range map[string]func(*site, *incoming, *feed){
			defaults: func(s *site, reply *incoming, model *feed) {
				reply.until(unavailableCode)
				model.end()
				reply.finish().wantRefusal(t, http.StatusOK, "--max-buffered")
				s.decided("response", decision.Fail, `"cause":"overload"`)
			},
			ignoring: func(s *site, reply *incoming, model *feed) {
				reply.until(join(call))
				model.end(callEnd)
				reply.finish().want(t, http.StatusOK, streamStart+join(call)+callEnd)
				s.stack.Decision(t, `"`+s.host+`"`, `"cause":"overload"`)
			},
		} {
			model := newFeed(streamStart + join(call))
			s := serve(t, running, policy, model.handler())
			check(s, s.openChat(), model)
		}
		_ = hogging.response.Body.Close()
		eventually(t, "the budget to be freed", func() bool { return held() == 0 })
		for _, letThrough := range []string{`let_through="true"`, `let_through="false"`} {
			if got := metric(t, running, "shieldmesh_failures_total", `cause="overload"`, letThrough); got != 1 {
				t.Errorf("%s: %v failures, want 1", letThrough, got)
			}
		}
		if mode != stack.Buffered { // There Envoy holds the request.
			wantBudgetBoundsRequests(t, running, requestOfSize(2*budget))
		}
	})
}

func wantBudgetBoundsRequests(t *testing.T, running *harness.Stack, request string) {
	start, end := request[:len(request)-10], request[len(request)-10:]
	c := serve(t, running, defaults, say(harmless)).upload(chatPath)
	c.chunks(start)
	c.reply().wantRefusal(t, http.StatusServiceUnavailable, unavailableCode, "--max-buffered")

	c = serve(t, running, ignoring, say(harmless)).upload(chatPath)
	c.chunks(start)
	running.Decision(t, `"`+c.host+`"`, `"cause":"overload"`)
	c.chunks(end, "")
	c.reply().want(t, http.StatusOK, completion(harmless))
	c.received().wantBody(t, request)
}

func TestRegoTimeoutFollowsTheFailurePolicy(t *testing.T) {
	t.Parallel()
	running := private(t, stack.Options{Policies: []string{"testdata/slow.yaml"}, FilterFlags: []string{"--rego-timeout", "50ms"}})
	slow := func(phase string) string {
		return strings.Replace(chatRequest(question), "gpt-4.1-mini", phase+strings.Repeat("-", 100), 1)
	}
	failing := serve(t, running, "slow", stream(chatEvents(harmless)))
	failing.post(chatPath, slow("request")).wantRefusal(t, http.StatusServiceUnavailable, unavailableCode, "ran out of time")
	failing.wantNothingReceived()
	failing.decided("request", decision.Fail, `"cause":"rego"`)

	lenient := serve(t, running, "slow-ignore", stream(chatEvents(harmless)))
	for _, phase := range []string{"request", "response"} {
		lenient.post(chatPath, slow(phase)).want(t, http.StatusOK, join(chatEvents(harmless)))
		lenient.received().wantBody(t, slow(phase))
		lenient.decided(phase, decision.Allow, `"cause":"rego"`)
	}
}
