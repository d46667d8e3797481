package telemetry

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// Span follows one exchange. It starts with the first decision, so unrelated traffic
// has none. It is not safe for concurrent use.
type Span struct {
	tracer trace.Tracer
	began  time.Time
	// parent is the request's traceparent header.
	parent string

	started         bool
	span            trace.Span
	traceID, spanID string
	action          decision.Action
}

// NewSpan returns the span of an exchange that begins now. While traces are off, it
// only copies the caller's trace ID to the records.
func (t *Telemetry) NewSpan(traceparent string) Span {
	s := Span{tracer: t.tracer, parent: traceparent, action: decision.Allow}
	if t.tracer != nil {
		s.began = time.Now()
	}
	return s
}

// Decided notes r in the span, and the span in r.
func (s *Span) Decided(r *decision.Record) {
	if !s.started {
		s.start(r)
	}
	r.TraceID, r.SpanID, s.action = s.traceID, s.spanID, decision.Stronger(s.action, r.Action)
	if s.span != nil && s.span.IsRecording() && r.Notable() {
		s.span.AddEvent(decisionEvent, trace.WithTimestamp(r.Time), trace.WithAttributes(verdictAttributes(r)...))
	}
}

func (s *Span) start(r *decision.Record) {
	s.started = true
	// One HTTP request can carry MCP messages of several traces, so their own word comes first.
	ctx := withParent(withParent(context.Background(), s.parent), r.TraceParent)
	if s.tracer != nil {
		name, attributes := describe(r)
		ctx, s.span = s.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(s.began),
			trace.WithAttributes(attributes...), trace.WithAttributes(attribute.String("shieldmesh.decision.id", r.ID)))
		s.spanID = s.span.SpanContext().SpanID().String()
	}
	if current := trace.SpanContextFromContext(ctx); current.IsValid() {
		s.traceID = current.TraceID().String()
	}
}

func withParent(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
}

// End ends the span. status is the upstream's, or 0, and added is the filter's share of the time.
func (s *Span) End(status int, added time.Duration) {
	if s.span == nil {
		return
	}
	s.span.SetAttributes(attribute.String("shieldmesh.action", string(s.action)), attribute.Float64("shieldmesh.added_latency", added.Seconds()))
	var upstreamError string
	if status > 0 {
		s.span.SetAttributes(attribute.Int("http.response.status_code", status))
	}
	if status >= 400 {
		upstreamError = strconv.Itoa(status)
	}
	if errorType := cmp.Or(refusals[s.action], upstreamError); errorType != "" {
		s.span.SetAttributes(attribute.String("error.type", errorType))
		s.span.SetStatus(codes.Error, "")
	}
	s.span.End()
}

// refusals has the error.type of each action that makes the caller's operation fail.
var refusals = map[decision.Action]string{decision.Block: "shieldmesh_blocked", decision.Fail: "shieldmesh_unavailable"}
