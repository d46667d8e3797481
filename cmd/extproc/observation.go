package main

import (
	"time"

	"github.com/shieldmesh/shieldmesh/extproc"
	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/metrics"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/internal/telemetry"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// observation follows one exchange for the recorder.
type observation struct {
	metrics *metrics.Metrics
	span    telemetry.Span
	draft   *recording.Draft
	decided bool
	status  int
	// requestDelay and responseDelay are the longest that a piece of each body took.
	requestDelay, responseDelay time.Duration
}

func (r *recorder) observe(destination string, header wire.Header) extproc.Observation {
	o := &observation{metrics: r.Metrics, span: r.otel.NewSpan(header.Get("traceparent"))}
	if r.capture != nil {
		o.draft = r.capture.Begin(destination, header)
	}
	return o
}

func (o *observation) Decided(record *decision.Record) {
	o.decided = true
	if o.span.Decided(record); o.draft != nil {
		o.draft.Decided(record)
	}
}

func (o *observation) Responded(status int, header wire.Header) {
	if o.status = status; o.draft != nil {
		o.draft.Responded(status, header)
	}
}

func (o *observation) Inspected(isResponse bool, chunk []byte, took time.Duration) {
	if isResponse {
		o.responseDelay = max(o.responseDelay, took)
	} else {
		o.requestDelay = max(o.requestDelay, took)
	}
	if o.draft != nil {
		o.draft.Body(isResponse, chunk)
	}
}

func (o *observation) End() {
	if o.decided {
		o.metrics.Delayed(o.requestDelay, o.responseDelay)
	}
	if o.span.End(o.status, o.requestDelay+o.responseDelay); o.draft != nil {
		o.draft.End()
	}
}
