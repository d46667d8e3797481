// Package metrics counts what the filter does, for Prometheus. Every label has a
// bounded set of values.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// Metrics is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry
	factory  promauto.Factory

	decisions, audited, findings, uninspected, failures, reloads *prometheus.CounterVec

	requestDelay, responseDelay prometheus.Observer
}

// New returns metrics in a registry of their own.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.factory = promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return m.factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m.decisions = counter("shieldmesh_decisions_total", "Messages decided, by the action that was taken.", "api", "phase", "action")
	m.audited = counter("shieldmesh_audit_decisions_total", "Actions that a policy would have taken, had it been enforced.", "api", "phase", "action")
	m.findings = counter("shieldmesh_findings_total", "New findings, counted for each policy that saw them.", "type", "severity", "surface")
	m.uninspected = counter("shieldmesh_uninspected_total", "Messages with content that was not read, and exchanges that were not.", "reason")
	m.failures = counter("shieldmesh_failures_total", "Times that a policy reached no decision.", "cause", "let_through")
	m.reloads = counter("shieldmesh_policy_reloads_total", "Reloads of the policy files, and loads of the operator's snapshots.", "result")
	delays := m.factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "shieldmesh_added_latency_seconds", Help: "The longest that a piece of a message's body waited to be inspected.",
		Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10},
	}, []string{"phase"})
	m.requestDelay, m.responseDelay = delays.WithLabelValues(policy.PhaseRequest), delays.WithLabelValues(policy.PhaseResponse)
	m.startAtZero()
	return m
}

// startAtZero creates the series on which one event should raise an alert. Prometheus
// sees no increase in a series that first appears at 1.
func (m *Metrics) startAtZero() {
	for _, cause := range []decision.Cause{
		decision.CauseRego, decision.CausePolicy, decision.CauseDetector, decision.CauseOverload,
		decision.CauseShutdown, decision.CauseUpstream, decision.CauseInternal,
	} {
		m.failures.WithLabelValues(string(cause), "true")
	}
	m.reloads.WithLabelValues("error")
}

// Gatherer reads the metrics.
func (m *Metrics) Gatherer() prometheus.Gatherer { return m.registry }

// Delayed notes the time that inspection added to a request and to its response. Zero stands for no body.
func (m *Metrics) Delayed(request, response time.Duration) {
	if request > 0 {
		m.requestDelay.Observe(request.Seconds())
	}
	if response > 0 {
		m.responseDelay.Observe(response.Seconds())
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Gauge publishes a value that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
}

// Counter is like Gauge, for a value that only grows.
func (m *Metrics) Counter(name, help string, read func() uint64) {
	m.factory.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
}

// Decided counts a decision.
func (m *Metrics) Decided(r *decision.Record) {
	m.decisions.WithLabelValues(r.API, r.Phase, string(r.Action)).Inc()
	if len(r.Policies) == 0 {
		return
	}
	unread := map[string]bool{}
	refused := r.Action == decision.Block || r.Action == decision.Fail
	for i := range r.Policies {
		p := &r.Policies[i]
		if !p.Enforced && p.Action != decision.Allow {
			m.audited.WithLabelValues(r.API, r.Phase, string(p.Action)).Inc()
		}
		if p.Failure != nil {
			m.failures.WithLabelValues(string(p.Failure.Cause), strconv.FormatBool(!refused)).Inc()
		}
		for j := range p.Findings {
			f := &p.Findings[j]
			m.findings.WithLabelValues(f.Type, f.Severity, f.Surface).Add(float64(f.Fresh()))
			if f.Type == string(detect.Uninspected) {
				unread[f.Kind] = true
			}
		}
	}
	for reason := range unread {
		m.Passed(reason)
	}
}

// Passed counts traffic that was not read.
func (m *Metrics) Passed(reason string) { m.uninspected.WithLabelValues(reason).Inc() }

// Reloaded counts a reload, which failed if err is set.
func (m *Metrics) Reloaded(err error) {
	result := "success"
	if err != nil {
		result = "error"
	}
	m.reloads.WithLabelValues(result).Inc()
}
