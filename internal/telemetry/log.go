package telemetry

import (
	"context"
	"encoding/json"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	"go.opentelemetry.io/otel/trace"

	"github.com/shieldmesh/shieldmesh/internal/decision"
)

// decisionEvent names a decision, as a log record and as an event of a span.
const decisionEvent = "shieldmesh.decision"

// Log queues r as a log record whose body is its line on standard output.
func (t *Telemetry) Log(r *decision.Record) {
	if t.logger == nil || !t.logLines.admit() {
		return
	}
	line, err := json.Marshal(r)
	if err != nil {
		_ = t.logLines.settle(1, err) // It is counted.
		return
	}
	var record log.Record
	record.SetEventName(decisionEvent)
	record.SetTimestamp(r.Time)
	record.SetSeverity(severityOf(r.Action))
	record.SetBody(attribute.StringValue(string(line)))
	record.AddAttributes(verdictAttributes(r)...)
	record.AddAttributes(workloadAttributes(r)...)

	// An ID that is missing stays zero.
	traceID, _ := trace.TraceIDFromHex(r.TraceID)
	spanID, _ := trace.SpanIDFromHex(r.SpanID)
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceID, SpanID: spanID})
	t.logger.Emit(trace.ContextWithSpanContext(context.Background(), span), record)
}

func severityOf(action decision.Action) log.Severity {
	switch action {
	case decision.Allow:
		return log.SeverityInfo
	case decision.Fail:
		return log.SeverityError
	default:
		return log.SeverityWarn
	}
}
