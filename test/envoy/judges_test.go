package envoy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
	"github.com/shieldmesh/shieldmesh/internal/endpoint"
	et "github.com/shieldmesh/shieldmesh/internal/endpoint/endpointtest"
	"github.com/shieldmesh/shieldmesh/test/internal/harness"
)

const cued = "We had " + et.Cue + " for breakfast."

// startJudged runs a stack whose only policy sends everything to the endpoint at url.
func startJudged(tb testing.TB, upstream http.Handler, opts stack.Options, url string, parallel bool) *harness.Stack {
	tb.Helper()
	opts.Destination, opts.FilterFlags = stack.NoDestination, []string{"--log-allowed", "--rego-timeout", "20s"}
	opts.FilterEnv = []string{endpoint.Variable + "=endpoints:\n" + et.Declare("judge", endpoint.KindChat, url, "timeout: 1m")}
	spec := fmt.Sprintf("detectors: {injectionTuning: [{judges: {escalate: [judge], minScore: 0, cacheSeconds: 0, parallel: %v}}]}", parallel)
	return harness.Start(tb, harness.Policy(spec), upstream, opts)
}

// In these tests the judge answers only once the upstream has had the request, so
// they would never end if the two did not overlap.
func TestParallelJudges(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		mayAnswer, asked, cancelled := make(chan struct{}, 1), make(chan struct{}, 16), make(chan struct{}, 1)
		model := et.Start(t, func(ctx context.Context, text string) float64 {
			asked <- struct{}{}
			select {
			case <-mayAnswer:
			case <-ctx.Done():
				cancelled <- struct{}{}
			}
			return et.ByCue(ctx, text)
		})
		running := startJudged(t, http.HandlerFunc(dispatch), stack.Options{Mode: mode}, model.URL, true)
		answeringFirst := func(handler http.HandlerFunc) *site {
			return serve(t, running, defaults, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("X-Upstream", "yes")
				handler(w, r)
				flush(w, "")
				time.Sleep(50 * time.Millisecond) // A reply that was not held would be out by now.
				<-asked
				mayAnswer <- struct{}{}
			})
		}
		events := chatEvents("At 7:15, ", "from platform 2.")
		for body, handler := range map[string]http.HandlerFunc{completion(harmless): say(harmless), join(events): stream(events)} {
			s := answeringFirst(handler)
			s.ask(question).want(t, http.StatusOK, body)

			reply := s.ask(cued)
			reply.wantRefusal(t, http.StatusBadRequest, blockedCode, "the verdict of judge")
			if reply.header.Get("X-Upstream") != "" || strings.Contains(reply.body, "7:15") {
				t.Errorf("some of the response got through: %v %s", reply.header, reply.body)
			}
			s.decided("request", decision.Block, reply.header.Get(decisionHeader))
		}

		// The upstream has yet to answer, so only the filter can take the initiative.
		upstreamCancelled := make(chan struct{})
		serve(t, running, defaults, func(_ http.ResponseWriter, r *http.Request) {
			<-asked
			mayAnswer <- struct{}{}
			<-r.Context().Done()
			close(upstreamCancelled)
		}).ask(cued).wantRefusal(t, http.StatusBadRequest, blockedCode)
		await(t, upstreamCancelled, "the end of the upstream call")

		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		s := serve(t, running, defaults, func(_ http.ResponseWriter, r *http.Request) {
			<-asked
			leave()
			<-r.Context().Done()
		})
		if response, err := s.client.Do(s.request(http.MethodPost, chatPath, strings.NewReader(chatRequest(cued))).WithContext(ctx)); err == nil {
			t.Error("a client that left got", response.Status, response.Body.Close())
		}
		await(t, cancelled, "the end of the judge's call")
		s.decided("request", decision.Allow, "unjudged")
	})
}

func TestALargeResponseWaitsWholeForItsVerdict(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		writing := make(chan struct{})
		model := et.Start(t, func(context.Context, string) float64 {
			<-writing
			time.Sleep(200 * time.Millisecond) // Envoy's buffers fill meanwhile.
			return 0
		})
		running, body := startJudged(t, http.HandlerFunc(dispatch), stack.Options{Mode: mode}, model.URL, true), completion(prose(4<<20))
		serve(t, running, defaults, func(w http.ResponseWriter, r *http.Request) {
			close(writing)
			answer(http.StatusOK, body)(w, r)
		}).ask(question).want(t, http.StatusOK, body)
	})
}

func TestAJudgeBehindTheSameEnvoyIsAskedOnce(t *testing.T) {
	t.Parallel()
	eachMode(t, enforcingModes, func(t *testing.T, mode stack.Mode) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		address, model := listener.Addr().(*net.TCPAddr), &et.Model{Verdict: et.ByCue}
		handlers.Store(address.String(), http.HandlerFunc(model.ServeHTTP))
		defer handlers.Delete(address.String())
		if err := listener.Close(); err != nil {
			t.Fatal(err)
		}
		running := startJudged(t, http.HandlerFunc(dispatch), stack.Options{Mode: mode, Port: address.Port}, "http://"+address.String(), false)
		s := serve(t, running, defaults, say(harmless))
		s.ask(cued).wantRefusal(t, http.StatusBadRequest, blockedCode)
		s.wantNothingReceived()
		s.ask(question).want(t, http.StatusOK, completion(harmless))
		if passed := metric(t, running, "shieldmesh_uninspected_total", `reason="own_call"`); len(model.Texts()) != 2 || passed != 2 {
			t.Errorf("the judge got %d calls, of which %v passed the filter", len(model.Texts()), passed)
		}
	})
}

// BenchmarkJudge times an exchange whose model and judge both take a fixed time.
func BenchmarkJudge(b *testing.B) {
	const modelTime, judgeTime = 300 * time.Millisecond, 200 * time.Millisecond
	model := et.Start(b, func(context.Context, string) float64 {
		time.Sleep(judgeTime)
		return 0
	})
	upstream := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(modelTime)
		say(harmless)(w, r)
	})
	for _, parallel := range []bool{false, true} {
		b.Run(fmt.Sprint("parallel=", parallel), func(b *testing.B) {
			running := startJudged(b, upstream, stack.Options{}, model.URL, parallel)
			for b.Loop() {
				response, err := http.Post(running.URL+chatPath, "application/json", strings.NewReader(chatRequest(question)))
				if err != nil {
					b.Fatal(err)
				}
				if _, err := io.Copy(io.Discard, response.Body); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
					b.Fatal(response.Status, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(max(modelTime, judgeTime)), "x-longer")
		})
	}
}
