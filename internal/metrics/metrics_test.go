package metrics_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/metrics"
)

func TestScrape(t *testing.T) {
	m := metrics.New()
	image := decision.Finding{Type: "uninspected", Kind: "image", Severity: "low", Surface: "user", Count: 5, Resent: 2, Tool: "private"}
	failure := &decision.Failure{Cause: decision.CauseRego, Message: "private"}
	m.Decided(&decision.Record{API: "a", Phase: "request", Action: decision.Allow, Host: "private", Model: "private", Policies: []decision.Policy{
		{Name: "private", Action: decision.Block, Findings: []decision.Finding{image}},
		{Enforced: true, Action: decision.Allow, Findings: []decision.Finding{image}, Failure: failure},
	}})
	m.Decided(&decision.Record{API: "a", Phase: "response", Action: decision.Fail, Policies: []decision.Policy{
		{Enforced: true, Action: decision.Fail, Failure: failure},
	}})
	m.Passed("route")
	m.Delayed(time.Second, 0)
	m.Info("shieldmesh_i", "Some facts.", []string{"revision"}, func() [][]string { return [][]string{{"r1"}} })
	m.Reloaded(nil)
	m.Reloaded(errors.New("private"))
	m.Gauge("shieldmesh_g", "A gauge.", func() float64 { return 7 })
	m.Counter("shieldmesh_c_total", "A counter.", func() uint64 { return 8 })

	scrape := httptest.NewRecorder()
	m.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	var got strings.Builder
	for line := range strings.Lines(scrape.Body.String()) {
		if rest, ok := strings.CutPrefix(line, "shieldmesh_"); ok && !strings.HasSuffix(rest, " 0\n") && !strings.Contains(rest, "_bucket") {
			got.WriteString(rest)
		}
	}
	const want = `added_latency_seconds_sum{phase="request"} 1
added_latency_seconds_count{phase="request"} 1
audit_decisions_total{action="block",api="a",phase="request"} 1
c_total 8
decisions_total{action="allow",api="a",phase="request"} 1
decisions_total{action="fail",api="a",phase="response"} 1
failures_total{cause="rego",let_through="false"} 1
failures_total{cause="rego",let_through="true"} 1
findings_total{severity="low",surface="user",type="uninspected"} 6
g 7
i{revision="r1"} 1
policy_reloads_total{result="error"} 1
policy_reloads_total{result="success"} 1
uninspected_total{reason="image"} 1
uninspected_total{reason="route"} 1
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
